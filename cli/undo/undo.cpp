#include <unistd.h>

#include <iostream>

#include "base/text/byte_escapes.h"
#include "base/text/path.h"
#include "cli/undo/commands.h"
#include "cli/undo/show.h"

namespace interlock::cli {
namespace {

Result<Json> change_params(const Invocation& given) {
  TRY(given.refuse_empty("--session", "a session's name"));
  TRY(given.refuse_empty("--agent", "an agent's name"));
  TRY(given.refuse_empty("PATH", "a file or a folder"));
  Json params = given.params({"--session", "--agent"}).set("folder", escape_stray_bytes(current_folder()));
  Strings paths = given.texts("PATH");
  // The last part may be a link that a command made.
  for (std::string& path : paths) {
    if (path.starts_with('/'))
      path = join_path(resolve_path(parent_path(normal_path(path))), file_name(normal_path(path)));
    path = escape_stray_bytes(path);
  }
  return given.numbers({"--user"}, UINT32_MAX, params.set("paths", paths));
}

bool folds_git(const Invocation& given) {
  return std::ranges::none_of(given.texts("PATH"),
                              [](const std::string& path) { return contains(path + '/', ".git/"); });
}

Result<int> show_changes(const Invocation& given) {
  TRY_SET(const Json params, change_params(given));
  TRY_SET(const Json changes, given.ask("changes.list", given.flags({"--diff"}, params)));
  given.json ? print_json(changes) : print_changes(changes, folds_git(given), !given.texts("PATH").empty());
  return kDone;
}

int report_undo(const Invocation& given, const Json& undo, bool has_shown_plan) {
  const bool is_whole = undo["conflicts"].items().empty() && undo["problems"].items().empty();
  if (given.json) return print_json(undo), is_whole ? kDone : kNotRight;
  if (!has_shown_plan) print_undo_actions(undo, folds_git(given));
  print_undo_remarks(undo);
  const std::string files = count_of_files(undo["files"].integer());
  if (undo["files"].integer() == 0) {
    print_line("Nothing {} undone in the session {}.", is_whole ? "is left to be" : "can be", undo["session"]);
  } else if (given.has("--dry-run")) {
    print_line("This would undo {} in the session {}.", files, undo["session"]);
  } else {
    print_line("Undid {} in the session {}{}. To redo: interlock undo --session {} --to {}", files, undo["session"],
               is_whole ? "" : ", but not all that it changed", shell_quote(undo["session"].string()), undo["record"]);
  }
  return is_whole ? kDone : kNotRight;
}

bool confirms(const Json& plan, bool folds) {
  print_line("Session {}, in {}", plan["session"], plan["workspace"]);
  print_undo_actions(plan, folds);
  print_undo_remarks(plan);
  if (plan["ends_jobs"].boolean()) print_line("Its background jobs will be ended.");
  fmt::print("Undo {}? [y/N] ", count_of_files(plan["files"].integer()));
  std::fflush(stdout);
  std::string answer;
  std::getline(std::cin, answer);
  return is_one_of(lower(trim(answer)), "y yes");
}

Result<int> undo_changes(const Invocation& given) {
  TRY(given.refuse_both("--yes", "--dry-run"));
  TRY_SET(Json params, change_params(given));
  TRY_SET(params, given.numbers({"--to"}, int64_t{1} << 53, given.flags({"--dry-run"}, params)));
  const bool asks = !given.has("--yes") && !given.has("--dry-run");
  if (asks && (given.json || ::isatty(STDIN_FILENO) != 1 || ::isatty(STDOUT_FILENO) != 1))
    return invalid(
        "undo asks first, and has no terminal to ask on; add --dry-run to see what it would do, or --yes to do it");
  if (asks) {
    TRY_SET(const Json plan, given.ask("changes.undo", Json(params).set("dry_run", true)));
    if (plan["files"].integer() == 0) return report_undo(given, plan, false);
    if (!confirms(plan, folds_git(given))) return print_line("Nothing was undone."), kNotRight;
    for (const std::string_view key : {"session", "agent", "user", "plan"}) params.set(key, plan[key]);
  }
  TRY_SET(const Json undo, given.ask("changes.undo", params));
  return report_undo(given, undo, asks);
}

}  // namespace

Commands undo_commands() {
  const Parameters which = {option("--session", "NAME", "Whose changes (the latest that changed something here)"),
                            option("--agent", "NAME", "Which agent's session"),
                            option("--user", "UID", "Which user's session"),
                            operand("PATH", "Only these files and folders", Parameter::Kind::operands)};
  return {Command("changes", "List what a session's commands changed in its workspace", show_changes, "changes --diff",
                  with({flag("--diff", "Show the changed lines too")}, which)),
          Command("undo", "Take back what a session's commands changed", undo_changes, "undo --to 41 src",
                  with({option("--to", "RECORD", "Only what this record's command, and all later ones, changed"),
                        flag("--yes", "Do not ask first"), flag("--dry-run", "Only show what would be done")},
                       which))};
}

}  // namespace interlock::cli
