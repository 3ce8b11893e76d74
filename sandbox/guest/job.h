#pragma once

#include <sys/types.h>

#include <ctime>

#include "sandbox/channel/protocol.h"
#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {

// One command, from its start until its last process ends. It carries input and output between the command's pipes
// or terminal and the daemon's socket.
class Job {
 public:
  Job(const Frame& start, std::vector<std::string> environment, Descriptor socket);

  void want(Poll& poll, bool may_send) const;
  void read(const Poll& poll);
  void write(bool may_send);

  void signal(int number) const;
  void resize(int rows, int columns) const;
  void kill_all() const;
  // Its first process has ended. What is in its pipes now is the last output that is passed on.
  void finish(int status, bool leaves_processes);

  pid_t pid() const { return pid_; }
  bool finished() const { return finished_; }
  // Whether the daemon has been told all.
  bool delivered() const { return !socket_; }
  const timespec& started() const { return started_; }

  // For a confined agent: what it writes from now on has nothing of what it has taken in.
  void begin_step();

  Labels labels;  // that it has taken in
  bool has_steps = false;

 private:
  bool read_output(Descriptor& source, Message type);

  uint32_t id_;
  pid_t pid_ = -1;
  std::string cwd_;
  std::string unrunnable_;  // the last program of which bash has said that it lacks a file
  int max_processes_ = 0;
  bool terminal_ = false;
  bool finished_ = false;
  bool met_process_limit_ = false;
  timespec started_{};
  Descriptor socket_;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  Flow inward_;
  Flow outward_;
};

}  // namespace interlock::sandbox::guest
