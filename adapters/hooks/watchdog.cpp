#include "adapters/hooks/watchdog.h"

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "base/os/files.h"

namespace interlock::hooks {
namespace {

std::atomic<const char*> overdue_reason = "the hook ran out of time";
// A stack overflow leaves no room for the handler.
std::array<char, 64 << 10> handler_stack;

void exit_blocking(int number) {
  const char* reason = number == SIGALRM ? overdue_reason.load() : "the hook was ended by a signal; repeat the call";
  for (const char* part : {"interlock: ", reason, "\n"}) {
    if (::write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  ::_exit(kBlock);
}

}  // namespace

void block_on_signals() {
  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = exit_blocking;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGTERM, SIGINT, SIGHUP,
                           SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ}) {
    ::sigaction(number, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  // A mask is inherited from the host.
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

void block_after(Millis time, const char* reason) {
  overdue_reason = reason;
  time = std::max<Millis>(time, 1);  // zero would turn the timer off
  const itimerval timer{.it_value = {time / kSecond, time % kSecond * 1000}};
  ::setitimer(ITIMER_REAL, &timer, nullptr);
}

int block(std::string_view reason) {
  // The exit code blocks even if nobody reads this.
  (void)write_all(STDERR_FILENO, "interlock: " + printable(reason) + "\n");
  return kBlock;
}

}  // namespace interlock::hooks
