#include "audit/query/query.h"

#include "audit/query/facets.h"
#include "audit/query/folders.h"
#include "base/text/path.h"

namespace interlock::audit {
namespace {

bool is_in_period(const Period& period, const record::Record& record) {
  if (!period.from && !period.to) return true;
  const Millis time = time_of(record);
  return time >= period.from.value_or(time) && time <= period.to.value_or(time);
}

bool has_values(const Query& wanted, bool of_payload, const record::Record& record, const Json& payload) {
  return std::ranges::all_of(wanted.equal, [&](const auto& condition) {
    const Facet* facet = find_facet(condition.first);
    if (facet == nullptr) return false;
    if (facet->needs_payload() != of_payload) return true;
    if (facet->name == "file" && (folder_holding(wanted, payload) || may_have_opened(condition.second, payload)))
      return true;
    return std::ranges::any_of(values_of(*facet, record, payload),
                               [&](const std::string& value) { return is_match(*facet, condition.second, value); });
  });
}

}  // namespace

bool Query::needs_payloads() const {
  return !text.empty() || std::ranges::any_of(facets(), [&](const Facet& one) {
    return one.needs_payload() && equal.contains(one.name);
  });
}

std::optional<std::string> folder_holding(const Query& wanted, const Json& payload) {
  if (auto folder = folder_holding(wanted.equal.at("file"), payload)) return folder;
  for (const std::string& folder : folders_in(payload)) {
    const auto is_inside = [&](const std::string& path) { return is_within(path, folder); };
    if (std::ranges::any_of(wanted.full_paths, is_inside)) return folder;
  }
  return {};
}

bool matches_envelope(const Query& wanted, const record::Record& record) {
  if (wanted.score) {
    const auto* decision = record.as<record::Decision>();
    if (decision == nullptr || decision->risk.score() < wanted.score->low ||
        decision->risk.score() > wanted.score->high)
      return false;
  }
  return has_values(wanted, false, record, {}) && is_in_period(wanted.period, record);
}

Result<Match> match(Source& source, const Query& wanted, const record::Record& record, Json* opened) {
  if (!matches_envelope(wanted, record)) return Match::no;
  if (!wanted.needs_payloads()) return Match::yes;
  TRY_SET(Payload payload, source.payload_noting_damage(record));
  if (payload.erased || payload.damaged) return Match::erased;
  const bool holds = has_values(wanted, true, record, payload.content) &&
                     (wanted.text.empty() || has_text(payload.content, wanted.text));
  if (opened != nullptr) *opened = std::move(payload.content);
  return holds ? Match::yes : Match::no;
}

}  // namespace interlock::audit
