#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace interlock {

struct DiffLine {
  char op = ' ';  // '-' removed, '+' added, ' ' kept, '@' kept lines that are left out
  std::string text;

  bool operator==(const DiffLine&) const = default;
};

constexpr size_t kEveryLine = std::string::npos;

// Line by line, with `context` kept lines around each change. No change is ever left out; where finding the fewest
// would take long, more lines are shown as replaced.
std::vector<DiffLine> diff_lines(std::string_view before, std::string_view after, size_t context = 3);

}  // namespace interlock
