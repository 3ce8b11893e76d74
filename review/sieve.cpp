#include "review/sieve.h"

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
  const auto take = [&](const Json& envelope) -> Result<bool> {
    TRY_SET(const audit::Payload payload, source.surviving_payload(envelope));
    for (const std::string& path : audit::values_of(facet, envelope, payload.content)) {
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

Sieve::Sieve(audit::Source& source, const audit::Query& wanted, Reading reading)
    : source_(source),
      wanted_(wanted),
      answers_(source, reading == Reading::indexed),
      blind_spots_(wanted, reading == Reading::whole) {
  if (!asks_about_calls(wanted)) return;
  for (const char* name : {"approver", "vote"}) of_votes_.equal.insert(wanted_.equal.extract(name));
}

Result<Json::Array> Sieve::votes_on(const Json& envelope) {
  TRY_SET(const Json answer, answer_to(envelope));
  Json::Array votes = answer["votes"].items();
  std::erase_if(votes, [&](const Json& vote) { return !audit::matches_envelope(of_votes_, vote); });
  return votes;
}

Result<bool> Sieve::holds(const Json& envelope) {
  if (asks_about_votes()) {
    if (!audit::matches_envelope(wanted_, envelope)) return false;
    TRY_SET(const Json::Array votes, votes_on(envelope));
    if (votes.empty()) return false;
  }
  Json payload;
  TRY_SET(const audit::Match found, audit::match(source_, wanted_, envelope, &payload));
  if (found == audit::Match::erased) ++erased_;
  if (found == audit::Match::no && !payload.is_null()) blind_spots_.take(envelope, payload);
  return found == audit::Match::yes;
}

}  // namespace interlock::review
