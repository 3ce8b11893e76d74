// What `audit query` and `audit timeline` share: taking a page at a time.
#pragma once

#include "cli/command.h"

namespace interlock::cli {

std::vector<Parameter> paging_parameters();
// Adds what those say to a task's parameters, and each of these `flags` that was given.
Result<Json> with_paging(const Invocation& given, std::initializer_list<const char*> flags, Json params);
// On stderr: that nothing matched, what was erased or cannot be seen, and how to get the next page.
void remark_on_page(const Invocation& given, const Json& summary);

}  // namespace interlock::cli
