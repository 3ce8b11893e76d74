// What an undo would do. It changes nothing, and looks at the disk with the rights that the thread has.
#pragma once

#include "sandbox/shadow/history.h"

namespace interlock::sandbox::undo {

// A file is written under this name beside its own, and then renamed. Only a crash leaves one.
constexpr std::string_view kDraftName = ".interlock-undo";

struct Wanted {
  int64_t from = 0;  // the changes of this record and later ones
  Strings paths;     // absolute; if there are any, only what is at or beneath them
  // Whether the policy says that no command may leave a file there for the host to act on.
  std::function<bool(const std::string& path)> is_protected;

  bool includes(const std::string& path) const {
    return paths.empty() || std::ranges::any_of(paths, [&](const std::string& one) { return is_within(path, one); });
  }
};

struct Action {
  shadow::FileState now;
  shadow::FileState target;

  // "restore", "remove", "revert" or "mode".
  std::string_view word() const;
};

struct Plan {
  std::map<std::string, Action> actions;
  std::map<std::string, std::string> conflicts;  // what is not taken back, or not all the way, and why
  std::set<std::string> left_out;

  void refuse(const std::string& path, std::string why) {
    conflicts[path] = std::move(why);
    actions.erase(path);
  }
  // Whether it is a folder that comes or goes with something in it, and so goes without saying.
  bool is_implied(const std::string& path) const;
};

constexpr std::string_view kChangedSince = "someone else has changed it since";
constexpr std::string_view kNoCopy = "no copy of it could be kept";

// It fails if one of the wanted paths has no change.
Result<Plan> make_plan(const shadow::History& history, const shadow::Roots& roots, const SecretKey& key,
                       const Wanted& wanted);

}  // namespace interlock::sandbox::undo
