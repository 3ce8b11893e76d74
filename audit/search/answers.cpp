#include "audit/search/answers.h"

#include "audit/search/search.h"

namespace interlock::audit {
namespace {

using State = Answer::State;

constexpr size_t kMaxRemembered = 50'000;
// A request's expiry is recorded a little after it, and a vote's record a little after the vote was taken.
constexpr Millis kAnswerSlack = kMinute;
// In a damaged log, the record that says when a request expires may be lost.
constexpr Millis kLongestWait = 7 * kDay;

}  // namespace

Result<Answers::Opening> Answers::opening_of(const record::Record& decision) {
  const std::string& id = decision.approval();
  if (const auto known = openings_.find(id); known != openings_.end()) return known->second;
  Opening opening;
  const auto look_further = [&](const record::Record& record) {
    const record::Decision& held = *record.as<record::Decision>();
    const Result<TimeSpan> expires = parse_time(held.expires);
    opening = {record.index, expires ? expires->first : time_of(record) + kLongestWait};
    return !held.opens;
  };
  if (look_further(decision)) {
    const Search back{.run = {0, decision.index}, .newest_first = true, .uses_index = uses_index_};
    TRY(search(source_, {.equal = {{"request", id}, {"kind", "decision"}}}, back, look_further));
  }
  if (openings_.size() >= kMaxRemembered) openings_.clear();
  return openings_[id] = opening;
}

void Answers::take(const record::Record& record, const record::Approval& approval) {
  Answer& answer = answers_[approval.approval];
  // An approval that is never used expires too, or is made void, but it was still given.
  if (answer.state == State::approved && !approval.is_vote()) answer.unused = approval.state;
  if (answer.state != State::pending) return;
  answer.state = approval.state;
  if (approval.is_vote())
    answer.votes.push_back({record.index, approval.approver, approval.vote, record.time, approval.grant});
}

Result<std::optional<Answer>> Answers::to(const record::Record& record) {
  if (!record.is<record::Decision>() || record.approval().empty()) return std::nullopt;
  TRY_SET(const Opening opening, opening_of(record));
  if (opening.record < read_.first || opening.record > read_.end || answers_.size() >= kMaxRemembered) {
    answers_.clear();
    read_ = {opening.record, opening.record};
  }
  const Answer& answer = answers_[record.approval()];
  const auto may_change = [&] {
    return answer.state == State::pending || (answer.state == State::approved && !answer.unused);
  };
  if (may_change()) {
    const Query wanted{.equal = {{"kind", "approval"}}, .period = {.to = opening.expires + kAnswerSlack}};
    const Search onward{.run = {read_.end, INT64_MAX}, .uses_index = uses_index_};
    TRY_SET(const Run left, search(source_, wanted, onward, [&](const record::Record& later) {
              take(later, *later.as<record::Approval>());
              return may_change();
            }));
    read_.end = left.first;
  }
  Answer given = answer;
  if (given.state == State::pending && wall_clock() > opening.expires) given.state = State::expired;
  return given;
}

std::string Answer::text() const {
  Strings pieces;
  for (const Vote& vote : votes) {
    std::string time = vote.time.substr(0, 19);
    std::ranges::replace(time, 'T', ' ');
    pieces.push_back(fmt::format("{} by {} at {} UTC{}",
                                 vote.vote == record::Approval::Vote::approve ? "approved" : "refused", vote.approver,
                                 time, vote.grant ? ", with a grant" : ""));
  }
  if (state == State::pending)
    pieces.emplace_back(votes.empty() ? "waiting for an answer" : "waiting for more approvals");
  if (state == State::expired) pieces.emplace_back(votes.empty() ? "expired unanswered" : "expired short of approvals");
  if (state == State::voided) pieces.emplace_back("made void before it was settled");
  if (unused) pieces.emplace_back(unused == State::voided ? "made void before it was used" : "expired unused");
  return join(pieces, "; ");
}

}  // namespace interlock::audit
