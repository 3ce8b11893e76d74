#include "engine/journal/retry_queue.h"

#include "base/os/diagnostics.h"

namespace interlock::engine {
namespace {

// Work that fails in a log that can be written, as when it needs a new key, must neither slow nor stop other calls.
constexpr auto kPauseBeforeRetry = std::chrono::seconds(1);
constexpr int kMostFailures = 3600;

}  // namespace

Result<void> RetryQueue::run(Store& store) {
  for (Item& item : items_) {
    const auto now = std::chrono::steady_clock::now();
    if (now < item.due) continue;
    Result<void> done;
    TRY(store.log.attempt([&] {
      try {
        done = item.work(store);
      } catch (const std::exception& error) {
        done = invalid("internal error: {}", error.what());
      }
      return done.has_value();
    }));
    item.is_done = done || done.error().kind == Error::Kind::invalid || ++item.failures >= kMostFailures;
    if (done) continue;
    item.due = now + kPauseBeforeRetry;
    if (item.is_done) diagnose(Severity::error, "record_lost", "a record was lost: " + done.error().message);
  }
  return {};
}

void RetryQueue::settle(bool committed) {
  std::erase_if(items_, [&](const Item& item) { return committed && item.is_done; });
  for (Item& item : items_) item.is_done = false;
}

}  // namespace interlock::engine
