#include "review/read/matcher.h"

#include "audit/query/facets.h"
#include "audit/search/search.h"

namespace interlock::review {
namespace {

constexpr int64_t kMostReadForPaths = 1000;
constexpr size_t kMaxFullPaths = 200;

}  // namespace

Result<audit::Query> with_full_paths(audit::Source& source, audit::Query wanted, Reading reading) {
  if (!wanted.equal.contains("file") || wanted.equal.at("file").starts_with('/')) return wanted;
  const audit::Facet& facet = *audit::find_facet("file");
  const std::string name = wanted.equal.at("file");
  const auto take = [&](const Record& record) -> Result<bool> {
    TRY_SET(const audit::Payload payload, source.payload_noting_damage(record));
    for (const std::string& path : audit::values_of(facet, record, payload.content)) {
      if (path.starts_with('/') && wanted.full_paths.size() < kMaxFullPaths && audit::is_match(facet, name, path))
        add_once(wanted.full_paths, path);
    }
    return wanted.full_paths.size() < kMaxFullPaths;
  };
  TRY(audit::search(source, {.equal = {{"file", name}}}, {.newest_first = true, .most_read = kMostReadForPaths}, take));
  if (reading == Reading::whole) TRY(audit::search(source, {.period = wanted.period}, {.uses_index = false}, take));
  return wanted;
}

bool asks_about_calls(const audit::Query& wanted) {
  const auto is_given = [&](const char* name) { return wanted.equal.contains(name); };
  if (is_given("kind")) return wanted.equal.at("kind") == "decision";
  return wanted.score || std::ranges::any_of(std::array{"verdict", "would", "tool", "rule", "deciding_rule", "call",
                                                        "policy", "file", "destination", "principal"},
                                             is_given);
}

Matcher::Matcher(audit::Source& source, const audit::Query& wanted, Reading reading)
    : source_(source),
      wanted_(wanted),
      answers_(source, reading == Reading::indexed),
      caveats_(wanted, reading == Reading::whole) {
  if (!asks_about_calls(wanted)) return;
  for (const char* name : {"approver", "vote"}) of_votes_.equal.insert(wanted_.equal.extract(name));
}

Result<std::vector<Record>> Matcher::votes_on(const Record& record) {
  TRY_SET(const std::optional<audit::Answer> answer, answer_to(record));
  std::vector<Record> votes;
  if (!answer) return votes;
  for (const audit::Answer::Vote& one : answer->votes) {
    Record vote{.body = record::Approval{.vote = one.vote, .approver = one.approver}};
    if (audit::matches_envelope(of_votes_, vote)) votes.push_back(std::move(vote));
  }
  return votes;
}

Result<bool> Matcher::matches(const Record& record) {
  if (asks_about_votes()) {
    if (!audit::matches_envelope(wanted_, record)) return false;
    TRY_SET(const std::vector<Record> votes, votes_on(record));
    if (votes.empty()) return false;
  }
  Json payload;
  TRY_SET(const audit::Match found, audit::match(source_, wanted_, record, &payload));
  if (found == audit::Match::erased) ++erased_;
  if (found == audit::Match::no && !payload.is_null()) caveats_.take(record, payload);
  return found == audit::Match::yes;
}

}  // namespace interlock::review
