#include "base/crypto/sealed_box.h"

#include <sodium.h>

namespace interlock {
namespace {

const unsigned char* box_bytes(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* box_room(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace

std::optional<std::string> seal_to(const PublicKey& reader, std::string_view plain) {
  Digest curve{};
  std::string box(plain.size() + crypto_box_SEALBYTES, '\0');
  if (sodium_init() < 0 || crypto_sign_ed25519_pk_to_curve25519(curve.data(), reader.data()) != 0 ||
      crypto_box_seal(box_room(box), box_bytes(plain), plain.size(), curve.data()) != 0) {
    return {};
  }
  return to_base64(box);
}

std::optional<std::string> unseal_as(const SecretKey& seed, std::string_view box) {
  const std::string bytes = from_base64(box).value_or("");
  if (bytes.size() < crypto_box_SEALBYTES || sodium_init() < 0) return {};
  Digest signing_public{};
  std::array<unsigned char, crypto_sign_SECRETKEYBYTES> signing_secret{};
  Digest own_public{};
  Digest own_secret{};
  std::string plain(bytes.size() - crypto_box_SEALBYTES, '\0');
  const bool opens =
      crypto_sign_seed_keypair(signing_public.data(), signing_secret.data(), box_bytes(seed.bytes())) == 0 &&
      crypto_sign_ed25519_pk_to_curve25519(own_public.data(), signing_public.data()) == 0 &&
      crypto_sign_ed25519_sk_to_curve25519(own_secret.data(), signing_secret.data()) == 0 &&
      crypto_box_seal_open(box_room(plain), box_bytes(bytes), bytes.size(), own_public.data(), own_secret.data()) == 0;
  sodium_memzero(signing_secret.data(), signing_secret.size());
  sodium_memzero(own_secret.data(), own_secret.size());
  return opens ? std::optional(plain) : std::nullopt;
}

}  // namespace interlock
