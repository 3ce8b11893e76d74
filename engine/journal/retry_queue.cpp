#include "engine/journal/retry_queue.h"

#include "base/os/diagnostics.h"

namespace interlock::engine {
namespace {

// Work that fails in a log that can be written, as when it needs a new key, must neither slow nor stop other calls.
constexpr auto kDebtRetry = std::chrono::seconds(1);
constexpr int kMostDebtFailures = 3600;

}  // namespace

Result<void> RetryQueue::pay(audit::Log& log) {
  for (Debt& debt : debts_) {
    const auto now = std::chrono::steady_clock::now();
    if (now < debt.due) continue;
    Result<void> done;
    TRY(log.attempt([&] {
      try {
        done = debt.work(log);
      } catch (const std::exception& error) {
        done = invalid("internal error: {}", error.what());
      }
      return done.has_value();
    }));
    debt.is_paid = done || done.error().kind == Error::Kind::invalid || ++debt.failures >= kMostDebtFailures;
    if (done) continue;
    debt.due = now + kDebtRetry;
    if (debt.is_paid) diagnose(Severity::error, "record_lost", "a record was lost: " + done.error().message);
  }
  return {};
}

void RetryQueue::settle(bool committed) {
  std::erase_if(debts_, [&](const Debt& debt) { return committed && debt.is_paid; });
  for (Debt& debt : debts_) debt.is_paid = false;
}

}  // namespace interlock::engine
