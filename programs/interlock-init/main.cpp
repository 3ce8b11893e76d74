// interlock-init: PID 1 of every sandbox. usage: interlock-init SCRATCH_MB, with the daemon on descriptor 0.
// As any other process it is git's helper.
#include <unistd.h>

#include "sandbox/channel/protocol.h"
#include "sandbox/guest/git/helper.h"
#include "sandbox/guest/init.h"

int main(int argc, char** argv) {
  if (argc > 0 && ::getpid() != 1) return interlock::sandbox::guest::run_git_helper({argv, argv + argc});
  if (argc != 2) return 2;
  interlock::sandbox::guest::run_init(interlock::sandbox::number_in(argv[1]));
}
