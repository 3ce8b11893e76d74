#include "setup/doctor.h"

#include "adapters/hooks/notes.h"
#include "base/text/path.h"
#include "cli/setup/commands.h"
#include "cli/task.h"
#include "setup/state.h"

namespace interlock::cli {
namespace {

using Level = setup::Finding::Level;

constexpr std::array<std::string_view, 4> kLevelNames = {"ok", "failed", "untested", "uncovered"};

std::string level_of(const setup::Finding& finding) {
  return std::string(kLevelNames.at(static_cast<size_t>(finding.level)));
}

void print_findings(const std::vector<setup::Finding>& findings, int64_t failures) {
  std::vector<Strings> rows;
  for (const setup::Finding& one : findings) {
    if (one.level == Level::uncovered) continue;
    rows.push_back({one.level == Level::failed ? "FAILED" : level_of(one), one.check, one.text});
    if (!one.fix.empty()) rows.push_back({"", "", "Fix: " + one.fix});
  }
  print_table(rows);
  print_line();
  print_line("Not covered:");
  for (const setup::Finding& one : findings) {
    if (one.level != Level::uncovered) continue;
    print_line("  - {}.", one.text);
    if (!one.fix.empty()) print_line("    To cover it: " + one.fix);
  }
  print_line();
  print_line(failures == 0 ? "No check failed."
                           : fmt::format("{} failed.", failures == 1 ? "One check" : "Some checks"));
}

Result<int> doctor(const Invocation& given) {
  TRY_SET(const std::string scratch, make_scratch_folder("interlock-doctor"));
  // A new session each time, so that no real one gains a label and no trial meets an earlier one's.
  setup::Examination exam{given.home, setup::read_state(given.home), std::string(file_name(scratch)), scratch};
  TRY(make_folders(exam.workspace()));
  examine_daemon(exam);
  examine_log(exam, run_task(given, "verify", Json::object()));
  examine_sandbox(exam);
  examine_console(exam);
  examine_clients(exam);
  const auto end = [&](const std::string& session) {
    std::ignore = setup::call_in_time(given.home.agent_socket(), "end", Json::object({{"session", session}}));
  };
  if (exam.has_daemon()) end(exam.session);
  if (exam.lacks_grant) end(exam.storage_session());
  remove_tree(given.home.path + "/hooks/" + hooks::short_hash(exam.session));
  remove_tree(scratch);

  const int64_t failures = std::ranges::count(exam.findings, Level::failed, &setup::Finding::level);
  if (given.json) {
    print_json(json_array(exam.findings, [](const setup::Finding& one) {
      Json line = Json::object({{"check", one.check}, {"result", level_of(one)}, {"text", one.text}});
      return one.fix.empty() ? line : line.set("fix", one.fix);
    }));
  } else {
    print_findings(exam.findings, failures);
  }
  return failures == 0 ? kDone : kNotRight;
}

}  // namespace

Commands doctor_commands() {
  return {Command("doctor", "Try the daemon, log, sandbox and hooks, and say what is not covered", doctor)};
}

}  // namespace interlock::cli
