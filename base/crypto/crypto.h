// The few libsodium operations that Interlock uses. Byte strings are std::string.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace interlock {

using Digest = std::array<uint8_t, 32>;

inline std::string_view bytes_of(const Digest& digest) {
  return {reinterpret_cast<const char*>(digest.data()), digest.size()};
}
std::optional<Digest> to_digest(std::string_view bytes);

std::string to_hex(std::string_view bytes);
inline std::string to_hex(const Digest& digest) { return to_hex(bytes_of(digest)); }
std::optional<std::string> from_hex(std::string_view text);
// The standard alphabet, with padding. Any other spelling is refused.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

std::string random_bytes(size_t size);
// Lower-case letters and digits, leaving out those that look alike.
std::string random_id(size_t size);

// SHA-256 of the pieces, joined.
Digest sha256(std::initializer_list<std::string_view> pieces);
Digest hmac_sha256(const Digest& key, std::string_view message);

// 32 secret bytes, wiped when dropped.
class SecretKey {
 public:
  static SecretKey random();
  static std::optional<SecretKey> from(std::string_view bytes);
  // Argon2id, with 64 MiB and three passes. `salt` has kSaltBytes. Nothing if that much memory is not to be had.
  static std::optional<SecretKey> from_passphrase(std::string_view passphrase, std::string_view salt);
  static constexpr size_t kSaltBytes = 16;
  SecretKey(const SecretKey&) = default;
  SecretKey& operator=(const SecretKey&) = default;
  ~SecretKey();

  std::string_view bytes() const { return bytes_of(bytes_); }
  // An independent key for each purpose.
  SecretKey derive(std::string_view purpose) const;
  // Keyed BLAKE2b.
  Digest digest(std::string_view message) const;
  // SipHash-2-4: fast, and too short to stand alone as proof of a match.
  uint64_t short_digest(std::string_view message) const;

  // XChaCha20-Poly1305 under a random nonce. `context` is authenticated, so a box opens only where it belongs.
  std::string seal(std::string_view plain, std::string_view context) const;
  std::optional<std::string> open(std::string_view box, std::string_view context) const;

 private:
  explicit SecretKey(const Digest& bytes) : bytes_(bytes) {}

  Digest bytes_;
};

using PublicKey = Digest;

// Ed25519.
class SigningKey {
 public:
  explicit SigningKey(const SecretKey& seed);
  SigningKey(const SigningKey&) = default;
  SigningKey& operator=(const SigningKey&) = default;
  ~SigningKey();

  const PublicKey& public_key() const { return public_; }
  std::string sign(std::string_view message) const;

 private:
  PublicKey public_{};
  std::array<uint8_t, 64> secret_{};
};

bool verify_signature(const PublicKey& key, std::string_view message, std::string_view signature);

}  // namespace interlock
