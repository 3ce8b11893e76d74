#include "model/region.h"

#include "base/text/text.h"

namespace interlock {

Result<std::string> parse_region(std::string_view text) {
  constexpr size_t kMaxRegionBytes = 64;
  std::string region = lower(trim(text));
  const auto is_allowed = [](char c) { return is_alnum(c) || contains("-_.", c); };
  if (!region.empty() && region.size() <= kMaxRegionBytes && std::ranges::all_of(region, is_allowed)) return region;
  return invalid(R"(a region is 1 to {} letters, digits, dots, dashes and underscores, such as "europe-west1")",
                 kMaxRegionBytes);
}

Result<void> check_same_region(std::string_view own, std::string_view declared, std::string_view place) {
  if (own.empty() || declared == own) return {};
  if (declared.empty()) {
    return invalid(R"(the policy's region is "{0}", and {1} declares none; if it is there, give it region = "{0}")",
                   own, place);
  }
  return invalid(R"(the policy's region is "{0}", and {1} declares "{2}"; use one that is in "{0}")", own, place,
                 declared);
}

}  // namespace interlock
