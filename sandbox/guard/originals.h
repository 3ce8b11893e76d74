#pragma once

#include <map>
#include <set>

#include "sandbox/guard/repository.h"

namespace interlock::sandbox {

// Ends the name of a file that has been set aside.
constexpr std::string_view kHeld = ".held-by-interlock";

// How the names of the files that were set aside from `path` begin.
std::string held_name(const std::string& path);
// The absolute paths of those that were, within the last moment.
Strings just_set_aside(const Tree& tree, const std::string& path);

// A file or a symbolic link as it was at one moment.
struct Version {
  struct stat status{};
  std::string signature;
  std::optional<std::string> content;  // or where it leads; nothing if it is too large or cannot be read

  // Nothing for a folder, or if nothing is there.
  static std::optional<Version> of(const Tree& tree, const std::string& path);
  bool is_link() const { return S_ISLNK(status.st_mode); }
  bool is_empty() const { return S_ISREG(status.st_mode) && status.st_size == 0; }
};

// Whether no sandbox has begun to change this path. Ask it after reading what is to be taken for the owner's.
using IsOwners = std::function<bool(const std::string& path)>;

// The guarded files as they were when last accepted, so that a command's change can be taken back with nothing lost.
class Originals {
 public:
  explicit Originals(Tree tree) : tree_(std::move(tree)) {}

  void keep(const std::string& path, Version version);
  // With all beneath it.
  void forget(const std::string& path);
  const Version* find(const std::string& path) const;
  Strings within(const std::string& path) const { return keys_within(kept_, path); }
  // Those that are there, and not as they were.
  Strings changed() const;
  Strings missing() const;

  // Renames what is there, if anything, and puts the original back, if there is one.
  bool take_back(const std::string& path);
  // With a new file, since a command may have the present one mapped.
  bool replace(const std::string& path, const Version& version) const;

 private:
  bool set_aside(const std::string& path) const;
  bool restore(const std::string& path, const Version& version) const;

  Tree tree_;
  std::map<std::string, Version> kept_;
  size_t bytes_ = 0;
};

}  // namespace interlock::sandbox
