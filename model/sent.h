#pragma once

#include <cstdint>

namespace interlock {

// The bytes that a session's sandboxes have sent to destinations that nobody vouched for.
struct Sent {
  int64_t requests = 0;  // what is no larger than asking for a page takes
  int64_t uploads = 0;   // the rest

  void fields(auto& f) { f.if_set("requests", requests, "uploads", uploads); }
  bool operator==(const Sent&) const = default;
};

}  // namespace interlock
