#include "fleet/ship/shipping_loop.h"

#include <poll.h>

#include "base/time/steady_time.h"

namespace interlock::fleet {
namespace {

// With nothing new, it still asks this often where its rows end. So it refills a database that was restored.
constexpr Millis kIdleTurn = 10 * kSecond;
// From this pause between batches on, a connection costs the server more to keep than to make again.
constexpr Millis kHangUpFrom = 5 * kSecond;
constexpr Millis kFirstRetry = 100;
constexpr Millis kLastRetry = 5 * kSecond;

// So that a fleet whose database comes back does not knock all at once.
Millis spread(Millis pause) { return pause / 2 + pause * static_cast<uint8_t>(random_bytes(1)[0]) / 512; }

class ShippingLoop {
 public:
  ShippingLoop(Shipper& shipper, ApprovalRelay* relay, Millis every)
      : shipper_(shipper), relay_(relay), every_(every) {}

  Result<Shipper::Progress> run(const std::function<void(const std::string&)>& tell) {
    for (Millis retry = kFirstRetry;;) {
      const Result<void> done = step();
      if (!progress_.problem.empty()) return progress_;
      if (!done && done.error().kind == Error::Kind::invalid) return Failure(done.error());
      // Only what has changed, so that an outage is one line.
      const std::string news = done ? "shipping " + shipper_.origin() : done.error().message + "; trying again";
      if (news != std::exchange(told_, news)) tell(news);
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
    return relay_ != nullptr && progress_.problem.empty() ? relay_->step() : Result<void>();
  }

  Result<void> send_records() {
    TRY_SET(const int64_t size, shipper_.look());
    if (size != progress_.size || steady_time() >= next_turn_) {
      TRY_SET(progress_, shipper_.send_batch());
    }
    if (steady_time() >= next_turn_) {
      next_turn_ = steady_time() + kIdleTurn;
      if (relay_ != nullptr) relay_->resync();
    }
    next_look_ = progress_.size < progress_.log_size ? 0 : steady_time() + every_;
    return {};
  }

  void hang_up() {
    shipper_.hang_up();
    if (relay_ != nullptr) relay_->resync();
  }

  void rest() {
    if (relay_ != nullptr && relay_->has_more_to_do()) return;
    const bool awaits_votes = relay_ != nullptr && relay_->awaits_votes();
    if (every_ >= kHangUpFrom && next_look_ != 0 && !awaits_votes) hang_up();
    std::array<pollfd, 2> news = {{{relay_ != nullptr ? relay_->descriptor() : -1, POLLIN, 0},
                                   {awaits_votes ? shipper_.descriptor() : -1, POLLIN, 0}}};
    // A daemon that is away is looked for every second.
    const Millis longest = relay_ != nullptr && news[0].fd < 0 ? kSecond : every_;
    ::poll(news.data(), news.size(), static_cast<int>(std::clamp<Millis>(next_look_ - steady_time(), 0, longest)));
  }

  Shipper& shipper_;
  ApprovalRelay* relay_;
  Millis every_;
  Shipper::Progress progress_;
  Millis next_look_ = 0;
  Millis next_turn_ = 0;
  std::string told_;
};

}  // namespace

Result<Shipper::Progress> keep_shipping(Shipper& shipper, ApprovalRelay* relay, Millis every,
                                        const std::function<void(const std::string&)>& tell) {
  return ShippingLoop(shipper, relay, every).run(tell);
}

}  // namespace interlock::fleet
