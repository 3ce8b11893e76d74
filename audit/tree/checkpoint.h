// Signed checkpoints and their keys, in the C2SP formats signed-note and tlog-checkpoint.
#pragma once

#include <vector>

#include "base/crypto/crypto.h"
#include "base/result.h"

namespace interlock::audit {

constexpr size_t kMaxNoteBytes = 64 << 10;

struct VerifierKey {
  std::string name;  // the log's origin
  PublicKey key{};

  // NAME+ID+KEY
  static Result<VerifierKey> parse(std::string_view text);
  std::string text() const;
  std::string id() const;  // 4 bytes

  bool operator==(const VerifierKey&) const = default;
};

struct Checkpoint {
  std::string origin;
  uint64_t size = 0;
  Digest root{};

  // What a note says, without looking at its signatures.
  static Result<Checkpoint> parse_unverified(std::string_view note);
  // Fails unless `key` signed the note. Signatures by other keys, such as a witness's, are passed over.
  static Result<Checkpoint> open(std::string_view note, const VerifierKey& key);

  bool operator==(const Checkpoint&) const = default;
};

class Signer {
 public:
  Signer(std::string origin, const SecretKey& seed);
  // PRIVATE+KEY+NAME+ID+SEED, as Go's note package writes it.
  static Result<Signer> parse(std::string_view text);
  std::string secret_text() const;

  const VerifierKey& verifier() const { return verifier_; }
  // For signing what cannot be taken for a note.
  const SecretKey& seed() const { return seed_; }
  // The whole note.
  std::string sign(uint64_t size, const Digest& root) const;

 private:
  SecretKey seed_;
  SigningKey key_;
  VerifierKey verifier_;
  std::string id_;
};

struct SignedText {
  std::string_view text;                // points into the note
  std::vector<std::string> signatures;  // unchecked, and without the key's id
};
// A note's text, and what its lines for one key hold.
Result<SignedText> signatures_of(std::string_view note, std::string_view name, std::string_view id);
// Of a note that is known to be well formed.
std::string_view signature_lines(std::string_view note);

// A note as it was signed, from a file that has since been given a byte-order mark, CRLF or other blank ends.
std::string tidy_note(std::string_view saved);

}  // namespace interlock::audit
