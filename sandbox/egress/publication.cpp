#include "sandbox/egress/publication.h"

#include <sys/socket.h>

#include <cerrno>

#include "net/socket/tcp.h"

namespace interlock::sandbox {

constexpr Millis kVisitorRetry = 100;

Publication::Publication(net::Loop& loop, std::shared_ptr<Supervisor> supervisor, Endpoint at, Fd socket, Take take)
    : supervisor_(std::move(supervisor)),
      request_{.to = std::move(at), .method = "LISTEN", .is_published = true},
      take_(std::move(take)),
      socket_(std::in_place, loop, std::move(socket)),
      retry_(loop) {}

Result<std::shared_ptr<Publication>> Publication::open(net::Loop& loop, std::shared_ptr<Supervisor> supervisor,
                                                       uint16_t port, Take take) {
  TRY_SET(const Endpoint at, Endpoint::parse("127.0.0.1", port));
  Result<net::ListeningSocket> listening = net::listen_tcp(at);
  if (!listening) {
    return unavailable("port {} cannot be published, so nothing ran ({}); stop what uses it, or choose another", port,
                       listening.error().message);
  }
  std::shared_ptr<Publication> self(
      new Publication(loop, std::move(supervisor), at, std::move(listening->socket), std::move(take)));
  const std::weak_ptr<Publication> weak = self;
  self->supervisor_->judge(
      self->request_, [weak] { return weak.expired(); },
      [weak, judge = self->supervisor_, request = self->request_](const Result<ConnectionDecision>& decision) {
        if (const auto live = weak.lock()) return live->decided(decision);
        if (decision) judge->connection_ended(request, *decision, {});
      });
  return self;
}

Publication::~Publication() {
  if (decision_) supervisor_->connection_ended(request_, *decision_, {});
}

void Publication::decided(const Result<ConnectionDecision>& decision) {
  if (decision && decision->allowed()) {
    decision_ = *decision;
    return accept();
  }
  socket_.reset();
  if (decision) supervisor_->connection_ended(request_, *decision, {Traffic::End::refused, decision->refusal});
}

void Publication::accept() {
  if (!visitor_) visitor_ = Fd(::accept4(socket_->descriptor(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  ProxyRequest visit = request_;
  visit.method = "ACCEPT";
  if (visitor_ ? !take_(visit, visitor_) : errno != EAGAIN) return retry_.set(kVisitorRetry, [this] { accept(); });
  socket_->when_readable([this] { accept(); });
}

}  // namespace interlock::sandbox
