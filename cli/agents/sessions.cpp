// The labels of sessions, files and stores.

#include "cli/agents/commands.h"
#include "cli/describe.h"
#include "cli/task.h"

namespace interlock::cli {
namespace {

Result<Json> session_params(const Invocation& given) {
  return given.numbers({"--user"}, UINT32_MAX,
                       given.params({"--agent", "--why"}).set("session", given.text("SESSION")));
}

Result<int> list_sessions(const Invocation& given) {
  TRY_SET(const int64_t limit, given.number("--limit", 100));
  TRY_SET(const Json list, ask_about_log(given, "sessions.list", Json::object({{"limit", limit}})));
  if (std::ssize(list.items()) == limit) complain("these are the newest {}; --limit shows more", limit);
  return print_members(given, list, {"session", "agent", "user", "data", "untrusted"}, "No session has been seen yet.");
}

Result<int> show_session(const Invocation& given) {
  TRY_SET(const Json params, session_params(given));
  TRY_SET(const Json session, ask_about_log(given, "sessions.show", params));
  if (given.json) return print_json(session), kDone;
  Description text;
  text.field("Session", fmt::format("{}, of the agent {}", session["session"], session["agent"]));
  text.field("Workspace", session["workspace"].string().empty() ? "none yet" : session["workspace"].string());
  const auto labels = codec::read<rules::Labels>(session["labels"]);
  text.score("data", labels.data).score("untrusted", labels.untrusted).print();
  return kDone;
}

Result<int> clear_session(const Invocation& given) {
  TRY_SET(const Json params, session_params(given));
  TRY_SET(const Json done, given.ask("sessions.clear", params));
  return print_result(given, done,
                      "Cleared data {} and untrusted {} (record {}). The agent itself still knows what it read.",
                      done["data"], done["untrusted"], done["record"]);
}

Json path_params(const Invocation& given) {
  return given.params({"--why"}).set("path", resolve_path(given.text("PATH", ".")));
}

Result<int> list_files(const Invocation& given) {
  TRY_SET(const Json list, ask_about_log(given, "files.list", path_params(given)));
  return print_members(given, list, {"data", "untrusted", "path"}, "No file there carries a label.");
}

Result<int> clear_files(const Invocation& given) {
  TRY_SET(const Json done, given.ask("files.clear", path_params(given)));
  for (const std::string& remote : given.json ? Strings() : done["remotes"].strings())
    print_line("New sessions will take {} for this repository's own.", remote);
  return print_result(given, done, "Cleared the labels of {} paths (record {}).", done["files"], done["record"]);
}

Result<int> list_stores(const Invocation& given) {
  TRY_SET(const Json list, ask_about_log(given, "stores.list", Json::object()));
  return print_members(given, list, {"store", "keys", "data", "untrusted"}, "No store holds a label.");
}

Result<int> clear_store(const Invocation& given) {
  TRY_SET(const Json done, given.ask("stores.clear", given.params({"--why"}).set("store", given.text("STORE"))));
  return print_result(given, done, "Cleared the labels of {} (record {}). Its values are still there.", done["store"],
                      done["record"]);
}

}  // namespace

Commands session_commands() {
  const Parameter session = operand("SESSION", "Its name");
  const Parameter agent = option("--agent", "NAME", "Whose, if two have that name");
  const Parameter user = option("--user", "UID", "Whose, if two users' have that name");
  const Parameter why = option("--why", "TEXT", "The reason, for the record");
  return {Command("sessions list", "List sessions and their labels, newest first", list_sessions, "sessions list",
                  {option("--limit", "N", "At most this many (100)")}),
          Command("sessions show", "Show what raised a session's labels", show_session, "sessions show s1",
                  {session, agent, user}),
          Command("sessions clear", "Set a session's labels back to 0, and end its sandbox", clear_session,
                  "sessions clear s1 --why 'the token was a test value'", {session, agent, user, why}),
          Command("files list", "List the files that carry labels because of how they were written", list_files,
                  "files list .",
                  {operand("PATH", "A file or folder (the current one)", Parameter::Kind::optional_operand)}),
          Command("files clear", "Take those labels off a file, or off all in a folder", clear_files,
                  "files clear dist --why 'holds no secret'", {operand("PATH", "A file or folder"), why}),
          Command("stores list", "List the stores, such as a memory tool's, in which sessions have left labels",
                  list_stores, "stores list", {}),
          Command("stores clear", "Take all labels off a store", clear_store,
                  "stores clear mcp-memory --why 'the graph was emptied'", {operand("STORE", "Its name"), why})};
}

}  // namespace interlock::cli
