#include "console/feed.h"

namespace interlock::console {
namespace {

// Often enough that no proxy takes the stream for idle, and that a page soon notices a dead one.
constexpr Millis kPulse = 10 * kSecond;
// A browser needs one. Without a limit, one person could take every connection.
constexpr ptrdiff_t kMaxStreamsOfKey = 4;

}  // namespace

Feed::Event Feed::Event::of(const record::Record& record) {
  Event event{std::string(record.kind()), record.approval()};
  record.visit([&](const auto& body) {
    if constexpr (requires { body.state; }) event.state = codec::name_of(body.state);
  });
  if (const auto* vote = record.as<record::Approval>(); vote != nullptr && vote->is_vote())
    return {event.kind, event.approval, event.state, vote->approver, record.index};
  // A decision that opens no request is news because it used an approval or a grant.
  const auto* decision = record.as<record::Decision>();
  return decision != nullptr && !decision->opens ? Event{"use", event.approval, "used"} : event;
}

Feed::Feed(net::Loop& loop, std::function<bool(std::string_view key)> is_enrolled)
    : is_enrolled_(std::move(is_enrolled)), pulse_(loop) {
  beat();
}

void Feed::follow(const std::string& key, const net::Exchange& exchange) {
  std::erase_if(followers_, [](const Follower& follower) { return !follower.exchange.is_open(); });
  if (std::ranges::count(followers_, key, &Follower::key) >= kMaxStreamsOfKey) {
    std::ranges::find(followers_, key, &Follower::key)->exchange.finish();
  }
  // The header keeps nginx from holding lines back.
  exchange.begin({200, "application/x-ndjson", "{\"kind\":\"open\"}\n", {{"X-Accel-Buffering", "no"}}});
  followers_.push_back({key, exchange});
}

void Feed::tell(const Event& event) {
  const std::string line = codec::write(event).dump() + "\n";
  std::erase_if(followers_, [&](const Follower& follower) {
    if (!is_enrolled_(follower.key)) follower.exchange.finish();
    return !follower.exchange.send(line);
  });
}

void Feed::beat() {
  tell({"pulse"});
  pulse_.set(kPulse, [this] { beat(); });
}

}  // namespace interlock::console
