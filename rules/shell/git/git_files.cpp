#include "rules/shell/git/git_files.h"

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

// What follows `prefix` in a file of one line; empty if it does not start so.
std::string pointer_in(const std::string& path, std::string_view prefix) {
  const std::string text = read_regular(path).value_or("");
  return text.starts_with(prefix) ? std::string(trim(std::string_view(text).substr(prefix.size()))) : "";
}

// In a linked work tree, .git is a file that leads to a folder of its own, and that to the shared one.
std::string own_folder(const std::string& folder) {
  const std::string top = is_folder(folder) ? git_top_level(folder) : "";
  if (top.empty()) return "";
  const std::string pointer = pointer_in(join_path(top, ".git"), "gitdir:");
  return join_path(top, pointer.empty() ? ".git" : pointer);
}

std::string shared_folder(const std::string& folder) {
  const std::string own = own_folder(folder);
  const std::string pointer = own.empty() ? "" : pointer_in(own + "/commondir", "");
  return pointer.empty() ? own : join_path(own, pointer);
}

void add_config_file(GitConfig& config, const std::string& path) {
  const std::optional<std::string> text = read_regular(path);
  if (!text) config.complete = false;
  for (GitSetting& setting : parse_git_config(text.value_or(""))) {
    const bool is_followed = setting.has_own_line || setting.section == "alias";
    if (!is_followed || setting.section.starts_with("include")) config.complete = false;
    config.settings.push_back(std::move(setting));
  }
}

}  // namespace

std::string git_top_level(const std::string& folder) {
  for (std::string top = resolve_path(folder);; top = parent_path(top)) {
    if (exists(join_path(top, ".git"))) return top;
    if (top == "/") return "";
  }
}

Strings GitConfig::values(std::string_view section, std::string_view subsection, std::string_view key) const {
  Strings found;
  for (const GitSetting& one : settings) {
    if (one.section == section && one.subsection == subsection && one.key == key) found.push_back(one.value);
  }
  return found;
}

GitConfig read_git_config(const std::string& folder, const std::string& home) {
  GitConfig config;
  if (!home.empty()) {
    add_config_file(config, join_path(home, ".config/git/config"));
    add_config_file(config, join_path(home, ".gitconfig"));
  }
  if (const std::string shared = shared_folder(folder); !shared.empty()) add_config_file(config, shared + "/config");
  return config;
}

std::string git_current_branch(const std::string& folder) {
  const std::string own = own_folder(folder);
  const std::string branch = own.empty() ? "" : pointer_in(own + "/HEAD", "ref: refs/heads/");
  // A repository that keeps its references in a reftable has this in the place of the name.
  return branch == ".invalid" ? "" : branch;
}

std::string git_default_branch(const std::string& folder, const std::string& remote) {
  const std::string shared = shared_folder(folder);
  const std::string references = "refs/remotes/" + remote + "/";
  return shared.empty() ? "" : pointer_in(join_path(shared, references + "HEAD"), "ref: " + references);
}

}  // namespace interlock::rules::shell
