// The few fields that verifying needs of every record, read in place: building a Json would take longer than hashing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace interlock::audit {

struct Skimmed {
  int64_t index = 0;
  std::string_view kind;
  std::string_view prev;
  std::optional<std::string_view> payload;
  int64_t payload_key = 0;
};

// Nothing unless the record has an index and a kind, and its members are written as the log writes them: in order, with
// no space between, and with no escape in a name or in these values. So a JSON parser cannot read these otherwise.
std::optional<Skimmed> skim(std::string_view body);

}  // namespace interlock::audit
