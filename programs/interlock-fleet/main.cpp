// interlock-fleet: all that talks to PostgreSQL, which `interlock fleet` executes. It is a program of its own because
// it links libpq, and so that the daemon never waits for the database.

#include <cstdio>

#include "cli/handover.h"
#include "cli/print.h"
#include "fleet/commands/commands.h"
#include "fleet/database/schema.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

Result<int> dispatch(int argc, char** argv) {
  const std::map<std::string_view, std::function<Result<int>(const Invocation&)>> commands = {
      {"setup", set_up},
      {"ship", ship},
      {"query", query},
      {"status", status},
      {"verify", verify},
      {"pin", pin},
      {"key", make_key},
      {"console", serve_console},
      {"queue", std::bind_front(answer_with, list_requests)},
      {"show", std::bind_front(answer_with, show_request)},
      {"approve", std::bind_front(answer_with, approve_request)},
      {"deny", std::bind_front(answer_with, deny_request)},
      {"watch", std::bind_front(answer_with, watch_requests)}};
  if (argc != 3 || !commands.contains(argv[1])) return invalid("this is started by `interlock fleet`");
  TRY_SET(const Invocation given, take_over(argv[2]));
  return commands.at(argv[1])(given);
}

}  // namespace

Result<std::optional<Postgres>> open_to_read(const Invocation& given) {
  TRY_SET(const Address address, Address::of(given));
  TRY_SET(Postgres database, Postgres::connect(address));
  TRY_SET(const bool is_set_up, has_schema(database));
  return is_set_up ? std::optional(std::move(database)) : std::nullopt;
}

Result<Millis> duration_of(const Invocation& given, const std::string& option, Millis fallback) {
  if (!given.has(option)) return fallback;
  const std::string text(trim(given.text(option)));
  const std::optional<Millis> length = parse_duration(parse_count(text) ? text + "s" : text);
  if (!length) return invalid("{} takes a length of time, such as 30s, 15m or 2h", option);
  return *length;
}

Result<int> set_up(const Invocation& given) {
  TRY_SET(const Address address, Address::of(given));
  TRY_SET(Postgres database, Postgres::connect(address));
  TRY(set_up_roles(database));
  const Strings roles = {"interlock_host", "interlock_reviewer", "interlock_approver"};
  if (given.json) return print_json(Json().set("roles", roles)), kDone;
  print_line(fmt::format("The schema is ready, with the roles {}.", join(roles, ", ")));
  print_line("Give each host and person a login in one, as in: CREATE ROLE web1 LOGIN IN ROLE interlock_host;");
  return kDone;
}

}  // namespace interlock::fleet

int main(int argc, char** argv) {
  using namespace interlock::cli;
  try {
    return exit_code_of(interlock::fleet::dispatch(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "interlock: %s\n", error.what());
    return kCouldNot;
  }
}
