// `fleet ship`: once, or for as long as it is left running.

#include <poll.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "base/json/fields.h"
#include "cli/print.h"
#include "console/proofs.h"
#include "fleet/commands/commands.h"
#include "fleet/queue/approval_relay.h"
#include "fleet/ship/shipper.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

using console::steady_time;

// With nothing new, it still asks this often where its rows end. So it refills a database that was restored.
constexpr Millis kIdleTurn = 10 * kSecond;
// From this pause between batches on, a connection costs the server more to keep than to make again.
constexpr Millis kHangUpFrom = 5 * kSecond;
constexpr Millis kFirstRetry = 100;
constexpr Millis kLastRetry = 5 * kSecond;

int report_divergence(const Shipper::Progress& progress) {
  complain(fmt::format(
      "this host's log {}: it has {} records, and the database {}. Nothing was sent or overwritten, and `interlock "
      "fleet "
      "verify` now reports it. Keep the home as evidence, and go on under a new origin with `interlock audit restore`",
      progress.problem == "forked" ? "has forked from what it shipped" : "was rolled back", progress.log_size,
      progress.size));
  return kNotRight;
}

// Up to the size that the log had at the start, however busy its daemon is.
Result<int> ship_once(const Invocation& given, Shipper& shipper, int64_t goal) {
  int64_t sent = 0;
  Shipper::Progress progress;
  do {
    TRY_SET(progress, shipper.send_batch());
    if (!progress.problem.empty()) return report_divergence(progress);
    sent += progress.sent;
  } while (progress.size < goal && progress.sent > 0);
  given.json
      ? print_json(Json::object({{"origin", shipper.origin()}, {"sent", sent}, {"records", progress.size}}))
      : print_line(fmt::format("Sent {} records; the database has {} of {}.", sent, progress.size, shipper.origin()));
  return kDone;
}

// So that a fleet whose database comes back does not knock all at once.
Millis spread(Millis pause) { return pause / 2 + pause * static_cast<uint8_t>(random_bytes(1)[0]) / 512; }

class Shipping {
 public:
  // `courier` may be null.
  Shipping(Shipper& shipper, ApprovalRelay* courier, Millis every)
      : shipper_(shipper), courier_(courier), every_(every) {}

  Result<int> run() {
    for (Millis retry = kFirstRetry;;) {
      const Result<void> done = step();
      if (!progress_.problem.empty()) return report_divergence(progress_);
      if (!done && done.error().kind == Error::Kind::invalid) return Failure(done.error());
      say(done ? "shipping " + shipper_.origin() : done.error().message + "; trying again");
      if (done) {
        retry = kFirstRetry;
        rest();
        continue;
      }
      hang_up();
      next_look_ = next_turn_ = 0;
      ::poll(nullptr, 0, static_cast<int>(spread(retry)));
      retry = std::min(retry * 2, kLastRetry);
    }
  }

 private:
  Result<void> step() {
    if (steady_time() >= next_look_) TRY(send_records());
    return courier_ != nullptr && progress_.problem.empty() ? courier_->step() : Result<void>();
  }

  Result<void> send_records() {
    TRY_SET(const int64_t size, shipper_.look());
    if (size != progress_.size || steady_time() >= next_turn_) {
      TRY_SET(progress_, shipper_.send_batch());
    }
    if (steady_time() >= next_turn_) {
      next_turn_ = steady_time() + kIdleTurn;
      if (courier_ != nullptr) courier_->doubt();
    }
    next_look_ = progress_.size < progress_.log_size ? 0 : steady_time() + every_;
    return {};
  }

  void hang_up() {
    shipper_.hang_up();
    if (courier_ != nullptr) courier_->doubt();
  }

  void rest() {
    if (courier_ != nullptr && courier_->has_more_to_do()) return;
    const bool awaits_votes = courier_ != nullptr && courier_->awaits_votes();
    if (every_ >= kHangUpFrom && next_look_ != 0 && !awaits_votes) hang_up();
    std::array<pollfd, 2> news = {{{courier_ != nullptr ? courier_->descriptor() : -1, POLLIN, 0},
                                   {awaits_votes ? shipper_.descriptor() : -1, POLLIN, 0}}};
    // A daemon that is away is looked for every second.
    const Millis longest = courier_ != nullptr && news[0].fd < 0 ? kSecond : every_;
    ::poll(news.data(), news.size(), static_cast<int>(std::clamp<Millis>(next_look_ - steady_time(), 0, longest)));
  }

  // Only what has changed, so that an outage is one line.
  void say(const std::string& news) {
    if (news != std::exchange(said_, news)) complain(news);
  }

  Shipper& shipper_;
  ApprovalRelay* courier_;
  Millis every_;
  Shipper::Progress progress_;
  Millis next_look_ = 0;
  Millis next_turn_ = 0;
  std::string said_;
};

Result<std::string> host_name(const Invocation& given) {
  std::array<char, HOST_NAME_MAX + 1> own{};
  ::gethostname(own.data(), own.size() - 1);
  const Json named = Json().set("--name", given.has("--name") ? given.text("--name") : own.data());
  Fields fields(named);
  std::string name = fields.name("--name", Fields::Need::required);
  TRY(fields.finish());
  return name;
}

}  // namespace

Result<int> ship(const Invocation& given) {
  TRY_SET(const Address address, Address::of(given));
  TRY_SET(const std::string name, host_name(given));
  TRY_SET(const Millis every, duration_of(given, "--every", kSecond));
  if (every < kSecond || every > kHour) return invalid("--every is from 1s to 1h");
  Shipper shipper(given.home.path, address, name, lower(trim(given.text("--region"))));
  if (given.has("--once")) {
    TRY_SET(const int64_t size, shipper.look());
    return ship_once(given, shipper, size);
  }
  // It may be ended at any moment, and must be, even while a server keeps it waiting.
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { ::_exit(kDone); });
  std::signal(SIGPIPE, SIG_IGN);
  ApprovalRelay courier(given.home, shipper);
  return Shipping(shipper, given.has("--no-requests") ? nullptr : &courier, every).run();
}

}  // namespace interlock::fleet
