#include "sandbox/egress/connection.h"

namespace interlock::sandbox {

std::function<bool()> Connection::has_given_up() {
  return [weak = weak_from_this()] {
    const std::shared_ptr<Connection> self = weak.lock();
    return !self || self->phase_ >= Phase::closing || self->client_ended_;
  };
}

void Connection::ask(const ProxyRequest& request, bool is_first) {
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
  supervisor_->judge(request, has_given_up(), take);
}

void Connection::follow(const ConnectionDecision& decision, bool is_first, Meter::Kind kind) {
  if (is_first) {
    first_decision_ = decision.record;
    may_upload_ = false;
  }
  if (is_first || !decision.metering) meter_.reset();
  if (decision.metering && !meter_ && !may_upload_) meter_.emplace(proxy_.budget_, kind, *decision.metering);
}

bool Connection::may_open(const ProxyRequest& request, std::string_view head, uint64_t body, net::Task go_on) {
  return !meter_ || go_on_within_budget(meter_->open(head, body), request, std::move(go_on));
}

bool Connection::may_send(const ProxyRequest& request, uint64_t bytes, net::Task go_on) {
  return !meter_ || go_on_within_budget(meter_->send(bytes), request, std::move(go_on));
}

bool Connection::go_on_within_budget(bool has_room, const ProxyRequest& request, net::Task go_on) {
  proxy_.store_sent(false);
  if (has_room) return true;
  ProxyRequest upload = request;
  upload.upload = {meter_->wanted(), first_decision_};
  const auto take = [self = shared_from_this(), this,
                     go_on = std::move(go_on)](const Result<ConnectionDecision>& decision) {
    if (phase_ >= Phase::closing) return;
    if (!decision) return refuse(503, End::cut, decision.error().message);
    if (!decision->allowed()) return refuse(403, End::cut, decision->refusal);
    if (meter_) meter_->release(decision->is_approved);
    meter_.reset();
    may_upload_ = true;
    proxy_.store_sent(false);
    when_labelled(go_on);
  };
  supervisor_->judge(upload, has_given_up(), take);
  return false;
}

void Connection::note_received(uint64_t bytes) {
  if (meter_) meter_->received(bytes);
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
  const bool moves_branch =
      std::ranges::any_of(updates, [](const RefUpdate& one) { return one.moves_branch() || one.may_lose_branch(); });
  done(std::move(updates), moves_branch);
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
