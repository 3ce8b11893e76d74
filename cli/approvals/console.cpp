#include "cli/command.h"
#include "cli/print.h"

namespace interlock::cli {
namespace {

Result<int> print_console_link(const Invocation& given) {
  // An unset shell variable must not quietly give away a link to one's own rights.
  if (given.has("--as") && given.text("--as").empty()) return invalid("--as needs a name, and was given nothing");
  TRY_SET(const Json link, ask_daemon(given.home, "console.link", given.params({"--as"})));
  if (given.json) return print_json(link), kDone;
  complain(fmt::format("open this link within 10 minutes. It works once, and lets that browser act as {}",
                       link["approver"].string()));
  print_line(link["url"].string());
  return kDone;
}

}  // namespace

Commands console_commands() {
  return {{"console",
           "Print a one-time link that lets a browser into the console",
           "console --as dana",
           {option("--as", "NAME", "The approver whom the browser will act as (else you). For administrators")},
           print_console_link}};
}

}  // namespace interlock::cli
