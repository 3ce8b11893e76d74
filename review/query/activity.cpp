#include "review/query/activity.h"

#include "audit/query/facets.h"
#include "audit/read/reader.h"

namespace interlock::review {
namespace {

constexpr int64_t kRecentRecords = 500;

}  // namespace

Result<Json> recent_activity(const audit::Tables& log) {
  TRY_SET(const int64_t size, log.records().size());
  Json recent = Json::object({{"allow", 0}, {"ask", 0}, {"deny", 0}, {"would", 0}, {"unconfined", 0}, {"unjudged", 0}});
  const auto count = [&](std::string_view key) { recent.set(key, recent[key].integer() + 1); };
  const auto visit = [&](int64_t, const std::string& body) -> Result<bool> {
    // Judging a damaged record is for `audit verify`.
    const Json envelope = Json::parse(body).value_or(Json());
    if (envelope["kind"] != Json("decision")) return true;
    if (recent["since"].is_null()) recent.set("since", envelope["time"]);
    recent.set("last", envelope["time"]);
    const std::string standing = audit::standing_of(envelope);
    count(standing == "watched" ? "allow" : standing);
    if (standing == "watched") count("would");
    if (!envelope["confined"].boolean()) count("unconfined");
    return true;
  };
  TRY(log.records().each(std::max<int64_t>(size - kRecentRecords, 0), visit));
  return Json::object({{"records", size}, {"recent", recent}});
}

}  // namespace interlock::review
