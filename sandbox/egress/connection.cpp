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

void Connection::classify(std::vector<RefUpdate> updates, size_t next,
                          const std::function<void(std::vector<RefUpdate>, bool)>& done) {
  constexpr size_t kMaxProofs = 200;
  for (; next < updates.size(); ++next) {
    RefUpdate& update = updates[next];
    if (update.kind == RefUpdate::Kind::remove) continue;
    if (update.from.empty()) update.kind = RefUpdate::Kind::advance;
    // Git moves no tag without --force either.
    if (update.from.empty() || update.name.starts_with("refs/tags/") || next >= kMaxProofs) continue;
    return proxy_.links_.is_ancestor(update.from, update.to,
                                     [self = shared_from_this(), updates, next, done](bool descends) mutable {
                                       if (descends) updates[next].kind = RefUpdate::Kind::advance;
                                       if (self->phase_ < Phase::closing)
                                         self->classify(std::move(updates), next + 1, done);
                                     });
  }
  const bool may_lose = std::ranges::any_of(updates, &RefUpdate::may_lose_branch);
  done(std::move(updates), may_lose);
}

void Connection::note_references(const std::string& repository, git::Advertisement& advertisement,
                                 std::string_view bytes) {
  if (const Strings ids = advertisement.read(bytes); !ids.empty()) proxy_.links_.remote_has(repository, ids);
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
