// Payloads as a reviewer is shown them: with secrets masked, unless they asked to see those.
#pragma once

#include <map>

#include "audit/read/source.h"
#include "rules/gather/content.h"

namespace interlock::review {

class Discloser {
 public:
  Discloser(audit::Source& source, bool reveal) : source_(source), reveal_(reveal) {}

  // Never with its salt.
  Result<audit::Payload> payload(const Json& envelope);

 private:
  Result<const rules::Scanner*> scanner_for(const Json& envelope);

  audit::Source& source_;
  bool reveal_;
  std::map<audit::KeyId, rules::Scanner> scanners_;
};

// Why a call got its verdict, from its decision's payload.
const std::string& reason_in(const Json& payload);

}  // namespace interlock::review
