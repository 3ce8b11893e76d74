// The labels of sessions and of files.

#include "cli/command.h"
#include "cli/describe.h"
#include "cli/print.h"
#include "cli/review/review.h"

namespace interlock::cli {
namespace {

Result<Json> session_params(const Invocation& given) {
  Json params = given.params({"--agent", "--why"}).set("session", given.text("SESSION"));
  TRY_SET(const int64_t user, given.number("--user", -1, UINT32_MAX));
  if (user >= 0) params.set("user", user);
  return params;
}

Result<int> print_list(const Invocation& given, const Json& list, const Strings& keys, std::string_view when_empty) {
  if (given.json) return print_json(list), kDone;
  if (list.items().empty()) return print_line(when_empty), kDone;
  std::vector<Strings> rows = {keys};
  for (const Json& item : list.items()) {
    Strings& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(item[key].is_string() ? item[key].string() : item[key].dump());
  }
  print_table(rows);
  return kDone;
}

Result<int> list_sessions(const Invocation& given) {
  TRY_SET(const int64_t limit, given.number("--limit", 100));
  TRY_SET(const Json list, ask_about_log(given.home, "sessions.list", Json::object({{"limit", limit}})));
  if (std::ssize(list.items()) == limit) complain(fmt::format("these are the newest {}; --limit shows more", limit));
  return print_list(given, list, {"session", "agent", "user", "data", "untrusted"}, "No session has been seen yet.");
}

Result<int> show_session(const Invocation& given) {
  TRY_SET(const Json params, session_params(given));
  TRY_SET(const Json session, ask_about_log(given.home, "sessions.show", params));
  if (given.json) return print_json(session), kDone;
  Description text;
  text.field("Session", fmt::format("{}, of the agent {}", session["session"].string(), session["agent"].string()));
  text.field("Workspace", session["workspace"].string().empty() ? "none yet" : session["workspace"].string());
  text.score("data", session["labels"]["data"]).score("untrusted", session["labels"]["untrusted"]).print();
  return kDone;
}

Result<int> clear_session(const Invocation& given) {
  TRY_SET(const Json params, session_params(given));
  TRY_SET(const Json done, ask_daemon(given.home, "sessions.clear", params));
  if (given.json) return print_json(done), kDone;
  print_line(fmt::format("Cleared data {} and untrusted {} (record {}). The agent itself still knows what it read.",
                         done["data"].integer(), done["untrusted"].integer(), done["record"].integer()));
  return kDone;
}

Json path_params(const Invocation& given) {
  return given.params({"--why"}).set("path", resolve_path(given.has("PATH") ? given.text("PATH") : "."));
}

Result<int> list_files(const Invocation& given) {
  TRY_SET(const Json list, ask_about_log(given.home, "files.list", path_params(given)));
  return print_list(given, list, {"data", "untrusted", "path"}, "No file there carries a label.");
}

Result<int> clear_files(const Invocation& given) {
  TRY_SET(const Json done, ask_daemon(given.home, "files.clear", path_params(given)));
  if (given.json) return print_json(done), kDone;
  print_line(
      fmt::format("Cleared the labels of {} paths (record {}).", done["files"].integer(), done["record"].integer()));
  return kDone;
}

}  // namespace

Commands session_commands() {
  const Parameter session = operand("SESSION", "Its name");
  const Parameter agent = option("--agent", "NAME", "Whose, if two have that name");
  const Parameter user = option("--user", "UID", "Whose, if two users' have that name");
  const Parameter why = option("--why", "TEXT", "The reason, for the record");
  return {{"sessions list",
           "List sessions and their labels, newest first",
           "sessions list",
           {option("--limit", "N", "At most this many (100)")},
           list_sessions},
          {"sessions show",
           "Show what raised a session's labels",
           "sessions show s1",
           {session, agent, user},
           show_session},
          {"sessions clear",
           "Set a session's labels back to 0, and end its sandbox",
           "sessions clear s1 --why 'the token was a test value'",
           {session, agent, user, why},
           clear_session},
          {"files list",
           "List the files that carry labels because of how they were written",
           "files list .",
           {operand("PATH", "A file or folder (the current one)", Parameter::Kind::optional_operand)},
           list_files},
          {"files clear",
           "Take those labels off a file, or off all in a folder",
           "files clear dist --why 'holds no secret'",
           {operand("PATH", "A file or folder"), why},
           clear_files}};
}

}  // namespace interlock::cli
