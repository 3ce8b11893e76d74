#include "cli/review/review.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "adapters/no_daemon.h"
#include "approvals/people/approvers.h"
#include "audit/layout.h"
#include "audit/read/reader.h"
#include "audit/verify/damage.h"
#include "audit/write/log.h"
#include "base/calendar/typed_time.h"
#include "cli/print.h"
#include "net/unix/rpc_client.h"
#include "review/task.h"

namespace interlock::cli {
namespace {

constexpr Millis kProgressPause = 250;

class Printer final : public review::Output {
 public:
  Printer(std::FILE* file, std::function<void(const Json&)> print_row)
      : file_(file), print_row_(std::move(print_row)) {}
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  ~Printer() override { wipe(); }

  Result<void> row(const Json& row) override {
    wipe();
    print_row_(row);
    return state_of(stdout);
  }

  Result<void> bytes(std::string_view bytes) override {
    if (file_ == stdout && shares_terminal_) wipe();
    std::fwrite(bytes.data(), 1, bytes.size(), file_);
    return state_of(file_);
  }

  Result<void> progress(int64_t done, int64_t total) override {
    if (total == 0) wipe();
    if (total == 0 || !on_terminal_ || wall_clock() < next_) return {};
    next_ = wall_clock() + kProgressPause;
    std::fflush(stdout);
    fmt::print(stderr, "\r\x1b[K{}% of {} records", 100 * done / std::max<int64_t>(total, 1), total);
    shown_ = true;
    return {};
  }

 private:
  static Result<void> state_of(std::FILE* file) {
    return std::ferror(file) == 0 ? Result<void>() : system_failure("write", "the output");
  }
  void wipe() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

  std::FILE* file_;
  std::function<void(const Json&)> print_row_;
  bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
  bool shares_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  bool shown_ = false;
  Millis next_ = wall_clock() + kSecond;
};

void warn_of_damage(const Json& answer) {
  std::fflush(stdout);
  if (const Json* damage = answer.find("damage"))
    complain("the log FAILED verification, so records may be missing or false: " + damage->string());
}

Result<Json> access_by_this_user(Database& log, std::string_view purpose, const Json& params) {
  TRY_SET(const Roster roster, approvals::Approvers(log).load());
  const Approver* by = roster.of_user(::geteuid());
  if (by == nullptr || !by->may("review"))
    return unavailable("reading payloads needs the role review, which this user does not have");
  return review::access_fields(by->name, purpose, params).set("offline", true);
}

Result<void> record_without_daemon(const Home& home, std::string_view purpose, const Json& params) {
  if (!exists(audit::database_path(home.path)))
    return unavailable("{} holds no log; name another folder with --home", home.path);
  Result<std::unique_ptr<audit::Log>> opened = audit::Log::open(home.path);
  // A backup, or a copy without the signing key, could not have recorded it while it was sound either.
  const bool is_home = exists(audit::signing_key_path(home.path)) && !exists(audit::manifest_path(home.path));
  if (!opened && is_home && !audit::known_damage(home.path).value_or("").empty()) {
    TRY_SET(Database snapshot, audit::open_snapshot(home.path));
    TRY_SET(const Json access, access_by_this_user(snapshot, purpose, params));
    return audit::record_access_apart(home.path, access);
  }
  TRY_SET(const std::unique_ptr<audit::Log> log, std::move(opened));
  TRY(log->begin());
  TRY(approvals::Approvers::migrate(log->database()));
  TRY_SET(const Json access, access_by_this_user(log->database(), purpose, params));
  TRY(log->append("access", access, audit::kSystemKey, review::access_payload(params)));
  log->keep_checkpoint();
  return log->commit();
}

Result<void> record_reading(const Home& home, std::string_view name, const Json& params) {
  if (!has_daemon(home)) return record_without_daemon(home, name, params);
  TRY(ask_daemon(home, "review.record", Json::object({{"task", name}, {"params", params}})));
  return {};
}

Result<Json> run_here(const Home& home, std::string_view name, const Json& params, const review::Task& task,
                      Printer& printer) {
  if (task.reads_payloads) {
    if (const Result<void> recorded = record_reading(home, name, params); !recorded)
      return review::with_known_damage(home.path, recorded.error());
  } else if (task.is_notable && exists(audit::signing_key_path(home.path))) {
    if (const Result<void> recorded = record_reading(home, name, params); !recorded)
      complain(fmt::format("this {} is not recorded in the log: {}", name, recorded.error().message));
  }
  return review::perform(task, home.path, printer);
}

// The daemon's local time is not this user's.
Json in_own_zone(Json params) {
  for (const auto& [key, end] : {std::pair("from", &TimeSpan::first), std::pair("to", &TimeSpan::last)}) {
    const Result<TimeSpan> span = parse_typed_time(params[key].string(), wall_clock());
    if (span && contains(lower(params[key].string()), "local")) params.set(key, format_time(*span.*end));
  }
  return params;
}

Result<Json> run_in_daemon(const Home& home, std::string_view name, const Json& params, Printer& printer) {
  Result<net::RpcClient> daemon = net::RpcClient::connect(home.operator_socket());
  if (!daemon) return adapters::no_daemon(home.path, daemon.error());
  TRY(daemon->send("review.run", Json::object({{"task", name}, {"params", in_own_zone(params)}})));
  while (true) {
    TRY_SET(const std::optional<Json> message, daemon->next());
    if (!message) TRY(daemon->receive());
    if (!message) continue;
    if (message->find("id") != nullptr) return net::RpcClient::result_of(*message);
    const Json& piece = (*message)["params"];
    for (const Json& row : piece["rows"].items()) TRY(printer.row(row));
    TRY(printer.bytes(from_base64(piece["data"].string()).value_or("")));
    TRY(printer.progress(piece["done"].integer(), piece["total"].integer()));
  }
}

Result<Json> run_into(std::FILE* file, const Invocation& given, std::string_view name, const Json& params,
                      const std::function<void(const Json&)>& print_row) {
  TRY_SET(const review::Task task, review::plan(name, params));
  Printer printer(file, print_row);
  const bool is_closed = ::access(audit::database_path(given.home.path).c_str(), R_OK) != 0 && errno == EACCES;
  Result<Json> summary =
      is_closed ? run_in_daemon(given.home, name, params, printer) : run_here(given.home, name, params, task, printer);
  // Something wrong with the log is no fault of the command line's.
  if (!summary) summary.error().kind = Error::Kind::unavailable;
  if (summary) warn_of_damage(*summary);
  return summary;
}

}  // namespace

void warn_if_damaged(const Home& home) { warn_of_damage(ask_daemon(home, "log.damage").value_or(Json())); }

Result<Json> ask_about_log(const Home& home, std::string_view method, Json params) {
  Result<Json> answer = ask_daemon(home, method, std::move(params));
  answer && answer->find("damage") != nullptr ? warn_of_damage(*answer) : warn_if_damaged(home);
  return answer;
}

void remark_on_unseen(const Json& summary) {
  const Strings unseen = summary["unseen"].strings();
  if (unseen.size() < 2) return;
  complain("this answer cannot see:");
  for (const std::string& sentence : unseen) fmt::print(stderr, "  - {}\n", printable(sentence));
}

Result<Json> run_task(const Invocation& given, std::string_view name, const Json& params,
                      const std::function<void(const Json&)>& print_row) {
  if (!given.has("--output")) return run_into(stdout, given, name, params, print_row);
  // Under another name until it is whole, so that a failure leaves nothing that passes for evidence.
  const std::string path = resolve_path(given.text("--output"));
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return invalid("--output takes a plain file, which {} is not", path);
  std::string draft = path + ".XXXXXX";
  const int descriptor = ::mkstemp(draft.data());
  std::FILE* file = descriptor < 0 ? nullptr : ::fdopen(descriptor, "w");
  if (file == nullptr) return system_failure("write", path);
  Result<Json> summary = run_into(file, given, name, params, print_row);
  if ((std::fclose(file) != 0 || (summary && std::rename(draft.c_str(), path.c_str()) != 0)) && summary)
    summary = system_failure("write", path);
  if (!summary) std::remove(draft.c_str());
  return summary;
}

}  // namespace interlock::cli
