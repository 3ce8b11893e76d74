#pragma once

#include <set>

#include "sandbox/guard/history.h"

namespace interlock::sandbox {

class Workspace;

// What all followed folders share. One file can be in several of them, and a change that one sandbox makes to it must
// not pass for the owner's in another. Paths are absolute, as in WorkspaceSpec::folder.
class Registry {
 public:
  // A sandbox that can write in a folder.
  class Writer {
   public:
    virtual const std::string& folder() const = 0;
    // Takes in what its sandbox has told so far.
    virtual void drain() = 0;
    // These take a path within its folder.
    virtual bool claims(const std::string& path) const = 0;
    virtual bool may_write_unseen(const std::string& path) const = 0;

   protected:
    ~Writer() = default;
  };

  Registry(net::Loop& loop, const std::string& home) : history(loop, home + "/commits") {}

  static bool overlap(const std::string& one, const std::string& other) {
    return is_within(one, other) || is_within(other, one);
  }

  void drain(const std::string& folder) const {
    for (Writer* writer : writers) {
      if (overlap(writer->folder(), folder)) writer->drain();
    }
  }
  bool is_claimed(const std::string& path) const { return any(&Writer::claims, path); }
  bool may_be_written_unseen(const std::string& path) const { return any(&Writer::may_write_unseen, path); }

  std::set<Writer*> writers;
  std::set<Workspace*> workspaces;
  History history;

 private:
  bool any(bool (Writer::*holds)(const std::string&) const, const std::string& path) const {
    return std::ranges::any_of(writers, [&](const Writer* writer) {
      return is_within(path, writer->folder()) && (writer->*holds)(beneath(writer->folder(), path));
    });
  }
};

}  // namespace interlock::sandbox
