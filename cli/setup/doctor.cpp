#include "setup/doctor.h"

#include "cli/setup/commands.h"
#include "cli/task.h"

namespace interlock::cli {
namespace {

using Level = setup::Finding::Level;

void print_findings(const std::vector<setup::Finding>& findings, int64_t failures) {
  std::vector<Strings> rows;
  for (const setup::Finding& one : findings) {
    if (one.level == Level::uncovered) continue;
    rows.push_back(
        {one.level == Level::failed ? "FAILED" : std::string(codec::name_of(one.level)), one.check, one.text});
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
  TRY_SET(const auto findings, setup::examine(given.home, [&] { return run_task(given, "verify", Json::object()); }));
  const int64_t failures = std::ranges::count(findings, Level::failed, &setup::Finding::level);
  given.json ? print_json(codec::write(findings)) : print_findings(findings, failures);
  return failures == 0 ? kDone : kNotRight;
}

}  // namespace

Commands doctor_commands() {
  return {Command("doctor", "Try the daemon, log, sandbox and hooks, and say what is not covered", doctor)};
}

}  // namespace interlock::cli
