// Payloads as a reviewer is shown them: with secrets masked, unless they asked to see those.
#pragma once

#include "review/read/task.h"
#include "rules/gather/content.h"

namespace interlock::review {

class Masker {
 public:
  Masker(audit::Source& source, bool reveal) : source_(source), reveal_(reveal) {}

  // Never with its salt.
  Result<audit::Payload> payload(const Record& record);
  // One that is not needed stays unopened, and says only whether it was erased.
  Result<audit::Payload> payload_if(bool is_needed, const Record& record);

 private:
  Result<const rules::Scanner*> scanner_for(const Record& record);

  audit::Source& source_;
  bool reveal_;
  std::map<audit::KeyId, rules::Scanner> scanners_;
};

}  // namespace interlock::review
