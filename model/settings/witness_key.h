// A witness's public key, in the C2SP format tlog-cosignature. Policies and auditors both give them.
#pragma once

#include "base/crypto/crypto.h"
#include "base/result.h"

namespace interlock {

struct WitnessKey {
  std::string name;
  PublicKey key{};

  // NAME+ID+KEY
  static Result<WitnessKey> parse(std::string_view text);
  std::string text() const;
  std::string id() const;  // 4 bytes

  bool operator==(const WitnessKey&) const = default;
};

}  // namespace interlock
