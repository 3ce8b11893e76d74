#pragma once

#include <atomic>

#include "engine/state/store.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

namespace interlock::test {

// A real log with its tables, in a home of its own, under a clock that only the test moves.
struct ScratchStore {
  ScratchStore() {
    must(log->begin());
    must(store.migrate());
    must(log->commit());
  }

  Scratch home;
  std::atomic<Millis> now = wall_clock();
  std::unique_ptr<audit::Log> log = must(audit::Log::open(home.root(), [this] { return now.load(); }));
  engine::Store store{*log, home.root()};
};

}  // namespace interlock::test
