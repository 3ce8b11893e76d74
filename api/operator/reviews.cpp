#include "api/operator/reviews.h"

#include "audit/read/damage.h"
#include "net/loop/detached.h"
#include "review/tasks.h"

namespace interlock::api {
namespace {

constexpr size_t kMaxReviews = 4;
constexpr size_t kPieceBytes = 128 << 10;
constexpr size_t kPieceRows = 200;
constexpr Millis kPiecePause = 250;
// A snapshot that is held open makes the log's WAL grow, and keeps an erasure from finishing.
constexpr auto kReaderPatience = std::chrono::seconds(60);

Result<review::Task> plan_request(const Json& request) {
  Fields fields(request);
  const std::string name = fields.name("task", Fields::Need::required);
  const Json& params = fields.object("params", Fields::Need::optional);
  TRY(fields.finish());
  return review::plan(name, params);
}

}  // namespace

class Reviews::Worker final : public review::Output, public std::enable_shared_from_this<Worker> {
 public:
  Worker(net::Loop& loop, Send send) : loop_(loop), send_(std::move(send)) {}

  void start(review::Task task, std::string home, Reply<Json> done) {
    done_ = std::move(done);
    thread_ = std::thread([this, task = std::move(task), home = std::move(home)] {
      Result<Json> summary = unavailable("the task was not done");
      try {
        summary = review::perform(task, home, *this);
        if (const Result<void> sent = flush(); summary && !sent) summary = Failure(sent.error());
      } catch (const std::exception& error) {
        summary = unavailable("internal error: {}", error.what());
      }
      on_loop([summary](Worker& self) { std::exchange(self.done_, nullptr)(summary); });
    });
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    room_.notify_one();
  }

  void join() {
    if (thread_.joinable()) thread_.join();
  }

  Result<void> row(const Json& row) override {
    rows_.push_back(row);
    return rows_.size() < kPieceRows ? Result<void>() : flush();
  }

  Result<void> bytes(std::string_view bytes) override {
    data_ += bytes;
    return data_.size() < kPieceBytes ? Result<void>() : flush();
  }

  Result<void> progress(int64_t done, int64_t total) override {
    progress_ = {done, total};
    return !cancelled_ && wall_clock() < next_piece_ ? Result<void>() : flush();
  }

 private:
  // By a weak pointer, so that all which the loop's thread gave is also dropped there.
  void on_loop(std::function<void(Worker&)> work) {
    loop_.post([weak = weak_from_this(), work = std::move(work)] {
      if (const auto self = weak.lock()) work(*self);
    });
  }

  Result<void> flush() {
    std::unique_lock lock(mutex_);
    if (!room_.wait_for(lock, kReaderPatience, [this] { return has_room_ || cancelled_; }) || cancelled_) {
      return unavailable("the task was ended, since nobody was reading its output");
    }
    has_room_ = false;
    next_piece_ = wall_clock() + kPiecePause;
    Json piece = Json::object({{"done", progress_.first}, {"total", progress_.second}});
    if (!rows_.empty()) piece.set("rows", std::exchange(rows_, {}));
    if (!data_.empty()) piece.set("data", to_base64(std::exchange(data_, {})));
    on_loop([piece = std::move(piece)](Worker& self) {
      self.send_(piece, [weak = self.weak_from_this()] {
        if (const auto live = weak.lock()) live->make_room();
      });
    });
    return {};
  }

  void make_room() {
    const std::lock_guard lock(mutex_);
    has_room_ = true;
    room_.notify_one();
  }

  net::Loop& loop_;
  Send send_;
  Reply<Json> done_;
  std::thread thread_;

  // For the task's thread.
  Json::Array rows_;
  std::string data_;
  std::pair<int64_t, int64_t> progress_;
  Millis next_piece_ = wall_clock() + kPiecePause;

  std::mutex mutex_;
  std::condition_variable room_;
  bool has_room_ = true;
  std::atomic<bool> cancelled_ = false;
};

Reviews::~Reviews() {
  for (const auto& worker : workers_) worker->cancel();
  for (const auto& worker : workers_) worker->join();
}

void Reviews::record_access(const Principal& who, const Json& request, const Reply<Json>& reply) {
  const Result<review::Task> task = plan_request(request);
  if (!task) return reply(Failure(task.error()));
  // Without the journal, which may hang on its disk.
  if (!task->reads_payloads && !task->is_notable) {
    const Result<Approver> by = api_.person(who, "review");
    return by ? reply(Json::object()) : reply(Failure(by.error()));
  }
  const auto work = [request](Store& store, const Approver& by) -> Result<Json> {
    TRY_SET(const int64_t record,
            store.log.append(review::access_fields(by.name, request["task"].string(), request["params"]),
                             audit::kSystemKey, review::access_payload(request["params"])));
    return Json::object({{"record", record}});
  };
  api_.read(who, "review", work, reply);
}

Result<void> Reviews::tell_damage(OperatorRequest& request) {
  TRY(request.admit(kAnyRole));
  const auto found = std::make_shared<Json>(Json::object());
  const auto look = [found, home = home_]() -> Result<void> {
    TRY_SET(const std::string damage, audit::known_damage(home));
    if (!damage.empty()) found->set("damage", damage);
    return {};
  };
  net::run_detached(loop_, look, engine::then(request.reply, [found, reply = request.reply] { reply(*found); }));
  return {};
}

std::shared_ptr<void> Reviews::run(const Principal& who, const Json& request, Send send, const Reply<Json>& reply) {
  const auto worker = std::make_shared<Worker>(loop_, std::move(send));
  record_access(who, request, [this, worker, request, reply](const Result<Json>& allowed) {
    if (!allowed) return reply(allowed);
    if (workers_.size() >= kMaxReviews)
      return reply(unavailable("{} reviews are running; try again when one has ended", kMaxReviews));
    const auto place = workers_.insert(workers_.end(), worker);
    worker->start(*plan_request(request), home_, [this, place, reply](const Result<Json>& summary) {
      (*place)->join();
      workers_.erase(place);
      reply(summary);
    });
  });
  return {nullptr, [weak = std::weak_ptr(worker)](void*) {
            if (const auto live = weak.lock()) live->cancel();
          }};
}

Result<void> Reviews::run_for_peer(OperatorRequest& request) {
  const auto task = std::make_shared<std::shared_ptr<void>>();
  const auto send = [peer = request.peer](Json piece, const net::Task& more) {
    peer->notify("output", std::move(piece));
    peer->is_behind() ? peer->when_drained(more) : more();
  };
  const auto when_gone = request.peer->when_gone([task] { task->reset(); });
  *task = run(request.who, request.params, send,
              [when_gone, reply = request.reply](Result<Json> summary) { reply(std::move(summary)); });
  return {};
}

void Reviews::add_methods(OperatorMethods& methods) {
  methods["review.run"] = std::bind_front(&Reviews::run_for_peer, this);
  // For a task that the caller runs itself.
  methods["review.record"] = [this](OperatorRequest& r) {
    return record_access(r.who, r.params, r.reply), Result<void>();
  };
  methods["log.damage"] = std::bind_front(&Reviews::tell_damage, this);
}

}  // namespace interlock::api
