#include "sandbox/guard/git_guard.h"

#include "base/crypto/crypto.h"
#include "sandbox/guard/git_config.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxConfigBytes = 1 << 20;
constexpr size_t kMaxReferenceBytes = 32 << 20;

// From githooks(5).
constexpr std::string_view kHookNames =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit "
    "pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update "
    "reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman "
    "p4-changelist "
    "p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change";

enum class Role {
  none,
  git_folder,  // a repository's own folder, or a file that names it
  inner_folder,
  hook,
  config,
  common_pointer,  // names the folder in which git finds its hooks and configuration
};

// The part of an absolute path that lies in a git folder, from its slash. A bare NAME.git has the layout of .git.
std::string_view inside_git(std::string_view whole) {
  const size_t git = whole.rfind(".git/");
  return git == whole.npos ? "" : whole.substr(git + 4);
}

// A submodule's or a worktree's folder has that layout too, under a name that may be any, such as "hooks".
Role role_in_git(const std::string& whole) {
  const std::string_view name = file_name(whole);
  if (name == ".git") return Role::git_folder;
  const std::string_view inside = inside_git(whole);
  if (inside.empty() || contains(name, kHeld)) return Role::none;
  const bool nested = inside.starts_with("/modules/") || inside.starts_with("/worktrees/");
  const auto is_at_top = [&](std::string_view tail) { return nested ? inside.ends_with(tail) : inside == tail; };
  if (is_at_top(fmt::format("/hooks/{}", name)) && (!nested || is_one_of(name, kHookNames)))
    return name.ends_with(".sample") ? Role::none : Role::hook;
  if (is_at_top("/config") || is_at_top("/config.worktree")) return Role::config;
  if (is_at_top("/commondir")) return Role::common_pointer;
  return nested || is_at_top("/hooks") || inside == "/modules" || inside == "/worktrees" ? Role::inner_folder
                                                                                         : Role::none;
}

std::string entry_of(const GitSetting& setting) { return setting.name() + "=" + setting.value; }

std::set<std::string> remotes_in(const Version& config) {
  std::set<std::string> addresses;
  if (!config.content || config.content->size() > kMaxConfigBytes) return addresses;
  for (GitSetting& setting : parse_git_config(*config.content)) {
    if (setting.section == "remote" && is_one_of(setting.key, "url pushurl"))
      addresses.insert(std::move(setting.value));
  }
  return addresses;
}

// Equal for the same file after a move or a change of mode that lets nothing more run, and for a copy of a hook.
std::string identity_of(const std::string& path, Role role, const Version& version) {
  if (!version.content) return version.signature;
  const bool is_script = role == Role::hook && !version.is_link();
  return fmt::format("{} {} {} {}", file_name(path), is_script ? 0 : version.status.st_ino,
                     is_script && (version.status.st_mode & S_IXUSR) != 0, to_hex(sha256({*version.content})));
}

}  // namespace

bool would_arm_git(const std::string& whole, const std::optional<std::string>& content, const Strings& accepted) {
  const Role role = role_in_git(whole);
  if (role == Role::none || !content) return role != Role::none;
  if (role == Role::inner_folder || content->empty()) return false;
  if (role == Role::common_pointer) return trim(*content) != "../..";
  if (role != Role::config) return true;
  std::set<std::string> known;
  for (const std::string& config : accepted) {
    for (const GitSetting& setting : settings_that_run_programs(config)) known.insert(entry_of(setting));
  }
  return !std::ranges::all_of(settings_that_run_programs(*content),
                              [&](const GitSetting& setting) { return known.contains(entry_of(setting)); });
}

std::string GitGuard::as_git_sees(const std::string& path) const {
  if (is_git_folder_) return "/.git/" + path;
  for (const std::string& folder : bare_folders_) {
    if (folder.empty() || path.starts_with(folder + '/'))
      return "/.git/" + path.substr(folder.empty() ? 0 : folder.size() + 1);
  }
  return tree_.full(path);
}

// git's own pointers lead into the two folders that are guarded as .git is.
bool GitGuard::is_usual_pointer(const std::string& path, std::string_view text) const {
  if (!text.starts_with("gitdir: ")) return false;
  const std::string target = tree_.resolve(join_path(parent_path(tree_.full(path)), text.substr(8)));
  for (std::string inner = parent_path(target); inner != "/"; inner = parent_path(inner)) {
    const std::string folder = parent_path(inner);
    if (is_one_of(file_name(inner), "modules worktrees") && (folder.ends_with(".git") || history_.knows(folder)))
      return true;
  }
  return false;
}

void GitGuard::note_references(const std::string& path, bool by_sandbox) {
  const std::string whole = as_git_sees(path);
  const std::string_view inside = inside_git(whole);
  if (inside.ends_with(".lock") || contains(inside, "/logs/refs/")) return;
  if (contains(inside, "/refs/") || inside.ends_with("/packed-refs") ||
      (inside.ends_with("/HEAD") && !inside.ends_with("/logs/HEAD"))) {
    const Strings commits = commit_ids_in(read_regular(tree_, path, kMaxReferenceBytes).value_or(""));
    history_.note_references(commits, by_sandbox || !is_owners_(path));
  }
}

void GitGuard::accept(const std::string& path) {
  if (file_name(path) == "HEAD" && inside_git(as_git_sees(path)).empty()) {
    const std::string beside = path.substr(0, path.size() - 4);
    // Its other files may have been found before this one.
    if (tree_.has_folder(beside + "objects") && tree_.has_folder(beside + "refs") &&
        bare_folders_.insert(folder_of(path)).second) {
      for (const char* name : {"config", "config.worktree", "packed-refs"}) accept(beside + name);
    }
  }
  note_references(path, false);
  const Role role = role_in_git(as_git_sees(path));
  std::optional<Version> version =
      role == Role::none || role == Role::inner_folder ? std::nullopt : Version::of(tree_, path);
  if (!version || !is_owners_(path)) return;
  if (file_name(path) == "config") {
    Strings urls;
    for (const GitSetting& setting : parse_git_config(version->content.value_or(""))) {
      if (setting.section == "remote" && setting.key == "url") urls.push_back(setting.value);
    }
    history_.note_remotes(parent_path(tree_.full(path)), urls);
  }
  remember(path, std::move(*version));
}

void GitGuard::note_added_remotes(const Version* original, const Version& version) {
  std::ranges::set_difference(remotes_in(version),
                              original != nullptr ? remotes_in(*original) : std::set<std::string>(),
                              std::back_inserter(added_remotes_));
}

void GitGuard::remember(const std::string& path, Version version) {
  const std::string full = tree_.full(path);
  const Role role = role_in_git(as_git_sees(path));
  owners_.insert(identity_of(path, role, version));
  if (role == Role::hook && tree_.resolve(full) != full) hooks_elsewhere_.insert(tree_.resolve(full));
  if (role == Role::config) {
    configurations_.insert(path);
    std::set<std::string>& accepted = accepted_[path] = {};
    for (const GitSetting& setting : settings_that_run_programs(version.content.value_or(""))) {
      accepted.insert(entry_of(setting));
      if (setting.name() != "core.hookspath") continue;
      hooks_elsewhere_.insert(tree_.resolve(join_path(parent_path(parent_path(full)), setting.value)));
    }
  }
  originals_.keep(path, std::move(version));
}

Strings GitGuard::git_folders() const {
  Strings folders;
  for (const std::string& path : configurations_) {
    if (file_name(path) == "config" && tree_.has(path)) folders.push_back(parent_path(tree_.full(path)));
  }
  return folders;
}

std::optional<Planted> GitGuard::inspect(const std::string& path, const PathPolicy& policy, bool announced) {
  note_references(path, true);
  const std::string whole = as_git_sees(path);
  const Role role = role_in_git(whole);
  if (role == Role::none) return inspect_other(path, policy, announced);
  struct stat status{};
  if (role == Role::inner_folder && (!tree_.look(path, status) || !S_ISLNK(status.st_mode))) return {};
  const std::optional<Version> version = Version::of(tree_, path);
  // git may be about to fill an empty one.
  if (!version || version->is_empty()) return {};
  const Version* original = originals_.find(path);
  if (original != nullptr && original->signature == version->signature) return {};
  if (role == Role::config) note_added_remotes(original, *version);
  // A second name would let it be changed where nobody looks.
  if (version->status.st_nlink == 1 && owners_.contains(identity_of(path, role, *version)))
    return remember(path, *version), std::nullopt;
  const auto disarm = [&](std::string what) {
    if (announced) remember(path, *version);
    return Planted{path, std::move(what), !announced && originals_.take_back(path)};
  };
  if (policy.read_only) return disarm("a file that the policy keeps read-only");
  if (version->is_link()) return disarm("a link that git would follow");
  if (role == Role::config) return inspect_config(path, *version, announced);
  // In a submodule's folder, a branch may have a hook's name.
  if (role == Role::hook && contains(inside_git(whole), "/refs/") && (version->status.st_mode & 0111) == 0) return {};
  if (role == Role::hook) return disarm("a git hook");
  const std::string text(trim(version->content.value_or("")));
  const bool is_usual = role == Role::git_folder ? is_usual_pointer(path, text)
                                                 : contains(inside_git(whole), "/worktrees/") && text == "../..";
  if (!is_usual || version->status.st_nlink > 1) return disarm("a pointer to another git folder");
  originals_.keep(path, *version);
  return {};
}

std::optional<Planted> GitGuard::inspect_other(const std::string& path, const PathPolicy& policy, bool announced) {
  const std::string full = tree_.full(path);
  const bool is_hook = std::ranges::any_of(hooks_elsewhere_, [&](const auto& hooks) { return is_within(full, hooks); });
  struct stat status{};
  if ((!is_hook && !policy.runs_later && !policy.read_only) || contains(file_name(path), kHeld) ||
      !tree_.look(path, status) || S_ISDIR(status.st_mode))
    return {};
  if (policy.read_only)
    return Planted{path, "a file that the policy keeps read-only", !announced && originals_.take_back(path)};
  // These are the project's own source files, so they are left as they are.
  if (is_hook) return Planted{path, "a file that git runs as a hook", false};
  if (is_git_folder_ || contains("/" + path, "/.git/")) return {};
  return Planted{path, "a file that runs later, outside the sandbox", false};
}

std::optional<Planted> GitGuard::inspect_config(const std::string& path, const Version& version, bool announced) {
  if (!version.content || version.content->size() > kMaxConfigBytes || version.status.st_nlink > 1)
    return Planted{path, "a git configuration that cannot be read, or has a second name", originals_.take_back(path)};
  std::vector<GitSetting> added = settings_that_run_programs(*version.content);
  std::erase_if(added, [&](const GitSetting& setting) { return accepted_[path].contains(entry_of(setting)); });
  if (added.empty() || announced) remember(path, version);
  if (added.empty()) return {};
  Strings names;
  for (const GitSetting& setting : added) {
    if (names.size() < 10) add_once(names, setting.name());
  }
  Planted planted{path, "git settings that run a program: " + join(names, ", "), false};
  if (announced) return planted;
  Version safe = version;
  safe.content = comment_out(*version.content, added);
  const bool is_rewritten = originals_.replace(path, safe);
  if (is_rewritten) remember(path, std::move(safe));
  planted.disarmed = is_rewritten || originals_.take_back(path);
  return planted;
}

}  // namespace interlock::sandbox
