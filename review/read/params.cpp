#include "review/read/params.h"

#include "audit/query/facets.h"
#include "base/calendar/typed_time.h"

namespace interlock::review {
namespace {

constexpr size_t kMaxConditionBytes = 4096;

std::string read_condition(Fields& fields, std::string_view key) {
  std::string value = fields.text(key, Fields::Need::optional);
  if (value.size() <= kMaxConditionBytes) return value;
  fields.reject(fmt::format("--{} takes at most {} bytes", key, kMaxConditionBytes));
  return "";
}

// "50", "50+" and ">=50" are the same. Also "20-49", "=50", ">50", "<50" and "<=50".
std::optional<audit::Query::Scores> scores_in(std::string text) {
  std::erase_if(text, is_space);
  if (text.ends_with('+')) text.pop_back();
  const size_t digits = std::min(text.find_first_of("0123456789"), text.size());
  const std::string sign = text.substr(0, digits);
  const std::vector<std::string_view> ends = split(std::string_view(text).substr(digits), '-');
  const auto number = [](std::string_view end) {
    return static_cast<int64_t>(std::min<uint64_t>(parse_count(end).value_or(101), 101));
  };
  const int64_t first = number(ends.front());
  const int64_t last = number(ends.back());
  if (first > last || last > 100 || ends.size() > 2) return {};
  if (ends.size() == 2) return sign.empty() ? std::optional(audit::Query::Scores{first, last}) : std::nullopt;
  const std::map<std::string, audit::Query::Scores> by_sign = {{"", {first, 100}},      {">=", {first, 100}},
                                                               {">", {first + 1, 100}}, {"=", {first, first}},
                                                               {"<=", {0, first}},      {"<", {0, first - 1}}};
  return by_sign.contains(sign) ? std::optional(by_sign.at(sign)) : std::nullopt;
}

}  // namespace

audit::Period read_period(Fields& fields) {
  const Millis now = wall_clock();
  const auto read = [&](std::string_view key, Millis TimeSpan::* end) -> std::optional<Millis> {
    const Result<TimeSpan> span = parse_typed_time(fields.text(key, Fields::Need::optional), now);
    if (fields.has(key) && !span) fields.reject(fmt::format("--{} {}", key, span.error().message));
    return span ? std::optional(*span.*end) : std::nullopt;
  };
  const audit::Period period{read("from", &TimeSpan::first), read("to", &TimeSpan::last)};
  if (period.from && period.to && *period.from > *period.to) fields.reject("--from is after --to");
  return period;
}

audit::Query read_filter(Fields& fields) {
  audit::Query query{.period = read_period(fields)};
  for (const audit::Facet& facet : audit::facets()) {
    if (facet.kind != audit::Facet::Kind::field && !facet.needs_payload()) continue;
    const Result<std::string> value = audit::tidy_value(facet, read_condition(fields, facet.name));
    if (!fields.has(facet.name)) continue;
    if (!value) fields.reject(value.error().message);
    query.equal.emplace(facet.name, value.value_or(""));
  }
  if (fields.has("verdict") &&
      !includes(Strings{"allow", "ask", "deny", "watched", "unjudged"}, query.equal["verdict"]))
    fields.reject("--verdict is allow, ask or deny; or watched, for what only watch mode let through; or unjudged");
  if (fields.has("would") && query.equal["would"] != "ask" && query.equal["would"] != "deny")
    fields.reject("--would is ask or deny");
  if (fields.has("vote") && query.equal["vote"] != "approve" && query.equal["vote"] != "deny")
    fields.reject("--vote is approve or deny");

  const Json& score = fields.any("score", Fields::Need::optional);
  if (!score.is_null()) query.score = scores_in(score.is_string() ? score.string() : score.dump());
  if (!score.is_null() && !query.score)
    fields.reject("--score is from 0 to 100: 50 for 50 or more, or a range such as 20-49");

  query.text = audit::fold_case(read_condition(fields, "text"));
  if (fields.has("text") && query.text.empty()) fields.reject("--text needs a value, and was given nothing");
  return query;
}

Paging read_paging(Fields& fields) {
  const int64_t after = fields.integer("after", 0, INT64_MAX - 1).value_or(-1);
  const int64_t before = fields.integer("before", 0, INT64_MAX).value_or(INT64_MAX);
  return {{after + 1, before}, fields.flag("newest"), fields.integer("limit", 0, INT64_MAX).value_or(INT64_MAX)};
}

}  // namespace interlock::review
