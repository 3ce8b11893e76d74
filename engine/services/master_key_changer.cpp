#include "engine/services/master_key_changer.h"

#include "audit/write/master_change.h"
#include "base/os/diagnostics.h"
#include "model/region.h"

namespace interlock::engine {
namespace {

constexpr Millis kRewrapRetry = 5 * kSecond;

Result<bool> has_worked(const Result<void>& done) { return done ? Result<bool>(true) : Failure(done.error()); }

}  // namespace

template <typename T>
void MasterKeyChanger::step(std::function<Result<T>(Store&)> work, std::function<void(T)> next) {
  if (state_.is_stopping) return end(unavailable("the daemon is shutting down, and goes on when it starts again"));
  journal_.commit<T>(std::move(work), [this, next = std::move(next)](Result<T> result) {
    if (result) return next(std::move(*result));
    retry_.set(kRewrapRetry, [this] { resume(); });
    if (!is_taken_) return end(Failure(result.error()));
    end(unavailable("the new master key is in use, and the daemon will finish the change when it can: {}",
                    result.error().message));
  });
}

MasterKeyChanger::MasterKeyChanger(net::Loop& loop, const LoopState& state, Journal& journal)
    : state_(state), journal_(journal), retry_(loop), workers_(loop) {
  resume();
}

void MasterKeyChanger::resume() {
  if (reply_ || state_.is_stopping) return;
  author_ = {.resumed = true};
  reply_ = [](const Result<Json>& done) {
    if (!done)
      diagnose(Severity::warning, "master_key", "the master key's state is not settled: " + done.error().message);
  };
  step<bool>([](Store& store) { return store.log.keyring().master().previous().has_value(); },
             [this](bool is_unfinished) { is_unfinished ? rewrap({}) : end(Json()); });
}

void MasterKeyChanger::change(const std::optional<audit::KeyService>& service, const std::string& by,
                              Reply<Json> reply) {
  if (reply_) return reply(unavailable("the master key is being changed already; try again when that is done"));
  const Result<void> may_go =
      service ? check_same_region(state_.context.policy->region, service->region, "this key service") : Result<void>();
  if (!may_go) return reply(Failure(may_go.error()));
  author_ = {.by = by};
  is_taken_ = false;
  reply_ = std::move(reply);
  workers_.run<audit::MasterKey>(
      [this, service] { return audit::MasterKey::make(service, &cancelled_); },
      [this](const Result<audit::MasterKey>& next) { next ? take(*next) : end(Failure(next.error())); });
}

void MasterKeyChanger::take(const audit::MasterKey& next) {
  const auto begin = [next, author = author_](Store& store) -> Result<int64_t> {
    if (store.log.keyring().master().previous())
      return unavailable("the last change of the master key is not finished; try again");
    return audit::record_master_begun(store.log, next, author);
  };
  step<int64_t>(begin, [this, next](int64_t) {
    step<bool>([next](Store& store) { return has_worked(store.log.keyring().take_master(next)); },
               [this](bool) { rewrap({}); });
  });
}

void MasterKeyChanger::rewrap(audit::Rewrapping progress) {
  is_taken_ = true;
  step<audit::Rewrapping>(
      [progress](Store& store) mutable -> Result<audit::Rewrapping> {
        TRY(store.log.keyring().rewrap_some(progress));
        return progress;
      },
      [this](audit::Rewrapping now) { now.is_over ? finish(now) : rewrap(now); });
}

void MasterKeyChanger::finish(const audit::Rewrapping& done) {
  step<Json>([done, author = author_](Store& store) { return audit::record_master_finished(store.log, done, author); },
             [this](const Json& answer) {
               step<bool>([](Store& store) { return has_worked(store.log.keyring().drop_previous_master()); },
                          [this, answer](bool) { end(answer); });
             });
}

void MasterKeyChanger::end(const Result<Json>& result) { std::exchange(reply_, nullptr)(result); }

}  // namespace interlock::engine
