#include "net/socket/tcp.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <future>
#include <thread>

#include "base/os/process.h"
#include "net/socket/local_ports.h"
#include "net/unix/unix_socket.h"

namespace interlock::net {
namespace {

constexpr Millis kConnectTimeout = 10 * kSecond;
constexpr int kMaxLookups = 256;
constexpr size_t kIpv4Offset = 12;
constexpr IpAddress kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

void add_address(const sockaddr* source, Addresses& list) {
  if (source == nullptr || (source->sa_family != AF_INET && source->sa_family != AF_INET6)) return;
  IpAddress address = kMappedPrefix;
  if (source->sa_family == AF_INET) {
    std::memcpy(&address[kIpv4Offset], &reinterpret_cast<const sockaddr_in*>(source)->sin_addr, 4);
  } else {
    std::memcpy(address.data(), &reinterpret_cast<const sockaddr_in6*>(source)->sin6_addr, address.size());
  }
  add_once(list, address);
}

Result<Addresses> look_up(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(name.c_str(), nullptr, &hints, &found);
  if (error != 0) return unavailable("cannot look up {}: {}", name, ::gai_strerror(error));
  Addresses addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) add_address(entry->ai_addr, addresses);
  ::freeaddrinfo(found);
  return addresses;
}

bool turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  return ::setsockopt(socket.get(), level, option, &on, sizeof(on)) == 0;
}

Result<Endpoint> endpoint_of(const Fd& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket.get(), address, &size) != 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return system_failure("learn", "a socket's address");
  }
  TRY_SET(Host parsed, Host::parse(host.data()));
  return Endpoint{std::move(parsed), static_cast<uint16_t>(parse_count(port.data()).value_or(0))};
}

// Starts connecting, without waiting.
Fd begin_connect(const IpAddress& address, uint16_t port) {
  const bool ipv4 = std::memcmp(address.data(), kMappedPrefix.data(), kIpv4Offset) == 0;
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&four.sin_addr, &address[kIpv4Offset], 4);
  std::memcpy(&six.sin6_addr, address.data(), address.size());
  Fd socket(::socket(ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || !turn_on(socket, IPPROTO_TCP, TCP_NODELAY)) return {};
  const int status = ipv4 ? ::connect(socket.get(), reinterpret_cast<sockaddr*>(&four), sizeof(four))
                          : ::connect(socket.get(), reinterpret_cast<sockaddr*>(&six), sizeof(six));
  return status == 0 || errno == EINPROGRESS ? std::move(socket) : Fd();
}

class Connector {
 public:
  Connector(Loop& loop, Addresses addresses, uint16_t port, Reply<Fd> reply)
      : loop_(loop), timer_(loop), addresses_(std::move(addresses)), port_(port), reply_(std::move(reply)) {
    timer_.set(0, [this] { try_next(EHOSTUNREACH); });
  }

 private:
  void try_next(int last_error) {
    for (; next_ < addresses_.size(); last_error = errno) {
      Fd socket = begin_connect(addresses_[next_++], port_);
      if (!socket) continue;
      socket_ = std::make_unique<Watch>(loop_, std::move(socket));
      socket_->when_writable([this] { check(); });
      return timer_.set(kConnectTimeout, [this] { try_next(ETIMEDOUT); });
    }
    socket_.reset();
    errno = last_error;
    finish(system_failure("connect", "to it"));
  }

  void check() {
    int error = EIO;
    socklen_t size = sizeof(error);
    ::getsockopt(socket_->descriptor(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return try_next(error);
    finish(socket_->release());
  }

  void finish(Result<Fd> result) {
    timer_.cancel();
    std::exchange(reply_, nullptr)(std::move(result));
  }

  Loop& loop_;
  Timer timer_;
  std::unique_ptr<Watch> socket_;
  Addresses addresses_;
  size_t next_ = 0;
  uint16_t port_;
  Reply<Fd> reply_;
};

}  // namespace

// getaddrinfo blocks and cannot be cancelled, so each lookup has a thread that nobody waits for. It says that it is
// done by closing a socket, which needs no loop to be alive.
Pending resolve(Loop& loop, const std::string& name, Reply<Addresses> reply) {
  static std::atomic<int> running = 0;
  Result<std::pair<Fd, Fd>> ends = socket_pair();
  if (!ends || running >= kMaxLookups)
    return loop.defer([reply] { reply(unavailable("too many names are being looked up")); });
  ++running;
  std::packaged_task<Result<Addresses>(const std::string&)> task(look_up);
  const auto watch = std::make_shared<Watch>(loop, std::move(ends->first));
  watch->when_readable([answer = task.get_future().share(), reply] { reply(answer.get()); });
  std::thread([task = std::move(task), name, done = std::move(ends->second)]() mutable {
    task(name);
    --running;
  }).detach();
  return watch;
}

Pending connect_tcp(Loop& loop, Addresses addresses, uint16_t port, Reply<Fd> reply) {
  return std::make_shared<Connector>(loop, std::move(addresses), port, std::move(reply));
}

Result<Addresses> own_addresses() {
  ifaddrs* interfaces = nullptr;
  if (::getifaddrs(&interfaces) != 0) return system_failure("list", "this machine's addresses");
  Addresses addresses;
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next)
    add_address(entry->ifa_addr, addresses);
  ::freeifaddrs(interfaces);
  return addresses;
}

Result<ListeningSocket> listen_tcp(const Endpoint& endpoint) {
  std::string name = endpoint.host.text() == "localhost" ? "127.0.0.1" : endpoint.host.text();
  if (name.starts_with('[')) name = name.substr(1, name.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(name.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (error != 0) return unavailable("cannot listen on {}: {}", endpoint.text(), ::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);

  Fd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || !turn_on(socket, SOL_SOCKET, SO_REUSEADDR) || !turn_on(socket, IPPROTO_TCP, TCP_NODELAY) ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    return system_failure("listen on", endpoint.text());
  }
  TRY_SET(Endpoint bound, endpoint_of(socket));
  note_own_server(socket);
  return ListeningSocket{std::move(socket), std::move(bound)};
}

Result<std::optional<ListeningSocket>> inherited_socket() {
  constexpr int kFirstPassed = 3;
  const auto number_in = [](const char* variable) { return parse_count(environment_variable(variable)).value_or(0); };
  if (std::cmp_not_equal(number_in("LISTEN_PID"), ::getpid())) return std::optional<ListeningSocket>();
  int listens = 0;
  socklen_t size = sizeof(listens);
  if (number_in("LISTEN_FDS") != 1 || ::getsockopt(kFirstPassed, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 ||
      listens == 0)
    return invalid("systemd must pass one listening socket; give interlock.socket a single ListenStream=");
  Fd socket(kFirstPassed);
  if (::fcntl(socket.get(), F_SETFD, FD_CLOEXEC) != 0 || ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0 ||
      !turn_on(socket, IPPROTO_TCP, TCP_NODELAY)) {
    return system_failure("use as a TCP socket", "what systemd passed");
  }
  TRY_SET(Endpoint bound, endpoint_of(socket));
  note_own_server(socket);
  return std::optional(ListeningSocket{std::move(socket), std::move(bound)});
}

}  // namespace interlock::net
