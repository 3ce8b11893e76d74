#include "engine/retention/eraser.h"

#include <unistd.h>

#include <array>

#include "approvals/people/approvers.h"
#include "audit/layout.h"
#include "base/os/diagnostics.h"
#include "engine/retention/erasure.h"
#include "engine/tables.h"

namespace interlock::engine {
namespace {

using audit::Log;

constexpr Millis kErasureRetry = 3 * kSecond;
// A reader in the way is most often a query or the indexer, and soon done.
constexpr Millis kScrubRetry = 150;
constexpr int kScrubTries = 10;
// A leap of the clock destroys at most this much before its time.
constexpr Millis kLongestTrustedLeap = 30 * kDay;

// Whether retention may run by the clock as it is.
Result<bool> note_retention_run(Log& log, bool trust_clock) {
  TRY_SET(const int64_t last, log.database().number("SELECT last FROM retention"));
  if (!trust_clock && last != 0 && log.now() - last > kLongestTrustedLeap) return false;
  TRY(log.database().run("UPDATE retention SET last = ?", {log.now()}));
  return true;
}

template <typename Work>
auto in_transaction(Log& log, Work work) -> decltype(work()) {
  TRY(log.begin());
  auto result = work();
  if (result) TRY(log.commit());
  return result;
}

}  // namespace

Result<void> Eraser::migrate(Database& database) {
  static constexpr std::array kSteps = {
      "CREATE TABLE retention(last INTEGER NOT NULL); INSERT INTO retention VALUES(0)"};
  return database.migrate("retention", kSteps);
}

Eraser::Eraser(net::Loop& loop, Journal& journal, const Context& context)
    : journal_(journal), context_(context), retry_(loop), next_scrub_(loop), retention_(loop) {
  retry_.set(0, [this] { finish([](const Result<void>&) {}); });
  retention_.set(0, [this] { expire_regularly(); });
}

void Eraser::stop() {
  stopped_ = true;
  retry_.cancel();
  retention_.cancel();
}

void Eraser::finish(Reply<void> done) {
  waiting_.push_back(std::move(done));
  if (in_round_.empty()) start_round();
}

// The size comes back only once it is durable, so no key is destroyed ahead of its record.
void Eraser::start_round() {
  in_round_ = std::exchange(waiting_, {});
  journal_.commit<int64_t>(
      [](Log& log) -> Result<int64_t> {
        TRY_SET(const int64_t unfinished, count_unfinished_erasures(log));
        return unfinished == 0 ? 0 : log.size();
      },
      [this](const Result<int64_t>& size) {
        !size ? end_round(Failure(size.error())) : *size == 0 ? end_round({}) : sweep(*size);
      });
}

void Eraser::sweep(int64_t durable) {
  if (stopped_) return end_round(unavailable("the daemon is shutting down"));
  journal_.commit<bool>([durable](Log& log) { return sweep_erased(log, durable); },
                        [this, durable](const Result<bool>& more) {
                          if (!more) return end_round(Failure(more.error()));
                          *more ? sweep(durable) : scrub(durable, has_failed_ ? 1 : kScrubTries);
                        });
}

void Eraser::scrub(int64_t durable, int tries) {
  if (stopped_) return end_round(unavailable("the daemon is shutting down"));
  journal_.between_commits([home = context_.home, durable,
                            unindexed = unindexed_](Log& log) { return scrub_files(log, home, durable, *unindexed); },
                           [this, durable, tries](const Result<void>& scrubbed) {
                             if (stopped_) return end_round(unavailable("the daemon is shutting down"));
                             if (!scrubbed && tries == 1) return end_round(scrubbed);
                             if (!scrubbed)
                               return next_scrub_.set(kScrubRetry,
                                                      [this, durable, tries] { scrub(durable, tries - 1); });
                             journal_.commit<void>([durable](Log& log) { return finish_erasures(log, durable); },
                                                   [this](const Result<void>& done) { end_round(done); });
                           });
}

void Eraser::end_round(const Result<void>& result) {
  has_failed_ = !result;
  if (!result && !stopped_) retry_.set(kErasureRetry, [this] { finish([](const Result<void>&) {}); });
  for (const Reply<void>& done : std::exchange(in_round_, {})) done(result);
  if (in_round_.empty() && !waiting_.empty()) start_round();
}

void Eraser::expire_regularly() {
  retention_.set(kHour, [this] { expire_regularly(); });
  if (context_.policy->payload_days == 0) return;
  expire(false, [](const Result<Json>& done) {
    if (!done) diagnose(Severity::error, "retention", "retention was not applied: " + done.error().message);
  });
}

void Eraser::expire(bool trust_clock, const Reply<Json>& reply) {
  const int days = context_.policy->payload_days;
  if (days == 0) return reply(invalid("the policy keeps payloads for good; set `payload_days` under [retention]"));
  journal_.commit<Millis>(
      [trust_clock, days](Log& log) -> Result<Millis> {
        TRY_SET(const bool may_run, note_retention_run(log, trust_clock));
        if (may_run) return log.now() - days * kDay;
        return unavailable("the clock is over {} days past its last run; if it is right, run `interlock audit expire`",
                           kLongestTrustedLeap / kDay);
      },
      [this, reply](const Result<Millis>& cutoff) {
        cutoff ? expire_from(*cutoff, 0, Json(), reply) : reply(Failure(cutoff.error()));
      });
}

void Eraser::expire_from(Millis cutoff, audit::KeyId after, const Json& totals, const Reply<Json>& reply) {
  if (stopped_) return reply(unavailable("the daemon is shutting down"));
  journal_.commit<Expiry>([cutoff, after](Log& log) { return begin_expiry(log, cutoff, after); },
                          [this, cutoff, totals, reply](const Result<Expiry>& expiry) {
                            if (!expiry) return reply(Failure(expiry.error()));
                            const Json sum = Json::object({{"before", format_time(std::max<Millis>(cutoff, 0))},
                                                           {"erased", totals["erased"].integer() + expiry->erased},
                                                           {"held", totals["held"].integer() + expiry->held}});
                            if (expiry->next != 0) return expire_from(cutoff, expiry->next, sum, reply);
                            finish([sum, reply](const Result<void>& done) { reply(with_progress(sum, done)); });
                          });
}

Result<Json> erase_without_daemon(const std::string& home, const SessionName& name, const std::string& why) {
  if (!exists(audit::database_path(home))) return unavailable("{} holds no log; name another folder with --home", home);
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  TRY_SET(const Json answer, in_transaction(*log, [&]() -> Result<Json> {
            TRY(migrate_tables(log->database()));
            TRY_SET(const Roster roster, approvals::Approvers(log->database()).load());
            const Approver* by = roster.of_user(::geteuid());
            if (by == nullptr || !by->may("administer"))
              return invalid("erasing needs the role administer, which this user does not have");
            TRY_SET(const Session session, Sessions(*log).find(name));
            return begin_erasure(*log, session.id, by->name, why);
          }));
  if (answer.find("hold") != nullptr) return refused_by_hold(answer);
  const auto finish = [&, durable = log->size()]() -> Result<void> {
    for (bool more = true; more;) {
      TRY_SET(more, in_transaction(*log, [&] { return sweep_erased(*log, durable); }));
    }
    int64_t unindexed = 0;
    TRY(scrub_files(*log, home, durable, unindexed));
    return in_transaction(*log, [&] { return finish_erasures(*log, durable); });
  };
  return with_progress(answer, finish());
}

}  // namespace interlock::engine
