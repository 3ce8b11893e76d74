// Ending all of a server's processes, also when the proxy is killed and can do nothing.
#pragma once

#include "base/os/process.h"

namespace interlock::mcp {

// npx, sh and their kin leave the work to processes of their own. Those are the ones in the server's session, and those
// that have left it and still have its input or output. One that has done neither, such as a browser that was opened
// for a login, is the user's.
struct ServerProcesses {
  pid_t session = 0;
  Strings pipes;  // as /proc names them

  static std::string name_of_pipe(const Fd& end);
  // Returns whether there were any. 0 is no signal.
  bool signal(int number) const;
  void kill() const;
};

// A process that waits for the proxy to die, and then ends the server. Dropping this ends only that process.
class Reaper {
 public:
  static constexpr std::string_view kOption = "--keep";

  // Start it before the server, so that there is no moment without one.
  static Result<Reaper> start(const Strings& pipes);
  Result<void> tell_session(pid_t session) const;

  // What that process does.
  static void serve(Strings pipes);

 private:
  Reaper(Fd lifeline, Child child) : lifeline_(std::move(lifeline)), child_(std::move(child)) {}

  Fd lifeline_;
  Child child_;
};

}  // namespace interlock::mcp
