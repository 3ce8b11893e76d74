// The few fields that verifying needs of every record: building a Json would take longer than hashing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace interlock::audit {

struct Skimmed {
  int64_t index = 0;
  std::string kind;
  std::string prev;
  std::optional<std::string> payload;
  int64_t payload_key = 0;
};

// Nothing unless the record is a valid JSON object with an index and a kind, and names no member twice. So no other
// parser can read these otherwise.
std::optional<Skimmed> skim(const std::string& body);

}  // namespace interlock::audit
