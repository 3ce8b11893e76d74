#include "sandbox/git/account.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

#include "net/unix/unix_socket.h"

namespace interlock::sandbox::git {
namespace {

constexpr size_t kMaxOutputBytes = 1 << 20;
// The daemon's own PATH may hold a folder of a workspace, where a sandbox could put a program.
constexpr const char* kProgramFolders = "/usr/local/bin:/usr/bin:/bin:/snap/bin:/home/linuxbrew/.linuxbrew/bin";
constexpr int kMaxPrograms = 256;  // at once, for all sandboxes

std::string agent_socket(const std::string& runtime_folder) {
  for (const char* name : {"ssh-agent.socket", "openssh_agent", "gcr/ssh", "keyring/ssh", "gnupg/S.gpg-agent.ssh"}) {
    if (std::string path = runtime_folder + "/" + name; exists(path)) return path;
  }
  return "";
}

Result<Account::Output> run_to_end(Launch launch, std::string_view input, Millis limit) {
  const Fd given(::memfd_create("input", MFD_CLOEXEC));
  TRY(write_all(given.get(), input));
  ::lseek(given.get(), 0, SEEK_SET);
  TRY_SET(auto out, net::socket_pair());
  TRY_SET(auto errors, net::socket_pair());
  launch.descriptors = {given.get(), out.second.get(), errors.second.get()};
  TRY_SET(Child child, Child::start(launch));
  out.second = Fd();
  errors.second = Fd();

  Account::Output output;
  std::array<pollfd, 2> open = {{{out.first.get(), POLLIN, 0}, {errors.first.get(), POLLIN, 0}}};
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(limit);
  // A program may leave an agent behind that keeps its output open, so its own end is what counts.
  for (bool has_ended = false; output.out.size() + output.errors.size() < kMaxOutputBytes;) {
    if (std::chrono::steady_clock::now() > until) {
      if (has_ended) break;  // what it left behind is still talking
      ::killpg(child.pid(), SIGKILL);
      return unavailable("it gave no answer in {} s", limit / kSecond);
    }
    if (::poll(open.data(), open.size(), has_ended ? 0 : open[0].fd < 0 ? 1 : 20) <= 0) {
      if (has_ended) break;
      has_ended = child.has_ended();
      continue;
    }
    for (pollfd& stream : open) {
      if (stream.revents == 0) continue;
      std::array<char, 16 << 10> buffer;
      const ssize_t size = ::read(stream.fd, buffer.data(), buffer.size());
      if (size <= 0) stream.fd = -1;
      if (size > 0)
        (&stream == open.data() ? output.out : output.errors).append(buffer.data(), static_cast<size_t>(size));
    }
  }
  child.signal(SIGKILL);
  output.code = child.wait();
  return output;
}

}  // namespace

std::string Account::variable(const char* name) const {
  return user.uid == ::geteuid() ? environment_variable(name) : "";
}

std::string Account::config_folder() const {
  const std::string folder = variable("XDG_CONFIG_HOME");
  return folder.starts_with('/') ? folder : user.home + "/.config";
}

Result<Launch> Account::launch(Strings argv, const Strings& variables) const {
  const auto locate = [](std::string& name) -> Result<void> {
    const std::string path = find_among(kProgramFolders, name);
    if (path.empty()) return unavailable("{} is not installed on the host, in any of {}", name, kProgramFolders);
    name = path;
    return {};
  };
  TRY(locate(argv[0]));
  if (user.uid != ::geteuid()) {
    Strings groups = {std::to_string(user.gid)};
    for (const gid_t group : user.groups) add_once(groups, std::to_string(group));
    argv.insert(argv.begin(), {"setpriv", fmt::format("--reuid={}", user.uid), fmt::format("--regid={}", user.gid),
                               "--groups=" + join(groups, ","), "--inh-caps=-all", "--"});
    TRY(locate(argv[0]));
  }
  Launch launch{std::move(argv), variables, {}, "/"};
  const auto set = [&](const char* name, const std::string& value) {
    if (!value.empty()) launch.environment.push_back(fmt::format("{}={}", name, value));
  };
  const auto set_or = [&](const char* name, const std::string& usual) {
    set(name, variable(name).empty() ? usual : variable(name));
  };
  const std::string runtime_folder = fmt::format("/run/user/{}", user.uid);
  set("PATH", kProgramFolders);
  set("HOME", user.home);
  set("USER", user.name);
  set("LC_ALL", "C.UTF-8");
  set_or("XDG_RUNTIME_DIR", is_folder(runtime_folder) ? runtime_folder : "");
  set_or("SSH_AUTH_SOCK", agent_socket(runtime_folder));
  for (const char* name :
       {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "GH_CONFIG_DIR"})
    set_or(name, "");
  return launch;
}

Result<Account::Output> Account::run(Strings argv, std::string_view input, Millis limit,
                                     const Strings& variables) const {
  static std::atomic<int> running = 0;
  const std::string name = argv[0];
  TRY_SET(Launch prepared, launch(std::move(argv), variables));
  if (running >= kMaxPrograms) return unavailable("too many of git's programs are running on the host; try again");
  ++running;
  Result<Output> output = run_to_end(std::move(prepared), input, limit);
  --running;
  if (!output) return unavailable("{} on the host failed: {}", name, output.error().message);
  return output;
}

}  // namespace interlock::sandbox::git
