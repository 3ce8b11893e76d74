#include "audit/search/answers.h"

#include "audit/search/search.h"
#include "base/text/text.h"

namespace interlock::audit {
namespace {

constexpr size_t kMaxRemembered = 50'000;
// A request's expiry is recorded a little after it, and a vote's record a little after the vote was taken.
constexpr Millis kAnswerSlack = kMinute;

Millis time_in(const Json& text) { return parse_time(text.string()).value_or(TimeSpan()).first; }

}  // namespace

Result<Answers::Opening> Answers::opening_of(const Json& decision) {
  const std::string& id = decision["approval"].string();
  if (const auto known = openings_.find(id); known != openings_.end()) return known->second;
  Json first = decision;
  if (!first["opens"].boolean()) {
    const Search back{.run = {0, decision["index"].integer()}, .newest_first = true, .uses_index = uses_index_};
    TRY(search(source_, {.equal = {{"request", id}, {"kind", "decision"}}}, back, [&](const Json& earlier) {
      first = earlier;
      return !first["opens"].boolean();
    }));
  }
  if (openings_.size() >= kMaxRemembered) openings_.clear();
  // The first logs did not record how long a request could wait.
  const Millis expires = first["expires"].is_null() ? time_in(first["time"]) + (7 * kDay) : time_in(first["expires"]);
  return openings_[id] = {first["index"].integer(), expires};
}

void Answers::take(const Json& approval) {
  Json& answer = answers_[approval["approval"].string()];
  // An approval that is never used expires too, or is made void, but it was still given.
  if (answer["state"] == Json("approved") && approval["vote"].is_null()) answer.set("unused", approval["state"]);
  if (answer["state"].is_string() && answer["state"] != Json("pending")) return;
  answer.set("state", approval["state"]);
  if (approval["vote"].is_null()) return;
  Json vote = Json::object({{"record", approval["index"]}});
  for (const std::string_view key : {"approver", "vote", "time", "grant"}) {
    if (const Json* value = approval.find(key)) vote.set(key, *value);
  }
  answer.set("votes", Json(answer["votes"]).push(std::move(vote)));
}

Result<Json> Answers::to(const Json& envelope) {
  if (envelope["kind"] != Json("decision") || !envelope["approval"].is_string()) return Json();
  const std::string& id = envelope["approval"].string();
  TRY_SET(const Opening opening, opening_of(envelope));
  if (opening.record < read_.first || opening.record > read_.end || answers_.size() >= kMaxRemembered) {
    answers_.clear();
    read_ = {opening.record, opening.record};
  }
  Json& answer = answers_.try_emplace(id, Json::object({{"state", "pending"}})).first->second;
  const auto is_open = [&] { return answer["state"] == Json("pending"); };
  const auto may_change = [&] {
    return is_open() || (answer["state"] == Json("approved") && answer["unused"].is_null());
  };
  if (may_change()) {
    const Query wanted{.equal = {{"kind", "approval"}}, .period = {.to = opening.expires + kAnswerSlack}};
    const Search onward{.run = {read_.end, INT64_MAX}, .uses_index = uses_index_};
    TRY_SET(const Run left, search(source_, wanted, onward, [&](const Json& approval) {
              take(approval);
              return may_change();
            }));
    read_.end = left.first;
  }
  Json given = answer;
  if (given["votes"].is_null()) given.set("votes", Json::Array());
  return is_open() && wall_clock() > opening.expires ? given.set("state", "expired") : given;
}

std::string answer_text(const Json& answer) {
  Strings pieces;
  for (const Json& vote : answer["votes"].items()) {
    std::string time = vote["time"].string().substr(0, 19);
    std::ranges::replace(time, 'T', ' ');
    pieces.push_back(fmt::format("{} by {} at {} UTC{}", vote["vote"] == Json("approve") ? "approved" : "refused",
                                 vote["approver"].string(), time, vote["grant"].is_null() ? "" : ", with a grant"));
  }
  const std::string& state = answer["state"].string();
  if (state == "pending") pieces.emplace_back(pieces.empty() ? "waiting for an answer" : "waiting for more approvals");
  if (state == "expired") pieces.emplace_back(pieces.empty() ? "expired unanswered" : "expired short of approvals");
  if (state == "void") pieces.emplace_back("made void before it was settled");
  if (answer["unused"].is_string())
    pieces.emplace_back(answer["unused"] == Json("void") ? "made void before it was used" : "expired unused");
  return join(pieces, "; ");
}

}  // namespace interlock::audit
