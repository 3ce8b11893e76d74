// What a repository's own files say. Git itself is never run on the host over a sandbox's files.
#pragma once

#include <map>

#include "sandbox/tree/tree.h"

namespace interlock::sandbox {

// All three are absolute.
struct Repository {
  std::string top;
  std::string own;     // its git folder, with HEAD and the index
  std::string common;  // with the objects and references; another only for a linked worktree
};

// A regular file of at most `limit` bytes, through no link.
std::optional<std::string> read_regular(const Tree& tree, const std::string& path, size_t limit);
// Differs after any change of the file. Empty if nothing is there.
std::string signature_of(const Tree& tree, const std::string& path);

// The innermost in the tree that holds `path`.
std::optional<Repository> repository_of(const Tree& tree, const std::string& path);
// The git folder that the top of `tree` has elsewhere, as a linked worktree or a submodule. A command can write the
// pointer to it, so it counts only if it points back.
std::optional<std::string> outside_git_folder(const Tree& tree);
// The `.git` file of each linked worktree that is alive.
Strings live_worktrees(const Tree& tree, const std::string& common);
// The commits of HEAD and of a merge in progress.
Strings heads_of(const Tree& tree, const Repository& repository);
// The commit ids with which the lines of a file of references start. Pure.
Strings commit_ids_in(std::string_view references);

// The entries of an index, in its order, as gitformat-index(5) describes it. It stops at any damage. Pure.
std::vector<Placeholder> parse_index(std::string_view bytes, size_t id_bytes);

// Indexes as they were last read.
class Indexes {
 public:
  // The files that git tracks at or beneath `path`, named from there.
  std::vector<Placeholder> tracked_within(const Tree& tree, const Repository& repository, const std::string& path);

 private:
  std::map<std::string, std::pair<std::string, std::vector<Placeholder>>> known_;  // with their signatures
};

}  // namespace interlock::sandbox
