#include "adapters/mcp/transport/reaper.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <thread>

#include "adapters/mcp/transport/server.h"
#include "net/unix/unix_socket.h"

namespace interlock::mcp {
namespace {

constexpr Millis kExitPollInterval = 50;
// Some may have been forking meanwhile.
constexpr int kKillRounds = 3;

pid_t pid_in(std::string_view text) {
  pid_t pid = 0;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

std::string descriptor_of(pid_t pid, int number) {
  std::array<char, 64> target;
  const ssize_t size = ::readlink(fmt::format("/proc/{}/fd/{}", pid, number).c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

std::string ServerProcesses::name_of_pipe(const Fd& end) {
  struct stat status{};
  ::fstat(end.get(), &status);
  return fmt::format("pipe:[{}]", status.st_ino);
}

bool ServerProcesses::signal(int number) const {
  bool any = false;
  for (const std::string& name : list_folder("/proc", SIZE_MAX)) {
    const pid_t pid = pid_in(name);
    if (pid == 0 || pid == ::getpid()) continue;
    const bool is_one = (session != 0 && ::getsid(pid) == session) ||
                        includes(pipes, descriptor_of(pid, STDIN_FILENO)) ||
                        includes(pipes, descriptor_of(pid, STDOUT_FILENO));
    if (is_one && ::kill(pid, number) == 0) any = true;
  }
  return any;
}

void ServerProcesses::kill() const {
  for (int round = 0; round < kKillRounds && signal(SIGKILL);) ++round;
}

Result<Reaper> Reaper::start(const Strings& pipes) {
  TRY_SET(auto ends, net::socket_pair());
  // Under this name, what ends the proxy by its name leaves the reaper to do its work.
  Strings argv = {"/proc/self/exe", std::string(kOption)};
  argv.insert(argv.end(), pipes.begin(), pipes.end());
  TRY_SET(Child child, Child::start({argv, own_environment(), {ends.second.get(), -1, -1}, "/"}));
  return Reaper(std::move(ends.first), std::move(child));
}

Result<void> Reaper::tell_session(pid_t session) const { return write_all(lifeline_.get(), std::to_string(session)); }

void Reaper::serve(Strings pipes) {
  const ServerProcesses server{pid_in(read_all(STDIN_FILENO, 32, "the proxy's word").value_or("")), std::move(pipes)};
  server.signal(SIGTERM);
  for (Millis waited = 0; waited < kExitGrace; waited += kExitPollInterval) {
    if (!server.signal(0)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(kExitPollInterval));
  }
  server.kill();
}

}  // namespace interlock::mcp
