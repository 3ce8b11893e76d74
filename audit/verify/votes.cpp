#include "audit/verify/votes.h"

#include "base/time/time.h"
#include "model/people/vote.h"

namespace interlock::audit {
namespace {

// A record is stamped a moment after its vote is found to be in time.
constexpr Millis kStampingDelay = kMinute;

// Whatever ended before this had ended when the daemon looked. It goes by the clock, where that differs from `time`.
std::string surely_past(const Json& envelope) {
  const Json& time = envelope[envelope.find("clock") != nullptr ? "clock" : "time"];
  return format_time(std::max<Millis>(parse_time(time.string()).value_or(TimeSpan()).first - kStampingDelay, 0));
}

}  // namespace

bool is_late(const Json& envelope, const std::string& deadline) { return deadline < surely_past(envelope); }

std::string VoteChecker::take(const Json& envelope) {
  if (const Approver* changed = roster_.apply(envelope)) has_keys_ = has_keys_ || !changed->keys.empty();
  if (envelope["kind"].string() == "signoff") return check_signoff(envelope);
  if (envelope["kind"].string() != "approval" || envelope["vote"].is_null()) return "";
  if (!has_keys_ && envelope["signature"].is_null()) return ++unsigned_, "";
  ++signed_;
  return check(envelope);
}

std::string VoteChecker::check_signoff(const Json& envelope) const {
  const Approver* holder = roster_.holder_of(envelope["key"].string());
  const bool is_good =
      holder != nullptr && holder->name == envelope["by"].string() && holder->may("review") &&
      is_signed_by(envelope["key"].string(), signoff_statement(origin_, envelope), envelope["signature"].string());
  return is_good ? "" : fmt::format("does not have the signature of {}, as a reviewer", envelope["by"].string());
}

std::string VoteChecker::check(const Json& envelope) {
  const Vote vote{envelope["approver"].string(), envelope["vote"] == Json("approve"), envelope["grant"]};
  const Approver* holder = roster_.holder_of(envelope["key"].string());
  if (holder == nullptr || holder->name != vote.approver) return "has no key that was enrolled for " + vote.approver;
  if (!holder->may("approve")) return fmt::format("is by {}, who did not have the role approve", vote.approver);

  const int64_t asked = envelope["decision"].integer();
  const Json decision = asked < envelope["index"].integer() ? earlier_(asked) : Json();
  if (decision["verdict"] != Json("ask") || decision["approval"] != envelope["approval"]) return "answers no request";
  const std::string& expires = envelope["expires"].string();
  const Json ballot = ballot_of(origin_, decision, expires);
  if (!is_signed_by(envelope["key"].string(), vote.statement(ballot), envelope["signature"].string())) {
    return fmt::format("does not have {}'s signature for that call, risk, grant and verdict", vote.approver);
  }
  if (is_late(envelope, expires)) return "was counted after its expiry";
  statements_.erase(statements_.begin(), statements_.lower_bound({surely_past(envelope), ""}));
  return statements_.emplace(expires, vote.statement(ballot)).second ? "" : "was counted twice";
}

}  // namespace interlock::audit
