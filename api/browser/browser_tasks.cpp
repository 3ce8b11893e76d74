#include "api/browser/browser_tasks.h"

namespace interlock::api {
namespace {

// Each piece is checked as it is sent. This is for a task that is waiting, on its reader or on the disk.
constexpr Millis kSweepPause = 200;

}  // namespace

struct BrowserTasks::Run {
  std::string key;
  net::Exchange exchange;
  Reply<Json> refuse;
  std::shared_ptr<void> task;
  bool has_begun = false;

  void send(const Json& piece, net::Task more) {
    if (!std::exchange(has_begun, true))
      exchange.begin({200, "application/x-ndjson", "", {{"X-Accel-Buffering", "no"}}});
    exchange.send(piece.dump() + "\n");
    exchange.when_drained(std::move(more));
  }

  void end(const Result<Json>& summary) {
    task.reset();
    if (!has_begun) return refuse(summary);
    const Json last = summary ? Json().set("summary", *summary) : Json().set("error", summary.error().message);
    exchange.finish(last.dump() + "\n");
  }
};

void BrowserTasks::run(const std::string& key, const Json& request, const net::Exchange& exchange,
                       const Reply<Json>& refuse) {
  const auto run = runs_.emplace_back(std::make_shared<Run>(Run{key, exchange, refuse}));
  exchange.watch_client();
  const auto send = [this, run](const Json& piece, net::Task more) {
    if (may_go_on(*run)) run->send(piece, std::move(more));
  };
  run->task = reviews_.run(Principal::key_holder(key), request, send, [this, run](const Result<Json>& summary) {
    if (may_go_on(*run)) run->end(summary);
  });
  sweep();
}

// Ends the run if it may not.
bool BrowserTasks::may_go_on(Run& run) const {
  if (!run.exchange.is_open()) return run.task.reset(), false;
  const Result<Approver> reviewer = api_.person(Principal::key_holder(run.key), "review");
  if (!reviewer) run.end(Failure(reviewer.error()));
  return reviewer.has_value();
}

void BrowserTasks::sweep() {
  runs_.remove_if([this](const std::shared_ptr<Run>& run) { return !may_go_on(*run); });
  if (!runs_.empty()) watch_.set(kSweepPause, [this] { sweep(); });
}

}  // namespace interlock::api
