#pragma once

#include "base/crypto/crypto.h"

namespace interlock {

// libsodium's sealed box, to the X25519 form of an Ed25519 key, in base64. It does not say who made it.
std::optional<std::string> seal_to(const PublicKey& reader, std::string_view plain);
std::optional<std::string> unseal_as(const SecretKey& seed, std::string_view box);

}  // namespace interlock
