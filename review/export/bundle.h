// A period's evidence in one file, which verifies without the home. Each line is a word, a space and a value;
// docs/evidence.md has the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "audit/read/evidence.h"
#include "audit/tree/merkle.h"
#include "audit/verify/verify.h"
#include "model/settings/witness_key.h"

namespace interlock::review {

constexpr std::string_view kBundleWord = "interlock-bundle";
constexpr std::string_view kBundleVersion = "v1";

// The last line holds this digest of all the others. It is not signed: it shows damage, and no finding rests on it.
inline Digest bundle_digest(const Digest& so_far, std::string_view line) { return sha256({bytes_of(so_far), line}); }

// The hash in the `policy` record that a decision rests on. An agent's own policy is in its `agent` record.
inline const std::string& host_policy_of(const Json& decision) {
  return decision[decision.find("host_policy") != nullptr ? "host_policy" : "policy"].string();
}

// All that the auditor brings along. None of it may come from the bundle.
struct BundleDemand {
  audit::VerifierKey key;
  std::string since;     // a signed checkpoint that the log must extend, if any
  audit::Period period;  // what the bundle must cover
  std::vector<WitnessKey> witnesses;
};

// Gives "ok", and either what was proved or a `problem` and `message`. An error means that it could not be checked.
Result<Json> check_bundle(const std::string& path, const BundleDemand& demand);

}  // namespace interlock::review
