#include "sandbox/workspace/guard.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/crypto/crypto.h"
#include "sandbox/workspace/git_config.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxConfigBytes = 1 << 20;
constexpr std::string_view kHeld = ".held-by-interlock";

enum class Role {
  none,
  git_folder,  // a repository's own folder, or a file that names it
  inner_folder,
  hook,
  config,
  common_pointer,  // names the folder in which git finds its hooks and configuration
};

// What an absolute path is to git. A bare NAME.git, and a submodule's or worktree's folder, have the layout of .git.
Role role_in_git(const std::string& whole) {
  const std::string_view name = file_name(whole);
  if (name == ".git") return Role::git_folder;
  const size_t git = whole.rfind(".git/");
  if (git == whole.npos || contains(name, kHeld)) return Role::none;
  const std::string inside = whole.substr(git + 4);
  const bool nested = inside.starts_with("/modules/") || inside.starts_with("/worktrees/");
  const auto is_at_top = [&](std::string_view tail) { return nested ? inside.ends_with(tail) : inside == tail; };
  if (is_at_top(fmt::format("/hooks/{}", name))) return name.ends_with(".sample") ? Role::none : Role::hook;
  if (is_at_top("/config") || is_at_top("/config.worktree")) return Role::config;
  if (is_at_top("/commondir")) return Role::common_pointer;
  return nested || is_at_top("/hooks") || inside == "/modules" || inside == "/worktrees" ? Role::inner_folder
                                                                                         : Role::none;
}

// git's own pointers lead into the two folders that are guarded as .git is.
bool is_usual_pointer(const Tree& tree, const std::string& path, std::string_view text) {
  if (!text.starts_with("gitdir: ")) return false;
  const std::string target = tree.resolve(join_path(parent_path(path), trim(text.substr(8))));
  return contains(target, "/.git/modules/") || contains(target, "/.git/worktrees/");
}

std::string entry_of(const GitSetting& setting) { return setting.name() + "=" + setting.value; }

}  // namespace

void Guard::accept(const std::string& path) {
  const std::string full = tree_.full(path);
  const Role role = role_in_git(full);
  if (role == Role::none || role == Role::inner_folder || tree_.has_folder(path)) return;
  owners_.insert(signatures_[path] = signature_of(path));
  if (role == Role::hook && tree_.resolve(full) != full) hooks_elsewhere_.insert(tree_.resolve(full));
  if (role != Role::config) return;
  std::set<std::string>& accepted = accepted_[path] = {};
  for (const GitSetting& setting : settings_that_run_programs(read(path).value_or(""))) {
    accepted.insert(entry_of(setting));
    if (setting.name() != "core.hookspath") continue;
    hooks_elsewhere_.insert(tree_.resolve(join_path(parent_path(parent_path(full)), setting.value)));
  }
}

std::string Guard::signature_of(const std::string& path) const {
  struct stat status{};
  if (!tree_.look(path, status)) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

Strings Guard::changed() {
  Strings paths;
  for (auto file = signatures_.begin(); file != signatures_.end();) {
    const std::string signature = signature_of(file->first);
    if (!signature.empty() && signature != file->second) paths.push_back(file->first);
    file = signature.empty() ? signatures_.erase(file) : std::next(file);
  }
  return paths;
}

std::optional<Planted> Guard::inspect(const std::string& path, const PathPolicy& policy, bool announced) {
  const auto known = signatures_.find(path);
  const Role role = role_in_git(tree_.full(path));
  const std::string signature = role == Role::none ? "" : signature_of(path);
  if (known != signatures_.end() && known->second == signature) return {};
  if (!signature.empty() && owners_.contains(signature)) {  // its repository was moved
    accept(path);
    return {};
  }
  std::optional<Planted> found = judge(path, policy, announced);
  // As it was before the look, so that a change in the meantime is looked at too.
  if (!signature.empty() && role != Role::inner_folder && !tree_.has_folder(path)) signatures_[path] = signature;
  return found;
}

std::optional<Planted> Guard::judge(const std::string& path, const PathPolicy& policy, bool announced) {
  const std::string full = tree_.full(path);
  const Role role = role_in_git(full);
  // These are the project's own source files, so they are left as they are.
  if (role == Role::none &&
      std::ranges::any_of(hooks_elsewhere_, [&](const auto& hooks) { return is_within(full, hooks); })) {
    return Planted{path, "a file that git runs as a hook", false};
  }
  struct stat status{};
  if ((role == Role::none && !policy.runs_later && !policy.read_only) || !tree_.look(path, status) ||
      S_ISDIR(status.st_mode)) {
    return {};
  }
  if (role == Role::none && contains(file_name(path), kHeld)) return {};
  const auto disarm = [&](std::string what) { return Planted{path, std::move(what), !announced && quarantine(path)}; };
  if (policy.read_only) return disarm("a file that the policy keeps read-only");
  // git may be about to fill it.
  if (role != Role::none && S_ISREG(status.st_mode) && status.st_size == 0) return {};
  if (role != Role::none && S_ISLNK(status.st_mode)) return disarm("a link that git would follow");
  switch (role) {
    case Role::hook: return disarm("a git hook");
    case Role::config: return inspect_config(path, announced);
    case Role::git_folder:
      if (is_usual_pointer(tree_, full, read(path).value_or(""))) return {};
      return disarm("a pointer to another git folder");
    case Role::common_pointer:
      if (contains(path, ".git/worktrees/") && trim(read(path).value_or("")) == "../..") return {};
      return disarm("a pointer to another git folder");
    default: break;
  }
  if (contains("/" + path, "/.git/") || !policy.runs_later) return {};
  return Planted{path, "a file that runs later, outside the sandbox", false};
}

std::optional<Planted> Guard::inspect_config(const std::string& path, bool announced) {
  const std::optional<std::string> text = read(path);
  if (!text) return Planted{path, "a git configuration that cannot be read", quarantine(path)};
  std::vector<GitSetting> added = settings_that_run_programs(*text);
  std::erase_if(added, [&](const GitSetting& setting) { return accepted_[path].contains(entry_of(setting)); });
  if (added.empty()) return {};
  Strings names;
  for (const GitSetting& setting : added) {
    if (names.size() < 10) add_once(names, setting.name());
  }
  if (announced) accept(path);
  const bool disarmed = !announced && (rewrite(path, comment_out(*text, added)) || quarantine(path));
  return Planted{path, "git settings that run a program: " + join(names, ", "), disarmed};
}

std::optional<std::string> Guard::read(const std::string& path) const {
  // Not blocking, since a command may have put a pipe there.
  const Fd file = tree_.open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  // A second name would let it be changed where nobody looks.
  if (status.st_nlink > 1) return {};
  Result<std::string> text = read_all(file.get(), kMaxConfigBytes, path);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

bool Guard::rewrite(const std::string& path, std::string_view content) const {
  const Fd file = tree_.open(path, O_WRONLY | O_TRUNC | O_NONBLOCK | O_NOCTTY);
  return file && write_all(file.get(), content);
}

bool Guard::quarantine(const std::string& path) const {
  const Fd folder = tree_.open(parent_path(tree_.full(path)), O_PATH | O_DIRECTORY);
  const std::string name(file_name(path));
  // A command could have taken the plain name, to make this fail.
  for (const std::string& suffix : {std::string(kHeld), fmt::format("{}-{}", kHeld, random_id(6))}) {
    const std::string held = name.substr(0, 200) + suffix;
    if (folder && ::renameat2(folder.get(), name.c_str(), folder.get(), held.c_str(), RENAME_NOREPLACE) == 0)
      return true;
  }
  return false;
}

}  // namespace interlock::sandbox
