#include "cli/undo/show.h"

#include <map>

namespace interlock::cli {
namespace {

// Empty unless it lies in one. Only one outside the workspace can have a longer name.
std::string git_folder_of(const std::string& path) {
  const size_t at = path.starts_with('/') ? path.find(".git/") : ('/' + path).find("/.git/");
  return at == path.npos ? "" : path.substr(0, at + 5);
}

// A tab is the one control that is safe, and most code has it.
std::string with_tabs_spread(std::string_view line) {
  std::string spread;
  for (const char c : line) c == '\t' ? spread.append(4, ' ') : spread.append(1, c);
  return spread;
}

void print_diff(const Json& file) {
  if (!file["no_diff"].is_null()) print_line("      ({})", file["no_diff"]);
  for (const Json& line : file["diff"].items()) {
    const std::string& text = line["text"].string();
    line["op"].string() == "@" ? print_line("    @ {}", text)
                               : print_line("    {} {}", line["op"], with_tabs_spread(text));
  }
}

// `key` names the member that says what happens to each.
void print_files(const Json& files, std::string_view key, bool folds_git) {
  std::map<std::string, std::map<std::string, int64_t>> folded;
  for (const Json& file : files.items()) {
    const std::string& path = file["path"].string();
    if (folds_git && !git_folder_of(path).empty() && !file["not_kept"].boolean()) {
      ++folded[git_folder_of(path)][file[key].string()];
      continue;
    }
    print_line("  {:<9} {}{}{}{}", file[key].string(), path, file["folder"].boolean() ? "/" : "",
               file["mode"].is_null() ? "" : fmt::format("  (mode {})", file["mode"]),
               file["not_kept"].boolean() ? "  (no copy could be kept)" : "");
    print_diff(file);
  }
  for (const auto& [folder, counts] : folded) {
    for (const auto& [word, count] : counts) print_line("  {:<9} {} in {}", word, count_of_files(count), folder);
  }
}

void print_left_out(const Json& folders) {
  for (const Json& folder : folders.items())
    print_line("  {:<9} {}/  (it can be rebuilt, so no copy is kept)", "left out", folder);
}

}  // namespace

std::string count_of_files(int64_t count) { return fmt::format("{} file{}", count, count == 1 ? "" : "s"); }

void print_changes(const Json& changes, bool folds_git, bool is_of_some_paths) {
  const Json::Array& steps = changes["steps"].items();
  if (steps.empty()) {
    print_line("No changes{} are kept of the session {}.", is_of_some_paths ? " to those paths" : "",
               changes["session"]);
  } else {
    print_line("Session {}, in {}", changes["session"], changes["workspace"]);
  }
  for (const Json& step : steps) {
    print_line();
    print_line("Record {}  {}Z  {}", step["record"], step["time"].string().substr(0, 19), step["text"]);
    if (step["unfinished"].boolean())
      print_line("  It was cut short, and may have done only part of this. Undo again to finish.");
    print_files(step["files"], "change", folds_git);
    if (!step["unlisted"].is_null()) print_line("  and {} more; name a folder to see those in it", step["unlisted"]);
    print_left_out(step["left_out"]);
  }
  if (!steps.empty() && !changes["problems"].items().empty()) print_line();
  for (const Json& problem : changes["problems"].items()) print_line(problem.string());
}

void print_undo_actions(const Json& undo, bool folds_git) {
  print_files(undo["actions"], "action", folds_git);
  if (const int64_t more = undo["files"].integer() - std::ssize(undo["actions"].items()); more > 0)
    print_line("  and {} more", more);
}

void print_undo_remarks(const Json& undo) {
  for (const Json& conflict : undo["conflicts"].items())
    print_line("  {:<9} {}: {}", "conflict", conflict["path"], conflict["why"]);
  print_left_out(undo["left_out"]);
  for (const Json& problem : undo["problems"].items()) print_line(problem.string());
}

}  // namespace interlock::cli
