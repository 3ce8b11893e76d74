#include "sandbox/egress/proxy.h"

#include "net/unix/unix_socket.h"
#include "sandbox/channel/network.h"
#include "sandbox/egress/passthrough.h"

namespace interlock::sandbox {

constexpr size_t kMaxConnections = 128;
constexpr Millis kAdmissionRetry = 250;

void Proxy::set_secrets(AgentSecrets secrets) {
  secrets_ = std::move(secrets);
  acceptor_ = net::TlsAcceptor::of(secrets_.authority);
  for (const std::shared_ptr<Connection>& connection : std::set(connections_)) connection->secrets_changed();
}

bool Proxy::handle(const Frame& frame) {
  if (static_cast<NetworkMessage>(frame.id) != NetworkMessage::connect) return false;
  connect();
  return true;
}

void Proxy::answer(Fd socket) {
  const NetworkMessage type = socket ? NetworkMessage::relay : NetworkMessage::refuse;
  links_.send(network_frame(type), std::move(socket));
}

void Proxy::connect() {
  if (unadmitted_ >= kMaxUnanswered) answer({});
  unadmitted_ = std::min(unadmitted_ + 1, kMaxUnanswered);
  admit();
}

void Proxy::admit() {
  for (; unadmitted_ > 0 && !is_closed_; --unadmitted_) {
    if (connections_.size() >= kMaxConnections) {
      const auto abandoned = std::ranges::find_if(connections_, &Connection::seems_abandoned);
      if (abandoned == connections_.end()) return admitter_.set(kAdmissionRetry, [this] { admit(); });
      std::shared_ptr(*abandoned)->cut("its server was silent, and another connection needed its place");
    }
    Result<std::pair<Fd, Fd>> ends = net::socket_pair();
    if (ends) start(std::make_shared<Passthrough>(*this, std::move(ends->first)));
    answer(ends ? std::move(ends->second) : Fd());
  }
}

void Proxy::start(const std::shared_ptr<Connection>& connection) {
  connections_.insert(connection);
  connection->start();
}

void Proxy::forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  if (unadmitted_ > 0) admitter_.set(0, [this] { admit(); });
}

void Proxy::close() {
  is_closed_ = true;
  for (const std::shared_ptr<Connection>& connection : std::set(connections_)) connection->cut("the sandbox ended");
}

}  // namespace interlock::sandbox
