#pragma once

#include "audit/read/evidence.h"
#include "model/settings/witness_key.h"
#include "review/read/task.h"

namespace interlock::review {

// Writes a period's evidence as one file.
Task bundle_task(Fields& fields);

// All that the auditor brings along. None of it may come from the bundle.
struct BundleRequirements {
  audit::VerifierKey key;
  std::string since;     // a signed checkpoint that the log must extend, if any
  audit::Period period;  // what the bundle must cover
  std::vector<WitnessKey> witnesses;
};

// Gives "ok", and either what was proved or a `problem` and `message`. An error means that it could not be checked.
Result<Json> check_bundle(const std::string& path, const BundleRequirements& required);

}  // namespace interlock::review
