// Remembers secrets without keeping them, and finds them again.
#pragma once

#include "base/crypto/crypto.h"
#include "rules/secrets/detect.h"

namespace interlock::rules {

// Keyed fingerprints of `secret`, which was found in `text`, as versioned byte strings that are safe to store. The same
// secret and key give the same bytes. None if it is too short to be told from ordinary text.
Strings fingerprints_of(const SecretKey& key, std::string_view text, const Secret& secret);

// The secrets that a session has seen.
class KnownSecrets {
 public:
  // Keeps no reference to either. Fingerprints of another version are left out.
  KnownSecrets(const SecretKey& key, const Strings& fingerprints);

  // Where they stand in `text`: as they are, or in base64, hex or URL encoding. Linear in the size of `text`.
  std::vector<Secret> find(std::string_view text) const;

 private:
  struct Piece {
    uint32_t tail_and_size = 0;
    std::array<uint8_t, 16> digest{};
    size_t description = 0;  // an index into descriptions_

    auto operator<=>(const Piece&) const = default;
  };
  struct Match {
    size_t begin = 0;
    size_t end = 0;
    size_t description = 0;
  };

  std::vector<Match> find_plain(std::string_view text) const;
  std::vector<Match> find_encoded(std::string_view text, int depth) const;
  void match_ending(std::string_view text, uint32_t tail, std::vector<Match>& matches) const;

  std::optional<SecretKey> tail_key_;
  std::optional<SecretKey> digest_key_;
  std::vector<Piece> pieces_;  // sorted
  std::vector<bool> tails_;    // a filter in front of pieces_
  Strings descriptions_;
  size_t min_size_ = SIZE_MAX;
};

}  // namespace interlock::rules
