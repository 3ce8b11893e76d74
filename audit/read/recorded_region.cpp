#include "audit/read/recorded_region.h"

#include "base/json/json.h"

namespace interlock::audit {

// Not through the index, which may lag or be edited.
Result<std::optional<std::string>> recorded_region(Database& log, int64_t first) {
  std::optional<std::string> region;
  TRY(log.each("SELECT body FROM records WHERE idx >= ? AND instr(body, ?) ORDER BY idx DESC",
               {first, Blob{R"("kind":"policy")"}}, [&](const Row& row) {
                 const Json envelope = Json::parse(row.bytes(0)).value_or(Json());
                 if (envelope["kind"] == Json("policy")) region = envelope["region"].string();
                 return !region;
               }));
  return region;
}

}  // namespace interlock::audit
