#include "engine/services/key_keeper.h"

#include "audit/write/master_change.h"
#include "base/os/diagnostics.h"
#include "model/region.h"

namespace interlock::engine {
namespace {

using audit::Log;

constexpr Millis kRewrapRetry = 5 * kSecond;

Result<bool> has_worked(const Result<void>& done) { return done ? Result<bool>(true) : Failure(done.error()); }

}  // namespace

template <typename T>
void KeyKeeper::step(std::function<Result<T>(Log&)> work, std::function<void(T)> next) {
  if (engine_.is_stopping()) return end(unavailable("the daemon is shutting down, and goes on when it starts again"));
  engine_.journal().commit<T>(std::move(work), [this, next = std::move(next)](Result<T> result) {
    if (result) return next(std::move(*result));
    retry_.set(kRewrapRetry, [this] { resume(); });
    if (!is_taken_) return end(Failure(result.error()));
    end(unavailable("the new master key is in use, and the daemon will finish the change when it can: {}",
                    result.error().message));
  });
}

KeyKeeper::KeyKeeper(net::Loop& loop, Engine& engine) : engine_(engine), retry_(loop), workers_(loop) { resume(); }

void KeyKeeper::resume() {
  if (reply_ || engine_.is_stopping()) return;
  fields_ = Json::object({{"resumed", true}});
  reply_ = [](const Result<Json>& done) {
    if (!done)
      diagnose(Severity::warning, "master_key", "the master key's state is not settled: " + done.error().message);
  };
  step<bool>([](Log& log) { return log.keyring().master().previous().has_value(); },
             [this](bool is_unfinished) { is_unfinished ? rewrap({}) : end(Json()); });
}

void KeyKeeper::change(const std::optional<audit::KeyService>& service, const std::string& by, Reply<Json> reply) {
  if (reply_) return reply(unavailable("the master key is being changed already; try again when that is done"));
  const Result<void> may_go =
      service ? check_same_region(engine_.context().policy->region, service->region, "this key service")
              : Result<void>();
  if (!may_go) return reply(Failure(may_go.error()));
  fields_ = Json::object({{"by", by}});
  is_taken_ = false;
  reply_ = std::move(reply);
  workers_.run<audit::MasterKey>(
      [this, service] { return audit::MasterKey::make(service, &cancelled_); },
      [this](const Result<audit::MasterKey>& next) { next ? take(*next) : end(Failure(next.error())); });
}

void KeyKeeper::take(const audit::MasterKey& next) {
  const auto begin = [next, fields = fields_](Log& log) -> Result<int64_t> {
    if (log.keyring().master().previous())
      return unavailable("the last change of the master key is not finished; try again");
    return audit::record_master_begun(log, next, fields);
  };
  step<int64_t>(begin, [this, next](int64_t) {
    step<bool>([next](Log& log) { return has_worked(log.keyring().take_master(next)); }, [this](bool) { rewrap({}); });
  });
}

void KeyKeeper::rewrap(audit::Rewrapping progress) {
  is_taken_ = true;
  step<audit::Rewrapping>(
      [progress](Log& log) mutable -> Result<audit::Rewrapping> {
        TRY(log.keyring().rewrap_some(progress));
        return progress;
      },
      [this](audit::Rewrapping now) { now.is_over ? conclude(now) : rewrap(now); });
}

void KeyKeeper::conclude(const audit::Rewrapping& done) {
  step<Json>([done, fields = fields_](Log& log) { return audit::record_master_finished(log, done, fields); },
             [this](const Json& answer) {
               step<bool>([](Log& log) { return has_worked(log.keyring().drop_previous_master()); },
                          [this, answer](bool) { end(answer); });
             });
}

void KeyKeeper::end(const Result<Json>& result) { std::exchange(reply_, nullptr)(result); }

}  // namespace interlock::engine
