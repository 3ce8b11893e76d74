// Times single parts of a call for bench/speed.py, with no daemon. It prints microseconds as JSON.
//
// usage: parts floor FOLDER            one synced commit of one row, one signature, one round trip on a socket
//        parts evaluate POLICY FILE    FILE is as for `load rpc`
//        parts scan FILE

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "base/os/files.h"
#include "base/sqlite/sqlite.h"
#include "bench/timing.h"
#include "rules/evaluate/evaluate.h"
#include "rules/gather/gather.h"
#include "rules/load/load.h"

namespace interlock::bench {
namespace {

constexpr size_t kRounds = 3000;

template <typename Work>
Result<Json> timed(size_t rounds, const Work& work) {
  std::vector<double> times;
  for (size_t round = 0; round < rounds; ++round) {
    const double start = now_micros();
    TRY(work(round));
    times.push_back(now_micros() - start);
  }
  return spread_of(std::move(times));
}

Result<Json> time_commit(const std::string& folder) {
  TRY_SET(Database database, Database::open(folder + "/floor.db", Database::Mode::write));
  TRY(database.run("PRAGMA journal_mode = WAL"));
  TRY(database.run("CREATE TABLE IF NOT EXISTS rows(body BLOB)"));
  const std::string body = random_bytes(400);
  return timed(kRounds, [&](size_t) { return database.run("INSERT INTO rows VALUES(?)", {Blob{body}}); });
}

Result<Json> time_signature() {
  const SigningKey key(SecretKey::random());
  std::string text = random_bytes(100);
  return timed(kRounds, [&](size_t) { return text.replace(0, 64, key.sign(text)), Result<void>(); });
}

Result<Json> time_round_trip() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return system_failure("make", "a socket");
  const std::jthread echo([far = Fd(ends[1])] {
    for (char byte = 0; ::read(far.get(), &byte, 1) == 1 && ::write(far.get(), &byte, 1) == 1;) {
    }
  });
  const Fd near(ends[0]);
  return timed(kRounds, [&](size_t) -> Result<void> {
    char byte = 0;
    if (::write(near.get(), &byte, 1) != 1 || ::read(near.get(), &byte, 1) != 1)
      return system_failure("use", "a socket");
    return {};
  });
}

Result<Json> time_floor(const std::string& folder) {
  TRY_SET(const Json commit, time_commit(folder));
  TRY_SET(const Json signature, time_signature());
  TRY_SET(const Json socket, time_round_trip());
  return Json::object({{"commit", commit}, {"signature", signature}, {"socket", socket}});
}

// Facts and decision both, since the peers need no facts.
Result<Json> time_evaluation(const std::string& policy_file, const std::string& file) {
  TRY_SET(const auto policy, rules::load_policy_file(policy_file));
  TRY_SET(const std::string lines, read_file(file, kMaxInputBytes));
  std::vector<std::pair<ToolCall, std::string_view>> calls;
  for (const std::string_view line : split(trim(lines), '\n')) {
    const size_t tab = line.find('\t');
    TRY_SET(const Json request, Json::parse(line.substr(tab + 1)));
    calls.emplace_back(ToolCall{"default", request["params"]["tool"].string(), request["params"]["args"]},
                       line.substr(0, tab));
  }
  const rules::Scanner scanner(SecretKey::random(), {});
  const rules::Places places{"/work", "/work", "/home/user", "/home/user/.interlock", policy_file};
  return timed(10 * calls.size(), [&](size_t round) -> Result<void> {
    const auto& [call, expected] = calls[round % calls.size()];
    const rules::Applicable applicable = rules::applicable_to(*policy, call);
    TRY_SET(const rules::Facts facts, rules::gather(*policy, call, applicable.rules, places, scanner));
    const rules::Decision decision = rules::evaluate(*policy, call, applicable, facts, {});
    if (!contains(expected, name_of(decision.verdict))) return invalid("expected {}: {}", expected, decision.reason);
    return {};
  });
}

Result<Json> time_scan(const std::string& file) {
  TRY_SET(const std::string text, read_file(file, kMaxInputBytes));
  const rules::Scanner scanner(SecretKey::random(), {});
  return timed(5, [&](size_t) { return std::ignore = scanner.inspect(text, 0), Result<void>(); });
}

Result<Json> measure(const Strings& words) {
  if (words.size() == 2 && words[0] == "floor") return time_floor(words[1]);
  if (words.size() == 3 && words[0] == "evaluate") return time_evaluation(words[1], words[2]);
  if (words.size() == 2 && words[0] == "scan") return time_scan(words[1]);
  return invalid("usage: parts floor FOLDER | evaluate POLICY FILE | scan FILE");
}

}  // namespace
}  // namespace interlock::bench

int main(int argc, char** argv) { return interlock::bench::report(interlock::bench::measure, argc, argv); }
