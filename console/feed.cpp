#include "console/feed.h"

namespace interlock::console {
namespace {

// Often enough that no proxy takes the stream for idle, and that a page soon notices a dead one.
constexpr Millis kPulse = 10 * kSecond;
// A browser needs one. Without a limit, one person could take every connection.
constexpr ptrdiff_t kMaxStreamsOfKey = 4;

Json outline(const Json& envelope) {
  Json event = Json::object();
  for (const std::string_view key : {"kind", "approval", "state"}) {
    if (const Json* value = envelope.find(key)) event.set(key, *value);
  }
  if (envelope.find("vote") != nullptr) event.set("approver", envelope["approver"]).set("index", envelope["index"]);
  // A decision that opens no request is news because it used an approval or a grant.
  if (event["kind"] == Json("decision") && !envelope["opens"].boolean()) event.set("kind", "use").set("state", "used");
  return event;
}

}  // namespace

Feed::Feed(net::Loop& loop, const Backend& backend) : backend_(backend), pulse_(loop) { beat(); }

void Feed::follow(const std::string& key, const net::Exchange& exchange) {
  std::erase_if(followers_, [](const Follower& follower) { return !follower.exchange.is_open(); });
  if (std::ranges::count(followers_, key, &Follower::key) >= kMaxStreamsOfKey) {
    std::ranges::find(followers_, key, &Follower::key)->exchange.finish();
  }
  // The header keeps nginx from holding lines back.
  exchange.begin({200, "application/x-ndjson", "{\"kind\":\"open\"}\n", {{"X-Accel-Buffering", "no"}}});
  followers_.push_back({key, exchange});
}

void Feed::tell(const Json& envelope) {
  const std::string line = outline(envelope).dump() + "\n";
  std::erase_if(followers_, [&](const Follower& follower) {
    if (backend_.holder_of(follower.key) == nullptr) follower.exchange.finish();
    return !follower.exchange.send(line);
  });
}

void Feed::beat() {
  tell(Json::object({{"kind", "pulse"}}));
  pulse_.set(kPulse, [this] { beat(); });
}

}  // namespace interlock::console
