#include "engine/retention/eraser.h"

#include "base/os/diagnostics.h"

namespace interlock::engine {
namespace {

constexpr Millis kErasureRetry = 3 * kSecond;
// A reader in the way is most often a query or the indexer, and soon done.
constexpr Millis kScrubRetry = 150;
constexpr int kScrubTries = 10;
// A leap of the clock destroys at most this much before its time.
constexpr Millis kLongestTrustedLeap = 30 * kDay;

}  // namespace

Eraser::Eraser(net::Loop& loop, Journal& journal, const LoopState& state)
    : journal_(journal), state_(state), retry_(loop), next_scrub_(loop), retention_(loop) {
  retry_.set(0, [this] { finish([](const Result<void>&) {}); });
  retention_.set(0, [this] { expire_regularly(); });
}

void Eraser::finish(Reply<void> done) {
  waiting_.push_back(std::move(done));
  if (in_round_.empty()) start_round();
}

// The size comes back only once it is durable, so no key is destroyed ahead of its record.
void Eraser::start_round() {
  in_round_ = std::exchange(waiting_, {});
  if (state_.is_stopping) return end_round(shutting_down());
  const Reply<void> end = [this](const Result<void>& result) { end_round(result); };
  const auto size_if_any = [](Store& store) -> Result<int64_t> {
    TRY_SET(const int64_t unfinished, store.log.erasures().count_unfinished());
    return unfinished == 0 ? 0 : store.log.size();
  };
  journal_.commit<int64_t>(size_if_any, then(end, [this, end](int64_t durable) {
                             if (durable == 0) return end({});
                             run_steps(
                                 {std::bind_front(&Eraser::sweep, this, durable),
                                  std::bind_front(&Eraser::scrub, this, durable, has_failed_ ? 1 : kScrubTries),
                                  journal_.step([durable](Store& store) { return finish_erasures(store, durable); })},
                                 end);
                           }));
}

void Eraser::sweep(int64_t durable, const Reply<void>& done) {
  if (state_.is_stopping) return done(shutting_down());
  journal_.commit<bool>([durable](Store& store) { return sweep_erased(store, durable); },
                        then(done, [this, durable, done](bool more) { more ? sweep(durable, done) : done({}); }));
}

void Eraser::scrub(int64_t durable, int tries, const Reply<void>& done) {
  if (state_.is_stopping) return done(shutting_down());
  const auto work = [durable, unindexed = unindexed_](Store& store) { return scrub_files(store, durable, *unindexed); };
  journal_.between_commits(work, [this, durable, tries, done](const Result<void>& scrubbed) {
    if (state_.is_stopping) return done(shutting_down());
    if (scrubbed || tries == 1) return done(scrubbed);
    next_scrub_.set(kScrubRetry, [this, durable, tries, done] { scrub(durable, tries - 1, done); });
  });
}

void Eraser::end_round(const Result<void>& result) {
  has_failed_ = !result;
  if (!result && !state_.is_stopping) retry_.set(kErasureRetry, [this] { finish([](const Result<void>&) {}); });
  for (const Reply<void>& done : std::exchange(in_round_, {})) done(result);
  if (in_round_.empty() && !waiting_.empty()) start_round();
}

void Eraser::expire_regularly() {
  retention_.set(kHour, [this] { expire_regularly(); });
  if (state_.is_stopping || state_.context.policy->payload_days == 0) return;
  expire(false, [](const Result<Json>& done) {
    if (!done) diagnose(Severity::error, "retention", "retention was not applied: " + done.error().message);
  });
}

void Eraser::expire(bool trust_clock, const Reply<Json>& reply) {
  const int days = state_.context.policy->payload_days;
  if (days == 0) return reply(invalid("the policy keeps payloads for good; set `payload_days` under [retention]"));

  const auto find_cutoff = [trust_clock, days](Store& store) -> Result<Millis> {
    const Millis now = store.log.now();
    TRY_SET(const Millis last, store.retention_runs.last());
    if (!trust_clock && last != 0 && now - last > kLongestTrustedLeap) {
      return unavailable("the clock is over {} days past its last run; if it is right, run `interlock audit expire`",
                         kLongestTrustedLeap / kDay);
    }
    TRY(store.retention_runs.set_last(now));
    return now - days * kDay;
  };
  journal_.commit<Millis>(find_cutoff, then(reply, [this, reply](Millis cutoff) { expire_from(cutoff, {}, reply); }));
}

void Eraser::expire_from(Millis cutoff, Expiry total, const Reply<Json>& reply) {
  if (state_.is_stopping) return reply(shutting_down());
  const auto begin_some = [cutoff, after = total.next](Store& store) { return begin_expiry(store, cutoff, after); };
  journal_.commit<Expiry>(
      begin_some, then(reply, [this, cutoff, total, reply](const Expiry& some) {
        const Expiry sum{total.erased + some.erased, total.held + some.held, some.next};
        if (sum.next != 0) return expire_from(cutoff, sum, reply);
        const Json answer = Json::object(
            {{"before", format_time(std::max<Millis>(cutoff, 0))}, {"erased", sum.erased}, {"held", sum.held}});
        finish([answer, reply](const Result<void>& done) { reply(with_progress(answer, done)); });
      }));
}

}  // namespace interlock::engine
