// What counts against a session's budget for sending to strangers.

#include "sandbox/filters/upload_budget.h"

#include <random>

#include "tests/support/catch.h"

namespace interlock::test {
namespace {

using sandbox::Meter;
using sandbox::UploadBudget;

TEST_CASE("a body has the budget to the byte, and what is refused costs nothing") {
  UploadBudget budget;
  Meter meter(budget, Meter::Kind::request, {.earlier = {.uploads = 1000}});
  const auto left = static_cast<uint64_t>(UploadBudget::kLimit.uploads - 1000);
  CHECK(!meter.open("POST /", UINT64_MAX));
  CHECK(!meter.open("POST /", left + 1));
  CHECK(budget.sent() == Sent{.uploads = 1000});
  CHECK((meter.open("POST /", left) && meter.send(left)));
  CHECK(!meter.send(1));
  CHECK(Meter(budget, Meter::Kind::request, {}).open("GET /", 0));
  meter.release(false);
  CHECK(budget.sent().uploads == 1000);
  meter.release(true);
  CHECK(budget.sent() == Sent());
}

TEST_CASE("an audit during an installation and the acknowledgements of a download are no uploads") {
  UploadBudget budget;
  for (int i = 0; i < 30; ++i) CHECK(Meter(budget, Meter::Kind::tunnel, {.installs = true}).send(20'000));
  Meter download(budget, Meter::Kind::tunnel, {});
  bool has_room = true;
  for (int i = 0; i < 500'000; ++i) {
    download.received(16 << 10);
    has_room = has_room && download.send(48);
  }
  CHECK((has_room && budget.sent().uploads == 0));
}

TEST_CASE("however it is split and answered, no more leaves than the limits and a 256th of the answers") {
  std::mt19937 random(18);
  for (const uint64_t piece : {100U, 1000U, 30'000U}) {
    UploadBudget budget;
    uint64_t sent = 0;
    uint64_t received = 0;
    for (int connection = 0; connection < 3000; ++connection) {
      Meter meter(budget, static_cast<Meter::Kind>(random() % 3), {.installs = random() % 2 == 0});
      meter.expect_hello(random() % 5000);
      for (int turn = 0; turn < 30; ++turn) {
        const uint64_t size = random() % piece;
        const uint64_t answer = random() % 2000;
        if (meter.send(size)) sent += size;
        meter.received(answer);
        received += answer;
      }
    }
    constexpr auto kMost = static_cast<uint64_t>(UploadBudget::kLimit.requests + UploadBudget::kLimit.uploads);
    CHECK((sent > kMost / 2 && sent <= kMost + received / 256));
  }
}

}  // namespace
}  // namespace interlock::test
