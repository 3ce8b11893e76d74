#include "net/unix/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdio>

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

Result<Fd> listen_unix(const std::string& path, std::optional<gid_t> group) {
  // Bound under another name, so that a client that waits for the file never finds it refusing.
  const std::string draft = path + ".new";
  ::unlink(draft.c_str());
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || use_address(::bind, socket.get(), draft) != 0 || (group && ::chown(draft.c_str(), -1, *group) != 0) ||
      ::chmod(draft.c_str(), group ? 0660 : 0600) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    return system_failure("listen on", path);
  }
  return socket;
}

}  // namespace interlock::net
