#include "rules/shell/git/git_files.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr int kMaxIncludeDepth = 3;
constexpr int kMaxIncludes = 16;

thread_local const AssumedBranch* assumed_branch = nullptr;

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

// The user's own includes are followed, whatever their conditions, so that every setting that may hold is seen.
void add_config_file(GitConfig& config, const std::string& path, const std::string& home, int depth) {
  const std::optional<std::string> text = read_regular(path);
  if (!text) config.complete = false;
  for (GitSetting& setting : parse_git_config(text.value_or(""))) {
    if (!setting.has_own_line && setting.section != "alias") config.complete = false;
    if (!setting.section.starts_with("include")) {
      config.settings.push_back(std::move(setting));
    } else if (depth == 0 || ++config.included > kMaxIncludes) {
      config.complete = false;
    } else {
      const std::string& name = setting.value;
      add_config_file(config, name.starts_with("~/") ? home + name.substr(1) : join_path(parent_path(path), name), home,
                      depth - 1);
    }
  }
}

}  // namespace

std::string git_top_level(const std::string& folder) {
  for (std::string top = resolve_path(folder);; top = parent_path(top)) {
    if (exists(join_path(top, ".git"))) return top;
    if (top == "/") return "";
  }
}

std::string git_shared_folder(const std::string& folder) {
  const std::string own = own_folder(folder);
  const std::string pointer = own.empty() ? "" : pointer_in(own + "/commondir", "");
  return pointer.empty() ? own : join_path(own, pointer);
}

bool git_is_alias(const std::string& folder, const std::string& branch) {
  const std::string shared = git_shared_folder(folder);
  return !shared.empty() && !pointer_in(shared + "/refs/heads/" + branch, "ref:").empty();
}

bool git_may_have_new_tags(const std::string& folder) {
  constexpr time_t kRecentSeconds = 86'400;
  const std::string shared = git_shared_folder(folder);
  return std::ranges::any_of(std::array{"/refs/tags", "/packed-refs", "/reftable"}, [&](const char* name) {
    struct stat status{};
    return ::stat((shared + name).c_str(), &status) == 0 && status.st_ctime > ::time(nullptr) - kRecentSeconds;
  });
}

bool git_has_tag(const std::string& folder, const std::string& name) {
  const std::string shared = git_shared_folder(folder);
  if (shared.empty()) return false;
  if (exists(shared + "/refs/tags/" + name)) return true;
  // A list too large to read, or a reftable, may have it. Git refuses a name that is both a branch's and a tag's.
  if (exists(shared + "/refs/heads/" + name)) return false;
  const std::optional<std::string> packed = read_regular(shared + "/packed-refs");
  return !packed || contains(*packed, " refs/tags/" + name + "\n") || exists(shared + "/reftable");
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
    add_config_file(config, join_path(home, ".config/git/config"), home, kMaxIncludeDepth);
    add_config_file(config, join_path(home, ".gitconfig"), home, kMaxIncludeDepth);
  }
  config.of_user = config.settings.size();
  if (const std::string shared = git_shared_folder(folder); !shared.empty())
    add_config_file(config, shared + "/config", home, 0);
  if (const std::string own = own_folder(folder); !own.empty())
    add_config_file(config, own + "/config.worktree", home, 0);
  return config;
}

AssumedBranch::AssumedBranch(std::string top, std::optional<std::string> branch)
    : top_(std::move(top)), branch_(std::move(branch)), outer_(std::exchange(assumed_branch, this)) {}

AssumedBranch::~AssumedBranch() { assumed_branch = outer_; }

std::string git_current_branch(const std::string& folder) {
  if (const AssumedBranch* assumed = assumed_branch;
      assumed != nullptr && assumed->branch_ && is_folder(folder) && git_top_level(folder) == assumed->top_)
    return *assumed->branch_;
  const std::string own = own_folder(folder);
  const std::string branch = own.empty() ? "" : pointer_in(own + "/HEAD", "ref: refs/heads/");
  // A repository that keeps its references in a reftable has this in the place of the name.
  return branch == ".invalid" ? "" : branch;
}

std::string git_default_branch(const std::string& folder, const std::string& remote) {
  const std::string shared = git_shared_folder(folder);
  const std::string references = "refs/remotes/" + remote + "/";
  return shared.empty() ? "" : pointer_in(join_path(shared, references + "HEAD"), "ref: " + references);
}

}  // namespace interlock::rules::shell
