#include "sandbox/guard/repository.h"

#include <fcntl.h>

#include "base/text/git_config.h"
#include "base/text/git_index.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxLineBytes = 8192;
constexpr size_t kMaxListBytes = 256 << 20;
constexpr size_t kMaxWorktrees = 1000;
constexpr size_t kIdDigits = 40;

std::string line_in(const Tree& tree, const std::string& path) {
  return std::string(trim(read_regular(tree, path, kMaxLineBytes).value_or("")));
}

// Where a `.git` file leads; empty if it is none.
std::string pointer_in(const Tree& tree, const std::string& path) {
  const std::string line = line_in(tree, path);
  return line.starts_with("gitdir: ") ? tree.resolve(join_path(parent_path(path), line.substr(8))) : "";
}

std::optional<Repository> repository_at(const Tree& tree, const std::string& top) {
  const std::string marker = join_path(top, ".git");
  const std::string own = tree.has_folder(marker) ? marker : pointer_in(tree, marker);
  if (own.empty()) return {};
  const bool is_linked = file_name(parent_path(own)) == "worktrees" && tree.has(own + "/commondir");
  return Repository{top, own, is_linked ? parent_path(parent_path(own)) : own};
}

std::string setting_in(const Tree& tree, const std::string& git_folder, std::string_view name) {
  std::string value;
  for (const GitSetting& one : parse_git_config(read_regular(tree, git_folder + "/config", 1 << 20).value_or(""))) {
    if (one.name() == name) value = one.value;
  }
  return value;
}

// The `.git` file that a linked worktree's git folder names, if that names it in turn.
std::string worktree_of(const Tree& tree, const std::string& own) {
  const std::string marker = tree.resolve(join_path(own, line_in(tree, own + "/gitdir")));
  return file_name(marker) == ".git" && pointer_in(tree, marker) == own ? marker : "";
}

}  // namespace

std::optional<std::string> read_regular(const Tree& tree, const std::string& path, size_t limit) {
  // Not blocking, since a command may have put a pipe there.
  const Fd file = tree.open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || std::cmp_greater(status.st_size, limit))
    return {};
  Result<std::string> text = read_all(file.get(), limit, path);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

std::string signature_of(const Tree& tree, const std::string& path) {
  struct stat status{};
  if (!tree.look(path, status)) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::optional<Repository> repository_of(const Tree& tree, const std::string& path) {
  for (std::string folder = folder_of(path);; folder = folder_of(folder)) {
    if (auto found = repository_at(tree, folder.empty() ? tree.root() : tree.full(folder))) return found;
    if (folder.empty()) return {};
  }
}

std::optional<std::string> outside_git_folder(const Tree& tree) {
  const std::optional<Repository> found = repository_at(tree, tree.root());
  if (!found || is_within(found->own, tree.root()) ||
      (found->own == found->common && is_within(tree.root(), found->common)))
    return {};
  if (found->own != found->common)
    return worktree_of(tree, found->own) == tree.full(".git") ? std::optional(found->common) : std::nullopt;
  const std::string top = setting_in(tree, found->own, "core.worktree");
  return !top.empty() && tree.resolve(join_path(found->own, top)) == tree.root() ? std::optional(found->own)
                                                                                 : std::nullopt;
}

Strings live_worktrees(const Tree& tree, const std::string& common) {
  Strings markers;
  for (const std::string& name : list_folder(tree.on_disk(common + "/worktrees"), kMaxWorktrees)) {
    std::string marker = worktree_of(tree, fmt::format("{}/worktrees/{}", common, name));
    if (!marker.empty()) markers.push_back(std::move(marker));
  }
  return markers;
}

Strings heads_of(const Tree& tree, const Repository& repository) {
  std::string head = line_in(tree, repository.own + "/HEAD");
  if (head.starts_with("ref: refs/")) {
    const std::string name = head.substr(5);
    head = line_in(tree, join_path(repository.common, name));
    const std::string packed =
        head.empty() ? read_regular(tree, repository.common + "/packed-refs", kMaxListBytes).value_or("") : "";
    if (const size_t at = packed.find(' ' + name + '\n'); at != packed.npos && at >= kIdDigits)
      head = packed.substr(at - kIdDigits, kIdDigits);
  }
  return commit_ids_in(head + '\n' + line_in(tree, repository.own + "/MERGE_HEAD"));
}

Strings commit_ids_in(std::string_view references) {
  Strings ids;
  for (const std::string_view line : split(references, '\n')) {
    if (std::min(line.find_first_not_of("0123456789abcdef"), line.size()) == kIdDigits)
      ids.emplace_back(line.substr(0, kIdDigits));
  }
  return ids;
}

std::vector<Placeholder> parse_index(std::string_view bytes, size_t id_bytes) {
  std::vector<Placeholder> entries;
  for (GitIndex::Entry& entry : parse_git_index(bytes, id_bytes).entries)
    entries.push_back({std::move(entry.path), entry.mode, entry.size, entry.time});
  return entries;
}

std::vector<Placeholder> Indexes::tracked_within(const Tree& tree, const Repository& repository,
                                                 const std::string& path) {
  const std::string index = repository.own + "/index";
  auto& [signature, entries] = known_[index];
  if (const std::string now = signature_of(tree, index); std::exchange(signature, now) != now) {
    const size_t id_bytes = setting_in(tree, repository.common, "extensions.objectformat") == "sha256" ? 32 : 20;
    entries = parse_index(read_regular(tree, index, kMaxListBytes).value_or(""), id_bytes);
    std::ranges::stable_sort(entries, {}, &Placeholder::path);
  }
  const std::string name = beneath(repository.top, tree.full(path));
  std::vector<Placeholder> found;
  auto entry = std::ranges::lower_bound(entries, name, {}, &Placeholder::path);
  for (; entry != entries.end() && entry->path.starts_with(name); ++entry) {
    if (!is_within(entry->path, name)) continue;
    Placeholder one = *entry;
    one.path.erase(0, name.size() + 1);
    // A conflict has several entries for one name, and nothing can lie beneath a file.
    if (found.empty() || (found.back().path != one.path && !is_within(one.path, found.back().path)))
      found.push_back(std::move(one));
  }
  return found;
}

}  // namespace interlock::sandbox
