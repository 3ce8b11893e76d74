#include "sandbox/guest/relays.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/network/redirect.h"
#include "sandbox/guest/root.h"

namespace interlock::sandbox::guest {
namespace {

// The daemon keeps far fewer open. The rest have been closed by it, and not yet by their commands.
constexpr size_t kMaxRelays = 1024;
constexpr std::string_view kResolverSettings = "nameserver 127.0.0.53\n";
constexpr uint16_t kDnsPort = 53;

Descriptor new_socket(int family, int type, int protocol = 0) {
  return Descriptor(::socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol));
}

sockaddr_in ipv4_endpoint(uint32_t address, uint16_t port) { return {AF_INET, htons(port), {htonl(address)}}; }

bool bind_to(const Descriptor& socket, const sockaddr_in& address) {
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

// Nothing if it is refused at once.
Descriptor start_connecting(int family, const auto& address) {
  Descriptor socket = new_socket(family, SOCK_STREAM);
  // Servers often let in that address alone.
  if (family == AF_INET) bind_to(socket, ipv4_endpoint(INADDR_LOOPBACK, 0));
  const int status = ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address));
  return status == 0 || errno == EINPROGRESS ? std::move(socket) : Descriptor();
}

bool is_connected(const Descriptor& socket) {
  int error = EIO;
  socklen_t size = sizeof(error);
  ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error == 0;
}

// An image's own file would name a server that is not there.
void name_resolver() {
  const std::string path = kRoot + "/etc/resolv.conf";
  ::unlink(path.c_str());
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (::write(file.get(), kResolverSettings.data(), kResolverSettings.size()) < 0) fail("write /etc/resolv.conf");
}

void provide_helper() {
  const std::string folder = kRoot + kHelperFolder;
  for (size_t end = kRoot.size(); end != folder.npos;) {
    end = folder.find('/', end + 1);
    ::mkdir(folder.substr(0, end).c_str(), 0755);
  }
  const std::string program = folder + "/ssh";
  ::close(::creat(program.c_str(), 0755));
  if (::mount("/interlock-init", program.c_str(), nullptr, MS_BIND, nullptr) != 0 ||
      ::symlink("ssh", (folder + "/gpg").c_str()) != 0 || ::symlink("ssh", (folder + "/ssh-keygen").c_str()) != 0) {
    fail("provide git's helper");
  }
}

}  // namespace

Relays::Relays()
    : listener_(new_socket(AF_INET, SOCK_STREAM)),
      resolver_(new_socket(AF_INET, SOCK_DGRAM)),
      raw_(new_socket(AF_INET, SOCK_RAW, IPPROTO_RAW)) {
  if (!bind_to(listener_, ipv4_endpoint(INADDR_LOOPBACK, kProxyPort)) || ::listen(listener_.get(), SOMAXCONN) != 0)
    fail("listen on the proxy's port");
  if (!bind_to(resolver_, ipv4_endpoint(kResolverAddress, kDnsPort))) fail("listen for look-ups");
  if (!route_everything()) fail("route the sandbox's addresses");
  set_redirections();
  provide_helper();
  name_resolver();
}

void Relays::set_redirections() const {
  if (!redirect(raw_.get(), host_ports_, own_port_)) fail("lead connections to the proxy");
}

void Relays::want(Poll& poll, bool may_send) const {
  // Further connections wait in the listener's backlog.
  // Each of the two can add one in a turn.
  if (waiting_.size() + knocks_.size() + 1 < kMaxUnanswered) {
    poll.want(listener_.get(), POLLIN);
    if (hook_listener_) poll.want(hook_listener_.get(), POLLIN);
  }
  poll.want(resolver_.get(), POLLIN);
  for (const Knock& knock : knocks_) poll.want(knock.server.get(), POLLOUT);
  for (const Relay& relay : relays_) {
    relay.outward.want(poll, relay.command.get(), relay.daemon.get(), may_send);
    relay.inward.want(poll, relay.daemon.get(), relay.command.get(), true);
  }
}

void Relays::read(const Poll& poll) {
  for (Relay& relay : relays_) {
    relay.outward.fill(poll, relay.command.get());
    relay.inward.fill(poll, relay.daemon.get());
  }
  // Settling one may open a descriptor, of which this poll knows nothing.
  std::vector<Knock> heard;
  for (Knock& knock : knocks_) {
    if (poll.writable(knock.server.get())) heard.push_back(std::move(knock));
  }
  knocks_.remove_if([](const Knock& knock) { return !knock.server; });
  for (Knock& knock : heard) {
    const bool is_answered = is_connected(knock.server);
    settle(std::move(knock), is_answered);
  }
  if (poll.readable(resolver_.get())) answer_query();
  if (poll.readable(listener_.get())) accept();
  if (!hook_listener_ || !poll.readable(hook_listener_.get())) return;
  Descriptor hook(::accept4(hook_listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (hook) ask_daemon(std::move(hook), NetworkMessage::connect_hook, {});
}

void Relays::listen_for_hook(const std::string& folder) {
  if (hook_listener_) return;
  const Descriptor place = own_folder(folder);
  const std::string path = "/proc/self/fd/" + std::to_string(place.get()) + "/agent.sock";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, path.size());
  ::unlink(path.c_str());
  hook_listener_ = new_socket(AF_UNIX, SOCK_STREAM);
  if (::bind(hook_listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 ||
      ::listen(hook_listener_.get(), SOMAXCONN) != 0) {
    fail("listen for the agent's hook");
  }
}

void Relays::answer_query() {
  std::array<char, 1500> query;
  sockaddr_in from{};
  socklen_t from_size = sizeof(from);
  auto* sender = reinterpret_cast<sockaddr*>(&from);
  const ssize_t size = ::recvfrom(resolver_.get(), query.data(), query.size(), 0, sender, &from_size);
  const std::string response = size > 0 ? names_.answer({query.data(), static_cast<size_t>(size)}) : "";
  if (!response.empty()) ::sendto(resolver_.get(), response.data(), response.size(), 0, sender, from_size);
}

void Relays::accept() {
  Descriptor client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!client) return;
  const sockaddr_in to = intended_for(client.get()).value_or(ipv4_endpoint(INADDR_LOOPBACK, kProxyPort));
  const uint32_t address = ntohl(to.sin_addr.s_addr);
  const uint16_t port = ntohs(to.sin_port);
  if (address == kOwnLoopback) return;
  if (address != INADDR_LOOPBACK)
    return ask_daemon(std::move(client), NetworkMessage::connect_to, {names_.host_at(address), std::to_string(port)});
  if (port == kProxyPort) return ask_daemon(std::move(client), NetworkMessage::connect, {});
  // The sandbox's own server comes before the host's.
  if (std::exchange(own_port_, port) != port) set_redirections();
  begin({std::move(client), port, Knock::Next::ask_host, start_connecting(AF_INET, ipv4_endpoint(kOwnLoopback, port))});
}

void Relays::begin(Knock knock) {
  if (!knock.server) return settle(std::move(knock), false);
  knocks_.push_back(std::move(knock));
}

void Relays::settle(Knock knock, bool is_answered) {
  if (is_answered) return join(std::move(knock.server), std::move(knock.client));
  if (knock.if_none == Knock::Next::ask_host) {
    ask_daemon(std::move(knock.client), NetworkMessage::connect_host_port, {std::to_string(knock.port)});
  } else if (knock.if_none == Knock::Next::try_ipv6) {
    const sockaddr_in6 address{AF_INET6, htons(knock.port), 0, in6addr_loopback};
    begin({std::move(knock.client), knock.port, Knock::Next::give_up, start_connecting(AF_INET6, address)});
  }
}

void Relays::ask_daemon(Descriptor client, NetworkMessage type, const std::vector<std::string>& fields) {
  waiting_.push_back(std::move(client));
  send(network_frame(type, fields));
}

void Relays::write(bool may_send) {
  for (Relay& relay : relays_) {
    if (may_send) relay.outward.flush(relay.daemon.get());
    relay.inward.flush(relay.command.get());
    if (relay.outward.done() && !std::exchange(relay.told_daemon, true)) ::shutdown(relay.daemon.get(), SHUT_WR);
    if (relay.inward.done() && !std::exchange(relay.told_command, true)) ::shutdown(relay.command.get(), SHUT_WR);
  }
  relays_.remove_if(
      [](const Relay& relay) { return relay.inward.broken || (relay.told_command && relay.told_daemon); });
}

void Relays::handle(const Frame& frame, const std::function<Descriptor()>& take_socket) {
  std::vector<uint16_t> ports;
  for (const std::string& field : frame.fields(0)) ports.push_back(static_cast<uint16_t>(number_in(field)));
  switch (static_cast<NetworkMessage>(frame.id)) {
    case NetworkMessage::relay: return answer(take_socket());
    case NetworkMessage::host_ports: host_ports_ = ports; return set_redirections();
    case NetworkMessage::open_hook: return listen_for_hook(frame.fields(1)[0]);
    case NetworkMessage::visit:
      return begin({take_socket(), ports.at(0), Knock::Next::try_ipv6,
                    start_connecting(AF_INET, ipv4_endpoint(INADDR_LOOPBACK, ports.at(0)))});
    default: return answer({});
  }
}

void Relays::answer(Descriptor daemon) {
  if (waiting_.empty()) return;
  if (daemon) join(std::move(waiting_.front()), std::move(daemon));
  waiting_.pop_front();
}

void Relays::join(Descriptor command, Descriptor daemon) {
  if (relays_.size() >= kMaxRelays) {
    const auto oldest = std::ranges::find(relays_, true, [](const Relay& relay) { return relay.inward.ended; });
    if (oldest != relays_.end()) relays_.erase(oldest);
  }
  relays_.push_back({std::move(command), std::move(daemon)});
}

}  // namespace interlock::sandbox::guest
