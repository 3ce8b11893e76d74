#include "base/url/request_path.h"

#include "base/text/percent.h"

namespace interlock {

std::optional<std::string_view> ambiguity_in(std::string_view path) {
  const std::string decoded = percent_decoded(path);
  if (percent_decoded(decoded) != decoded) return "an escape within an escape";
  if (!is_utf8(decoded)) return "bytes that are not UTF-8";
  if (std::ranges::any_of(decoded, [](char c) { return static_cast<uint8_t>(c) < ' ' || c == 0x7f; }))
    return "a control character";
  if (decoded.find_first_of("\\;?#") != decoded.npos) return "a backslash, a semicolon, or an escaped ? or #";
  if (contains(decoded, "//")) return "two slashes in a row";
  for (const std::string_view segment : split(decoded, '/')) {
    if (!segment.empty() && segment.find_first_not_of(". ") == segment.npos)
      return "a part that is only dots or spaces";
  }
  return {};
}

}  // namespace interlock
