#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/journal/events.h"
#include "engine/journal/retry_queue.h"
#include "engine/journal/steps.h"
#include "engine/journal/tally.h"

namespace interlock::engine {

// A clock that has gone back would make every request and grant last that much longer than a person meant.
inline bool has_gone_back(Millis before, Millis now) { return now < before - kMinute; }

// The thread that owns the store. All state that decisions depend on is read and written there, one piece of work after
// another, so no two calls can race. Whatever is waiting shares one transaction, one signature and one sync.
class Journal {
 public:
  static constexpr Millis kDeadline = 10 * kSecond;

  // What must be committed together with its cause, whichever work that is.
  struct Hooks {
    RetryQueue::Work after_clock_step;  // the clock has gone back
    std::function<Result<void>(Store&, const std::vector<record::Record>&)> after_events;
  };

  // From here on, nothing else may use `store`.
  Journal(net::Loop& loop, Store& store, Hooks hooks);
  ~Journal();

  // Runs `work` on the journal's thread. If it fails, nothing that it wrote is kept. `reply` gets its value only once
  // that is durable, and otherwise an error, at the latest after the deadline. Replies come in the order of the work.
  // If the work is committed after `reply` was refused for the deadline, `late` gets its value.
  template <typename T>
  void commit(std::function<Result<T>(Store&)> work, Reply<T> reply, Reply<T> late = nullptr) {
    submit(make_job<T>(std::move(work), std::move(reply), std::move(late)));
  }

  // The same for work that appends no record but an `access`. It is done even if the log has been tampered with.
  template <typename T>
  void read(std::function<Result<T>(Store&)> work, Reply<T> reply) {
    const std::shared_ptr<Job> job = make_job<T>(std::move(work), std::move(reply), nullptr);
    job->only_reads = true;
    submit(job);
  }

  // For an operator's change, which must not be reported as refused and then be made. Until the work has begun it is
  // refused at the deadline like any other. After that, `reply` waits for the disk however long that takes.
  template <typename T>
  void commit_or_not(std::function<Result<T>(Store&)> work, Reply<T> reply) {
    const std::shared_ptr<Job> job = make_job<T>(std::move(work), std::move(reply), nullptr);
    job->awaits_outcome = true;
    submit(job);
  }

  // For what has happened already. If `reply` gets an error, the work is still done, once, as soon as it can be.
  template <typename T>
  void commit_or_retry(std::function<Result<T>(Store&)> work, Reply<T> reply) {
    const auto shared = std::make_shared<const decltype(work)>(std::move(work));
    const std::shared_ptr<Job> job =
        make_job<T>([shared](Store& store) { return (*shared)(store); }, std::move(reply), nullptr);
    job->retry = [shared](Store& store) -> Result<void> {
      TRY((*shared)(store));
      return {};
    };
    submit(job);
  }

  // The same outside any transaction, for work on the database's files. It must append nothing.
  void between_commits(std::function<Result<void>(Store&)> work, Reply<void> reply);

  // `commit`, as one of several steps.
  Step step(RetryQueue::Work work) {
    return [this, work = std::move(work)](const Reply<void>& done) { commit<void>(work, done); };
  }

  // Counts one more second against the work that is unanswered. The journal's own timer calls it.
  void watch_deadlines();

  // It hears of each piece of work's records just before its reply.
  Events& events() { return events_; }
  const JournalFigures& figures() const { return figures_; }

 private:
  struct Job {
    std::function<bool(Store&)> work;
    Reply<void> reply;  // for the loop's thread alone
    net::Task late;     // likewise
    RetryQueue::Work retry;
    bool has_worked = false;
    Result<void> committed;
    std::vector<record::Record> events;
    bool alone = false;
    bool only_reads = false;
    int64_t tick = 0;
    bool awaits_outcome = false;
    bool is_overdue = false;               // for the loop's thread alone
    std::atomic<bool> is_claimed = false;  // by the journal to run it, or by the deadline to refuse it
    std::atomic<bool> abandoned = false;

    bool is_moot() const { return abandoned && !retry; }
    bool may_begin() { return awaits_outcome ? !is_claimed.exchange(true) : !is_moot(); }
  };
  struct Batch {
    std::vector<std::shared_ptr<Job>> jobs;
    Result<void> committed;
    Tally tally;
    std::chrono::steady_clock::duration time{};
  };

  template <typename T>
  static std::shared_ptr<Job> make_job(std::function<Result<T>(Store&)> work, Reply<T> reply, Reply<T> late) {
    const auto result = std::make_shared<Result<T>>(unavailable("the work was not done"));
    auto job = std::make_shared<Job>();
    job->work = [result, work = std::move(work)](Store& store) { return (*result = work(store)).has_value(); };
    job->reply = [result, reply = std::move(reply)](const Result<void>& committed) {
      reply(committed ? std::move(*result) : Result<T>(Failure(committed.error())));
    };
    if (late) job->late = [result, late = std::move(late)] { late(std::move(*result)); };
    return job;
  }

  void submit(const std::shared_ptr<Job>& job);
  void deliver(const Batch& batch);
  void note_figures(const Batch& batch);
  void serve();
  // Moves what is waiting into the batch, as far as it has room. Returns whether there was any.
  bool fill(Batch& batch);
  Result<void> run_batch(Batch& batch);
  Result<void> run_job(Job& job, Tally& tally);
  static void perform(Job& job, Store& store);
  void note_retries(const Batch& batch, bool committed);

  net::Loop& loop_;
  Store& store_;
  Hooks hooks_;
  RetryQueue retries_;
  Millis last_clock_ = store_.log.now();
  Events events_;
  net::Timer ticker_;
  int64_t tick_ = 0;
  std::deque<std::shared_ptr<Job>> unanswered_;
  JournalFigures figures_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Job>> queue_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace interlock::engine
