#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "base/time/time.h"

namespace interlock::sandbox {

// Some of a sandbox's commands. If it is empty, then all that are running.
using Commands = std::set<uint32_t>;

// Which command has opened a file, when several are running. It goes by the last part of the name that a process gave,
// so it is only ever used to choose among the commands for what is known by other means to have happened. Pure.
class Openers {
 public:
  // A report of an open comes well within this time.
  static constexpr Millis kReadLasts = 500;

  void forked(pid_t parent, pid_t child);
  // The command that a process belongs to; 0 if that is not known.
  uint32_t command_of_process(pid_t process) const { return command_of(root_of(process)); }
  // From now on this process, and what it starts, is a command of its own.
  void split_off(pid_t process, uint32_t command) { commands_[roots_[process] = process] = command; }
  void exited(pid_t process) { roots_.erase(process); }
  void started(pid_t process, uint32_t command) { commands_[process] = command; }
  // The processes that were there before any fork was told are this one's.
  void set_eldest(uint32_t command) { eldest_ = command; }
  void opening(pid_t process, std::string_view name, bool for_writing, Millis now);
  // The one command that is running has written it.
  void written_by(uint32_t command, std::string_view name) {
    add_writer(std::string(name), -static_cast<int64_t>(command));
  }
  void renamed(std::string_view from, std::string_view to);
  void ended(uint32_t command);
  void forget_all();

  Commands writers(std::string_view name) const;
  Commands readers(std::string_view name, Millis now, const Commands& running) const;

 private:
  // The first process of a tree, whose command may not be known yet; or a command's id, negated.
  using Opener = int64_t;

  pid_t root_of(pid_t process) const { return roots_.contains(process) ? roots_.at(process) : process; }
  uint32_t command_of(Opener opener) const;
  void add_writer(const std::string& name, Opener opener);

  std::unordered_map<pid_t, pid_t> roots_;
  std::unordered_map<pid_t, uint32_t> commands_;  // by root; 0 until it is known
  uint32_t eldest_ = 0;
  std::unordered_map<std::string, std::set<Opener>> writers_;
  std::unordered_map<std::string, std::map<Opener, Millis>> readers_;
};

}  // namespace interlock::sandbox
