#include "cli/review/paging.h"

#include <cstdio>

#include "cli/print.h"
#include "cli/review/review.h"

namespace interlock::cli {

std::vector<Parameter> paging_parameters() {
  return {option("--limit", "N", "Only the first N"), flag("--newest", "The newest first"),
          option("--after", "INDEX", "Only records after this one"),
          option("--before", "INDEX", "Only records before this one")};
}

Result<Json> with_paging(const Invocation& given, std::initializer_list<const char*> flags, Json params) {
  for (const std::string name : {"--limit", "--after", "--before"}) {
    TRY_SET(const int64_t number, given.number(name, 0, INT64_MAX));
    if (given.has(name)) params.set(name.substr(2), number);
  }
  for (const std::string name : flags) {
    if (given.has(name)) params.set(name.substr(2), true);
  }
  if (given.has("--newest")) params.set("newest", true);
  return params;
}

void remark_on_page(const Invocation& given, const Json& summary) {
  std::fflush(stdout);
  if (const int64_t erased = summary["erased"].integer(); erased > 0)
    complain(fmt::format("the payloads of {} records were erased or damaged, and could not be read", erased));
  remark_on_unseen(summary);
  if (given.json) return;
  if (summary["matched"].integer() == 0) complain("no record matches");
  for (const Json::Member& next : summary["next"].members())
    complain(fmt::format("there may be more; go on with --{} {}", next.key, next.value.integer()));
}

}  // namespace interlock::cli
