#include "cli/approvals/commands.h"

namespace interlock::cli {
namespace {

Result<int> print_console_link(const Invocation& given) {
  TRY(given.refuse_empty("--as", "a name"));
  TRY_SET(const Json link, given.ask("console.link", given.params({"--as"})));
  if (given.json) return print_json(link), kDone;
  complain("open this link within 10 minutes. It works once, and lets that browser act as {}", link["approver"]);
  print_line(link["url"].string());
  return kDone;
}

}  // namespace

Commands console_commands() {
  return {Command(
      "console", "Print a one-time link that lets a browser into the console", print_console_link, "console --as dana",
      {option("--as", "NAME", "The approver whom the browser will act as (else you). For administrators")})};
}

}  // namespace interlock::cli
