#include "sandbox/egress/connection.h"

namespace interlock::sandbox {

void Connection::ask(const ProxyRequest& request, bool is_first) {
  const auto cancelled = [weak = weak_from_this()] {
    const std::shared_ptr<Connection> self = weak.lock();
    return !self || self->phase_ >= Phase::closing || self->client_ended_;
  };
  // Not `bound`: a decision that comes too late still has to be closed in the record.
  const auto take = [self = shared_from_this(), this, request, is_first](const Result<ConnectionDecision>& decision) {
    if (phase_ < Phase::closing) {
      if (!decision) return refuse(503, End::cut, decision.error().message);
      epoch_ = proxy_.epoch_;
      decided(*decision, is_first);
    } else if (decision && is_first) {
      supervisor_->connection_ended(request, *decision, {decision->allowed() ? End::cut : End::refused});
    }
  };
  supervisor_->judge(request, cancelled, take);
}

void Connection::finish(End end, std::string problem) {
  if (std::exchange(phase_, Phase::ended) == Phase::ended) return;
  const std::shared_ptr<Connection> self = shared_from_this();
  timer_.cancel();
  dialling_.reset();
  shut_down(end, std::move(problem));
  proxy_.forget(self);
}

}  // namespace interlock::sandbox
