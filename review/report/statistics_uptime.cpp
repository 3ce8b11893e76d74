#include "review/report/statistics_uptime.h"

#include "model/records/record.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

// A busy machine may put a heartbeat off by this much.
constexpr Millis kHeartbeatSlack = kMinute;

}  // namespace

bool is_sign_of_life(const Json& envelope) {
  const std::string& kind = envelope["kind"].string();
  return kind != "origin" && !record::from_json(Json().set("kind", kind)).may_follow_a_stop();
}

void Uptime::take(const Json& envelope) {
  const std::string& kind = envelope["kind"].string();
  if (!is_sign_of_life(envelope) || (stopped_ && kind != "start")) return;
  const Millis time = stamp_of(envelope);
  if (kind == "start") {
    if (alive_) add_gap(time, stopped_ ? "stopped" : "crash", envelope["index"]);
    heartbeat_ = envelope["heartbeat_seconds"].integer() * kSecond;
  } else if (alive_ && time - *alive_ > heartbeat_ + heartbeat_ + kHeartbeatSlack) {
    add_gap(time, "silent", envelope["index"]);
  }
  alive_ = time;
  stopped_ = kind == "stop";
}

void Uptime::finish(const Json& next) {
  if (!alive_) return;
  const bool is_daemons = !next.is_null() && is_sign_of_life(next) && (!stopped_ || next["kind"] == Json("start"));
  if (is_daemons) return take(next);
  const Millis end = next.is_null() ? wall_clock() : stamp_of(next);
  if (stopped_ || end - *alive_ > heartbeat_ + heartbeat_ + kHeartbeatSlack)
    add_gap(end, stopped_ ? "stopped" : "silent", Json());
}

void Uptime::add_gap(Millis until, std::string_view cause, const Json& record) {
  const Millis from = std::max(*alive_, period_.from.value_or(*alive_));
  const Millis to = std::min(until, period_.to.value_or(until));
  if (to < from) return;
  total_ += to - from;
  gaps_.add(Json::object(
      {{"from", format_time(from)}, {"to", format_time(to)}, {"ms", to - from}, {"cause", cause}, {"index", record}}));
}

}  // namespace interlock::review
