// interlock-init: PID 1 of every sandbox. usage: interlock-init SCRATCH_MB, with the daemon on descriptor 0.
#include <unistd.h>

#include "sandbox/channel/protocol.h"
#include "sandbox/guest/init.h"

int main(int argc, char** argv) {
  if (argc != 2 || ::getpid() != 1) return 2;
  interlock::sandbox::guest::run_init(interlock::sandbox::number_in(argv[1]));
}
