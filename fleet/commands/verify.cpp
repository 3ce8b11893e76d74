// `fleet verify` and `fleet pin`.

#include <set>

#include "base/text/saved_text.h"
#include "cli/print.h"
#include "fleet/commands/commands.h"
#include "fleet/verify/host_check.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

// Three of the daemon's heartbeats.
constexpr Millis kUsualSilence = 15 * kMinute;
constexpr size_t kMaxKeyListBytes = 16 << 20;

class Verifier {
 public:
  Verifier(const Invocation& given, Pins pins, Millis silence)
      : given_(given), pins_(std::move(pins)), silence_(silence) {}

  Result<int> run(std::optional<Postgres>& database) {
    // Before the hosts, since another verifier may pin one that enrols meanwhile.
    TRY_SET(const std::vector<Pin> pinned, pins_.all());
    if (database) {
      TRY_SET(const Table hosts,
              database->run(fmt::format("SELECT {} FROM interlock.hosts h ORDER BY name, origin", Enrolled::kColumns)));
      for (int row = 0; row < hosts.size(); ++row) TRY(check(*database, Enrolled::at(hosts, row)));
    }
    for (const Pin& pin : pinned) {
      if (seen_.contains(pin.key.name) || pin.retired || !is_wanted(pin.name, pin.key.name)) continue;
      print(pin.name, pin.key.name, {{{"missing", "it is pinned here, and the database has nothing of it"}}}, false);
    }
    if (checked_ == 0 && given_.has("--host")) return unavailable("there is no host \"{}\"", given_.text("--host"));
    if (!given_.json) print_line(fmt::format("{} of {} hosts are sound.", checked_ - failed_, checked_));
    return failed_ == 0 ? kDone : kNotRight;
  }

 private:
  bool is_wanted(const std::string& name, const std::string& origin) const {
    return !given_.has("--host") || given_.text("--host") == name || given_.text("--host") == origin;
  }

  Result<void> check(Postgres& database, const Enrolled& host) {
    const bool is_first = seen_.insert(host.origin).second;
    TRY_SET(const std::optional<Pin> pin, pins_.find(host.origin));
    const std::string name = pin && !pin->name.empty() ? pin->name : host.name;
    if (!is_wanted(name, host.origin) && !is_wanted(host.name, host.origin)) return {};
    if (!is_first) return print(name, host.origin, {{{"bad_key", "the database has it twice"}}}, false), Result<void>();
    if (!pin && given_.has("--pinned-only")) {
      print(name, host.origin, {{{"unpinned", "no key is pinned for it; `interlock fleet pin` takes one"}}}, false);
      return {};
    }
    TRY_SET(HostReport report, check_host(database, host, pin));
    if (report.verified) TRY(pins_.advance(pin, *report.verified));
    if (pin && pin->retired) std::erase_if(report.problems, [](const Problem& one) { return one.is_alarm; });
    if (name != host.name)
      report.problems.push_back({"renamed", fmt::format("the database now calls it \"{}\"", host.name)});
    if (report.verified && !(pin && pin->retired)) look_for_silence(report);
    print(name, host.origin, report, !pin && report.verified);
    return {};
  }

  // By a signed time, since the database could say anything of when it last heard from a host.
  void look_for_silence(HostReport& report) const {
    const std::string& time = report.last["time"].string();
    const Millis age = wall_clock() - parse_time(time).value_or(TimeSpan()).first;
    if (age <= silence_) return;
    const bool has_stopped = report.last["kind"] == Json("stop");
    report.problems.push_back(
        {"silent", time.empty() ? "it has enrolled, and shipped nothing"
                                : fmt::format("its last record{} is {} old", has_stopped ? ", its daemon's stop," : "",
                                              format_duration(age))});
  }

  void print(const std::string& name, const std::string& origin, const HostReport& report, bool is_new) {
    ++checked_;
    failed_ += report.problems.empty() ? 0 : 1;
    const auto view = [](const Problem& problem) {
      Json one = Json::object({{"problem", problem.kind}, {"message", problem.message}});
      return problem.record ? one.set("record", *problem.record) : one;
    };
    Json host = Json::object({{"host", name},
                              {"origin", origin},
                              {"ok", report.problems.empty()},
                              {"newly_pinned", is_new},
                              {"problems", json_array(report.problems, view)}});
    if (report.verified) host.set("records", report.verified->size).set("key", report.verified->key.text());
    if (given_.json) return print_json(host);
    const std::string who = name.empty() ? origin : fmt::format("{} ({})", name, origin);
    for (const Problem& problem : report.problems)
      print_line(fmt::format("FAILED {}: {}: {}", who, problem.kind, problem.message));
    if (report.problems.empty()) print_line(fmt::format("ok     {}: {} records", who, report.verified->size));
    if (is_new) print_line("       first seen, and pinned on the database's word: " + report.verified->key.text());
  }

  const Invocation& given_;
  Pins pins_;
  Millis silence_;
  std::set<std::string> seen_;
  int64_t checked_ = 0;
  int64_t failed_ = 0;
};

// A key, or a file with one on each line.
Result<std::vector<audit::VerifierKey>> keys_in(const std::string& operand) {
  const Result<audit::VerifierKey> typed = audit::VerifierKey::parse(operand);
  if (typed) return std::vector{*typed};
  if (!exists(operand)) return invalid("{}, or name a file of them", typed.error().message);
  TRY_SET(const std::string bytes, read_file(operand, kMaxKeyListBytes));
  TRY_SET(const std::string text, decode_saved(bytes));
  std::vector<audit::VerifierKey> keys;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const Result<audit::VerifierKey> key = audit::VerifierKey::parse(line);
    if (!key) return invalid("{}, line {}: {}", operand, number, key.error().message);
    keys.push_back(*key);
  }
  if (keys.empty()) return invalid("{} holds no key; `interlock audit key` prints a host's", operand);
  return keys;
}

Result<std::vector<Pin>> changed_pins(const Invocation& given, Pins& pins) {
  TRY_SET(const std::vector<audit::VerifierKey> keys, keys_in(given.text("KEY")));
  if (given.has("--name") && keys.size() > 1) return invalid("--name goes with one key");
  std::vector<Pin> changed;
  for (const audit::VerifierKey& key : keys) {
    TRY_SET(std::optional<Pin> pin, pins.find(key.name));
    if (!pin || given.has("--replace")) pin = Pin{key, key};
    if (pin->key != key && pin->newest != key) {
      return unavailable("another key is pinned for {}, and nothing was changed. If that one is wrong, add --replace",
                         key.name);
    }
    if (given.has("--name")) pin->name = given.text("--name");
    pin->retired = pin->retired || given.has("--retired");
    changed.push_back(*pin);
  }
  return changed;
}

}  // namespace

Result<int> verify(const Invocation& given) {
  TRY_SET(const Millis silence, duration_of(given, "--silent-after", kUsualSilence));
  TRY_SET(std::optional<Postgres> database, open_to_read(given));
  TRY_SET(Pins pins, Pins::open(given.home));
  return Verifier(given, std::move(pins), silence).run(database);
}

Result<int> pin(const Invocation& given) {
  if (!given.has("KEY") && !given.given.empty()) return invalid("{} goes with a key", given.given.begin()->first);
  TRY_SET(Pins pins, Pins::open(given.home));
  TRY_SET(const std::vector<Pin> listed, given.has("KEY") ? changed_pins(given, pins) : pins.all());
  if (given.has("KEY")) TRY(pins.replace_all(listed));
  std::vector<Strings> table = {{"host", "verified", "key"}};
  for (const Pin& one : listed) {
    table.push_back({one.name + (one.retired ? " (retired)" : ""), std::to_string(one.size), one.key.text()});
    if (!given.json) continue;
    print_json(Json::object({{"host", one.name},
                             {"origin", one.key.name},
                             {"key", one.key.text()},
                             {"verified", one.size},
                             {"retired", one.retired}}));
  }
  if (!given.json) listed.empty() ? print_line("No host is pinned here.") : print_table(table);
  return kDone;
}

}  // namespace interlock::fleet
