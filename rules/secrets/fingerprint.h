// Remembers secrets without keeping them, and finds them again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/crypto.h"
#include "rules/secrets/detect.h"

namespace interlock::rules {

// Keyed fingerprints of `secret`, which was found in `text`, as versioned byte strings that are safe to store. The same
// secret and key give the same bytes. None if it is too short to be told from ordinary text.
Strings fingerprints(const SecretKey& key, std::string_view text, const Secret& secret);

// The secrets that a session has seen.
class KnownSecrets {
 public:
  KnownSecrets(const SecretKey& key, const Strings& prints);

  // Where they stand in `text`: as they are, or in base64, hex or URL encoding. Linear in the size of `text`.
  std::vector<Secret> find(std::string_view text) const;
};

}  // namespace interlock::rules
