#include "net/unix/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "base/text/path.h"

namespace interlock::net {
namespace {

// Calls bind or connect. A long path is reached through a descriptor of its folder.
int use_address(int (*use)(int, const sockaddr*, socklen_t), int socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string name = path;
  Fd folder;
  if (name.size() >= sizeof(address.sun_path)) {
    folder = Fd(::open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return -1;
    name = fmt::format("/proc/self/fd/{}/{}", folder.get(), file_name(path));
  }
  name.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return use(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address));
}

}  // namespace

Result<Fd> connect_unix(const std::string& path) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || use_address(::connect, socket.get(), path) != 0) return system_failure("connect to", path);
  return socket;
}

Result<std::pair<Fd, Fd>> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return system_failure("make", "a socket");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<void> bind_unix(const Fd& socket, const std::string& path) {
  if (use_address(::bind, socket.get(), path) != 0) return system_failure("bind", path);
  return {};
}

}  // namespace interlock::net
