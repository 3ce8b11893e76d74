#include "sandbox/guest/relays.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "sandbox/guest/channel.h"

namespace interlock::sandbox::guest {
namespace {

// The daemon keeps far fewer open. The rest have been closed by it, and not yet by their commands.
constexpr size_t kMaxRelays = 1024;

}  // namespace

Relays::Relays() : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const sockaddr_in address{AF_INET, htons(kProxyPort), {htonl(INADDR_LOOPBACK)}};
  if (::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    fail("listen on the proxy's port");
  }
}

void Relays::want(Poll& poll, bool may_send) const {
  // Further connections wait in the listener's backlog.
  if (waiting_.size() < kMaxUnanswered) poll.want(listener_.get(), POLLIN);
  for (const Relay& relay : relays_) {
    relay.outward.want(poll, relay.command.get(), relay.daemon.get(), may_send);
    relay.inward.want(poll, relay.daemon.get(), relay.command.get(), true);
  }
}

void Relays::read(const Poll& poll) {
  if (poll.readable(listener_.get())) {
    if (Descriptor accepted{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
      waiting_.push_back(std::move(accepted));
      send(network_frame(NetworkMessage::connect));
    }
  }
  for (Relay& relay : relays_) {
    relay.outward.fill(poll, relay.command.get());
    relay.inward.fill(poll, relay.daemon.get());
  }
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
  answer(static_cast<NetworkMessage>(frame.id) == NetworkMessage::relay ? take_socket() : Descriptor());
}

void Relays::answer(Descriptor daemon) {
  if (waiting_.empty()) return;
  if (relays_.size() >= kMaxRelays) {
    const auto oldest = std::ranges::find(relays_, true, [](const Relay& relay) { return relay.inward.ended; });
    if (oldest != relays_.end()) relays_.erase(oldest);
  }
  if (daemon) relays_.push_back({std::move(waiting_.front()), std::move(daemon)});
  waiting_.pop_front();
}

}  // namespace interlock::sandbox::guest
