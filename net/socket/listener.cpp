#include "net/socket/listener.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace interlock::net {

constexpr Millis kAcceptRetry = 50;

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
