#include "net/socket/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "net/unix/unix_socket.h"

namespace interlock::net {

constexpr Millis kAcceptRetry = 50;

Result<std::unique_ptr<Listener>> Listener::open(Loop& loop, const std::string& path, std::optional<gid_t> group,
                                                 Accept accept) {
  // Bound under another name, so that a client that waits for the file never finds it refusing.
  const std::string draft = path + ".new";
  ::unlink(draft.c_str());
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || !bind_unix(socket, draft) || (group && ::chown(draft.c_str(), -1, *group) != 0) ||
      ::chmod(draft.c_str(), group ? 0660 : 0600) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    return system_failure("listen on", path);
  }
  return std::unique_ptr<Listener>(new Listener(loop, std::move(socket), path, std::move(accept)));
}

Listener::Listener(Loop& loop, Fd socket, std::string path, Accept accept)
    : socket_(loop, std::move(socket)),
      retry_(loop),
      regainer_(loop),
      path_(std::move(path)),
      accept_(std::move(accept)) {
  regain_spare();
  socket_.when_readable([this] { accept_next(); });
}

Listener::~Listener() { ::unlink(path_.c_str()); }

void Listener::regain_spare() {
  if (!spare_) spare_ = Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!spare_) regainer_.set(kAcceptRetry, [this] { regain_spare(); });
}

void Listener::accept_next() {
  Fd socket(::accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
  int error = socket ? 0 : errno;
  if ((error == EMFILE || error == ENFILE) && spare_) {
    spare_ = Fd();
    socket = Fd(::accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    error = socket ? 0 : errno;
    regain_spare();
  }
  // Out of descriptors, the socket stays readable; trying again at once would spin.
  if (error != 0 && error != EAGAIN) return retry_.set(kAcceptRetry, [this] { accept_next(); });
  socket_.when_readable([this] { accept_next(); });
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (socket && ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
    accept_(std::move(socket), peer.uid);
  }
}

}  // namespace interlock::net
