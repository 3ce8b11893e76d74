#include "engine/journal/journal.h"

#include <filesystem>
#include <semaphore>

#include "audit/read/snapshot.h"
#include "engine/journal/fair_queue.h"
#include "tests/support/store.h"

namespace interlock::test {
namespace {

using engine::Journal;
using engine::Store;

// Work that holds the journal's thread until the test lets it go, as a disk that hangs would.
struct Stall {
  std::binary_semaphore entered{0};
  std::binary_semaphore released{0};

  std::function<Result<int64_t>(Store&)> work() {
    return [this](Store& store) {
      entered.release();
      released.acquire();
      return store.log.append(record::Heartbeat());
    };
  }
};

struct RunningJournal : ScratchStore {
  net::Loop loop;
  Strings heard;
  std::atomic<int> clock_steps = 0;
  Journal journal{loop,
                  store,
                  {[this](Store&) { return ++clock_steps, Result<void>(); },
                   [](Store&, const std::vector<record::Record>&) { return Result<void>(); }}};

  Reply<int64_t> note(const std::string& name) {
    return [this, name](const Result<int64_t>& index) {
      heard.push_back(index ? fmt::format("{} {}", name, *index) : name + ": " + index.error().message);
    };
  }
  // Runs the loop until all that was submitted has been answered.
  void drain() {
    journal.commit<void>([](Store&) { return Result<void>(); }, [this](const Result<void>&) { loop.stop(); });
    loop.run();
  }
  void pass_deadline() {
    for (Millis passed = 0; passed <= Journal::kDeadline; passed += kSecond) journal.watch_deadlines();
  }
  int64_t durable_size() const { return must(must(audit::Snapshot::open(home.root())).records().size()); }
};

Result<int64_t> beat(Store& store) { return store.log.append(record::Heartbeat()); }

}  // namespace

TEST_CASE("the journal answers in order, and each answer finds its record on disk") {
  RunningJournal it;
  std::vector<int64_t> answered;
  for (int i = 0; i < 300; ++i) {
    it.journal.commit<int64_t>(beat, [&](const Result<int64_t>& index) {
      if (index && *index < it.durable_size()) answered.push_back(*index);
    });
  }
  it.drain();
  REQUIRE(answered.size() == 300);
  CHECK(std::ranges::is_sorted(answered));
}

TEST_CASE("work that fails or throws keeps neither its record nor its state, and harms no neighbour") {
  RunningJournal it;
  const auto write_then = [](bool throws) {
    return [throws](Store& store) -> Result<int64_t> {
      TRY(store.background_jobs.set(7, true));
      TRY(beat(store));
      if (throws) throw std::runtime_error("thrown");
      return invalid("refused");
    };
  };
  it.journal.commit<int64_t>(beat, it.note("first"));
  it.journal.commit<int64_t>(write_then(false), it.note("failing"));
  it.journal.commit<int64_t>(write_then(true), it.note("throwing"));
  it.journal.commit<int64_t>(beat, it.note("last"));
  it.journal.commit<int64_t>([](Store& store) { return std::ssize(store.background_jobs.take_all().value()); },
                             it.note("jobs"));
  it.drain();
  CHECK(it.heard == Strings{"first 1", "failing: refused", "throwing: internal error, so the call is refused: thrown",
                            "last 2", "jobs 0"});
}

TEST_CASE("at the deadline all work is refused: what had begun is told of late, and the rest is never done") {
  Stall stall;
  RunningJournal it;
  it.journal.commit<int64_t>(stall.work(), it.note("begun"), it.note("late"));
  stall.entered.acquire();
  it.journal.commit<int64_t>(beat, it.note("waiting"), it.note("never"));
  it.pass_deadline();
  stall.released.release();
  it.drain();
  const std::string refused = ": the log was not written within 10 s, so the call is refused; check the disk";
  CHECK(it.heard == Strings{"begun" + refused, "waiting" + refused, "late 1"});
  CHECK(it.durable_size() == 2);
}

TEST_CASE("an operator's change that has begun is not refused at the deadline, and one that has not is never made") {
  Stall stall;
  RunningJournal it;
  it.journal.commit_or_not<int64_t>(stall.work(), it.note("begun"));
  stall.entered.acquire();
  it.journal.commit_or_not<int64_t>(beat, it.note("waiting"));
  it.pass_deadline();
  stall.released.release();
  it.drain();
  REQUIRE(it.heard.size() == 2);
  CHECK(has(it.heard[0], "waiting: the log was not written"));
  CHECK(it.heard[1] == "begun 1");
  CHECK(it.durable_size() == 2);
}

TEST_CASE("what has happened already is recorded once, ahead of later work, although its first try was refused") {
  RunningJournal it;
  const auto fails_at_first = [tries = std::make_shared<int>()](Store& store) -> Result<int64_t> {
    if (++*tries == 1) return unavailable("no room");
    return beat(store);
  };
  it.journal.commit_or_retry<int64_t>(fails_at_first, [&](const Result<int64_t>& refused) {
    it.note("owed")(refused);
    it.journal.commit<int64_t>(beat, [&](const Result<int64_t>& next) {
      it.note("next")(next);
      it.journal.commit<int64_t>(beat, [&](const Result<int64_t>& last) { it.note("last")(last), it.loop.stop(); });
    });
  });
  it.loop.run();
  CHECK(it.heard == Strings{"owed: no room", "next 2", "last 3"});
}

TEST_CASE("a log that was moved aside refuses every change, and can still be read") {
  RunningJournal it;
  std::filesystem::rename(it.home.path("audit.db"), it.home.path("aside.db"));
  it.journal.commit<int64_t>(beat, it.note("change"));
  it.journal.read<int64_t>([](Store& store) { return store.log.records().size(); }, it.note("read"));
  it.drain();
  REQUIRE(it.heard.size() == 2);
  CHECK(has(it.heard[0], "change: the log cannot be written"));
  CHECK(it.heard[1] == "read 1");
}

TEST_CASE("operators hear of a record that concerns them just before its reply, and of no other") {
  RunningJournal it;
  const auto listener =
      it.journal.events().subscribe([&](const record::Record& event) { it.heard.emplace_back(event.kind()); });
  it.journal.commit<int64_t>(beat, it.note("beat"));
  it.journal.commit<int64_t>([](Store& store) { return store.log.append(record::Resume{.all = true}); },
                             it.note("resumed"));
  it.drain();
  CHECK(it.heard == Strings{"beat 1", "resume", "resumed 2"});
}

TEST_CASE("the journal notices a clock that goes back by over a minute, and not by less") {
  const Millis step = GENERATE(kMinute, kMinute + 1);
  RunningJournal it;
  it.now -= step;
  it.drain();
  CHECK(it.clock_steps == (step > kMinute ? 1 : 0));
}

TEST_CASE("steps are taken in order until one fails") {
  std::string taken;
  const auto step = [&](char name, bool works) -> engine::Step {
    return [&taken, name, works](const Reply<void>& done) { taken += name, works ? done({}) : done(invalid("no")); };
  };
  const Reply<void> end = [&](const Result<void>& result) { taken += result ? " done " : " failed "; };
  engine::run_steps({step('a', true), step('b', true)}, end);
  engine::run_steps({step('a', true), step('b', false), step('c', true)}, end);
  CHECK(taken == "ab done ab failed ");
}

TEST_CASE("an agent that is alone may fill a batch, and beside another it waits its turn") {
  using engine::FairQueue;
  FairQueue::Clock::time_point now(std::chrono::hours(1));
  FairQueue queue([&] { return now; });
  const AgentId busy{"busy", 1};
  const auto take_all = [&] {
    std::vector<FairQueue::Done> turns;
    while (FairQueue::Done turn = queue.try_take(busy, 0)) turns.push_back(std::move(turn));
    return turns;
  };
  const std::vector<FairQueue::Done> alone = take_all();
  CHECK(alone.size() == FairQueue::kAloneWeight);
  CHECK(queue.try_take({"other", 2}, 0));
  for (const FairQueue::Done& done : alone) done();
  const std::vector<FairQueue::Done> shared = take_all();
  CHECK(shared.size() == FairQueue::kSharedWeight);

  Strings started;
  const auto start = [&](const Result<FairQueue::Done>& turn) {
    started.push_back(turn ? "turn" : turn.error().message);
  };
  queue.wait(busy, 0, start);
  queue.wait(busy, 0, start);
  shared[0]();
  CHECK(started == Strings{"turn"});
  now += FairQueue::kLongestWait + std::chrono::seconds(1);
  shared[1]();
  REQUIRE(started.size() == 2);
  CHECK(has(started[1], "waited 10 s"));
}

}  // namespace interlock::test
