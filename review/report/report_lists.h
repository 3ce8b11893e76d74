// The report's lists of records: which columns each has, and how a record is put into words there.
#pragma once

#include <string_view>

#include "review/report/html.h"

namespace interlock::review {

// `list` is one of the statistics' capped lists, and `name` says which. If rows are missing, it names the command that
// gives them all, with `period` among its options.
Html report_list(std::string_view name, const Json& list, std::string_view period);

// A name that an agent chose: kept short, and apart from the direction of the text around it.
Html foreign_name(const Json& name);
Html short_hash(const Json& hash);
Html flagged(const Html& text);

}  // namespace interlock::review
