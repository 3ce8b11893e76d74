#pragma once

#include "audit/store/records.h"
#include "base/crypto/crypto.h"

namespace interlock::audit {

struct HashedRecord {
  int64_t index = 0;
  std::string body;
  Digest leaf{};
};

// Visits the whole log in order, until `visit` returns false. Hashing is half of a verifier's work, so a second thread
// does it, a little ahead. If the file cannot be read to its end, the records before the damage are visited first.
Result<void> each_hashed_record(const Records& records, const std::function<Result<bool>(const HashedRecord&)>& visit);

}  // namespace interlock::audit
