#include "engine/journal/journal.h"

#include <pthread.h>

#include "base/os/diagnostics.h"

namespace interlock::engine {
namespace {

// Bounds how long the first call of a batch waits for the last.
constexpr size_t kMaxBatch = 256;
// For this long, work that arrives joins the open transaction, and so spares a sync of its own.
constexpr auto kBatchStaysOpen = std::chrono::milliseconds(2);

}  // namespace

Journal::Journal(net::Loop& loop, Store& store, Hooks hooks)
    : loop_(loop), store_(store), hooks_(std::move(hooks)), ticker_(loop), thread_([this] { serve(); }) {
  watch_deadlines();
}

Journal::~Journal() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Journal::between_commits(std::function<Result<void>(Store&)> work, Reply<void> reply) {
  const std::shared_ptr<Job> job = make_job<void>(std::move(work), std::move(reply), nullptr);
  job->alone = true;
  submit(job);
}

void Journal::submit(const std::shared_ptr<Job>& job) {
  job->tick = tick_;
  unanswered_.push_back(job);
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(job);
  }
  wake_.notify_one();
}

// A disk that hangs must give refusals, not silence. Work that commits after all is recorded, and nobody acts on it.
void Journal::watch_deadlines() {
  ticker_.set(kSecond, [this] { watch_deadlines(); });
  ++tick_;
  while (!unanswered_.empty() && (tick_ - unanswered_.front()->tick) * kSecond > kDeadline) {
    const std::shared_ptr<Job> job = std::move(unanswered_.front());
    unanswered_.pop_front();
    job->is_overdue = true;
    figures_.is_failing = true;
    if (job->awaits_outcome && job->is_claimed.exchange(true)) continue;
    job->abandoned = true;
    ++figures_.refused;
    std::exchange(job->reply, nullptr)(unavailable(
        "the log was not written within {} s, so the call is refused; check the disk", kDeadline / kSecond));
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(queue_, [](const std::shared_ptr<Job>& job) { return job->is_moot(); });
}

void Journal::note_figures(const Batch& batch) {
  if (!batch.committed) {
    figures_.refused += std::ssize(batch.jobs);
    if (!std::exchange(figures_.is_failing, true))
      diagnose(Severity::error, "log_failing",
               "calls are refused, since the log cannot be written: " + batch.committed.error().message);
  } else if (!batch.tally.records.empty()) {
    figures_.durable.add(batch.tally);
    figures_.commits.add(batch.time);
    if (std::exchange(figures_.is_failing, false))
      diagnose(Severity::info, "log_recovered", "the log is written again");
  }
}

void Journal::deliver(const Batch& batch) {
  note_figures(batch);
  for (const std::shared_ptr<Job>& job : batch.jobs) {
    job->work = nullptr;
    if (!job->is_overdue) unanswered_.pop_front();
    try {
      for (const record::Record& record : job->events) events_.publish(record);
      if (!job->abandoned) std::exchange(job->reply, nullptr)(job->committed);
      if (job->abandoned && job->has_worked && job->committed && job->late) job->late();
    } catch (const std::exception& error) {
      diagnose(Severity::error, "internal", fmt::format("internal error: {}", error.what()));
    }
  }
}

void Journal::serve() {
  ::pthread_setname_np(::pthread_self(), "journal");
  while (true) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
      if (queue_.empty()) return;
    }
    Batch batch;
    if (!fill(batch)) continue;
    const int64_t size = store_.log.size();
    batch.committed = run_batch(batch);
    if (!batch.committed) {
      store_.log.rollback();
      const Failure refusal =
          unavailable("the log cannot be written, so the call is refused: {}", batch.committed.error().message);
      for (const std::shared_ptr<Job>& job : batch.jobs) {
        job->committed = refusal;
        job->events.clear();
        if (!job->only_reads || !store_.log.was_tampered_with()) continue;
        job->committed = {};
        if (!store_.log.only_read([&] { perform(*job, store_); })) job->committed = refusal;
      }
    }
    // A commit to a file that was moved aside is refused, and is there all the same once the file is back.
    note_retries(batch, batch.committed || store_.log.size() != size);
    loop_.post([this, batch = std::move(batch)] { deliver(batch); });
  }
}

bool Journal::fill(Batch& batch) {
  const size_t before = batch.jobs.size();
  const std::lock_guard lock(mutex_);
  while (!queue_.empty() && batch.jobs.size() < kMaxBatch &&
         (batch.jobs.empty() || (!batch.jobs[0]->alone && !queue_.front()->alone))) {
    batch.jobs.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  return batch.jobs.size() > before;
}

Result<void> Journal::run_batch(Batch& batch) {
  if (batch.jobs[0]->alone) {
    batch.jobs[0]->work(store_);
    return {};
  }
  const auto elapsed = [began = std::chrono::steady_clock::now()] { return std::chrono::steady_clock::now() - began; };
  const Millis now = store_.log.now();
  if (has_gone_back(std::exchange(last_clock_, now), now)) retries_.add(hooks_.after_clock_step);
  TRY(store_.log.begin());
  TRY(retries_.run(store_));
  for (size_t next = 0; next < batch.jobs.size() || (elapsed() < kBatchStaysOpen && fill(batch)); ++next)
    TRY(run_job(*batch.jobs[next], batch.tally));
  TRY(store_.log.commit());
  batch.time = elapsed();
  return {};
}

void Journal::perform(Job& job, Store& store) {
  try {
    job.has_worked = job.may_begin() && job.work(store);
  } catch (const std::exception& error) {
    job.committed = unavailable("internal error, so the call is refused: {}", error.what());
  }
}

Result<void> Journal::run_job(Job& job, Tally& tally) {
  TRY(store_.log.attempt([&] { return perform(job, store_), job.has_worked; }));
  job.events = store_.log.take_appended();
  for (const record::Record& record : job.events) tally.count(record);
  std::erase_if(job.events, std::not_fn(Events::concerns_operators));
  return hooks_.after_events(store_, job.events);
}

void Journal::note_retries(const Batch& batch, bool committed) {
  retries_.settle(committed);
  for (const std::shared_ptr<Job>& job : batch.jobs) {
    if (job->retry && !(committed && job->has_worked)) retries_.add(job->retry);
  }
}

}  // namespace interlock::engine
