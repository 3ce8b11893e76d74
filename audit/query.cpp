#include "audit/query.h"

#include "audit/reader.h"
#include "base/text.h"

namespace interlock::audit {

Result<void> query(Database& log, const Query& wanted, const std::function<void(const Json&)>& visit) {
  // Times are compared as text, which holds from 1970 to the end of the year 9999.
  constexpr Millis kLatest = 253'402'300'799'999;
  const std::string from = format_time(std::clamp<Millis>(wanted.from.value_or(0), 0, kLatest));
  const std::string to = format_time(std::clamp<Millis>(wanted.to.value_or(kLatest), 0, kLatest));
  // Records are canonical, so one that lacks these bytes cannot match and need not be parsed.
  Strings needles;
  for (const auto& [field, value] : wanted.equal) needles.push_back(Json(field).dump() + ":" + Json(value).dump());

  uint64_t left = wanted.limit.value_or(UINT64_MAX);
  return each_record(log, 0, [&](int64_t index, const std::string& body) -> Result<bool> {
    if (left == 0) return false;
    if (!std::ranges::all_of(needles, [&](const std::string& needle) { return contains(body, needle); })) return true;
    const Result<Json> envelope = Json::parse(body);
    if (!envelope) return invalid("record {} is damaged; run `interlock audit verify`", index);
    const std::string& time = (*envelope)["time"].string();
    const auto holds = [&](const auto& field) { return (*envelope)[field.first].string() == field.second; };
    if ((!wanted.from || time >= from) && (!wanted.to || time <= to) && std::ranges::all_of(wanted.equal, holds)) {
      visit(*envelope);
      --left;
    }
    return true;
  });
}

}  // namespace interlock::audit
