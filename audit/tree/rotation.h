// Changes of the signing key. A `rotate` record names the old key and the new, and both sign the checkpoint that ends
// with it. So each key signs one range of sizes, and whoever trusts one key can tell all the others.
#pragma once

#include "audit/tree/checkpoint.h"
#include "audit/tree/merkle.h"
#include "base/json/json.h"

namespace interlock::audit {

// All that shows one change of key, without the rest of the log.
struct Rotation {
  std::string record;  // its exact bytes
  std::string note;    // the checkpoint whose last record it is
  Proof proof;         // of the record in that checkpoint

  Json json() const;
  static Result<Rotation> from_json(const Json& json);
};

class KeyHistory {
 public:
  struct Term {
    VerifierKey key;
    uint64_t from = 0;  // the size of the checkpoint at which it took over; 0 for the first key
  };

  // Pure. `trusted` is the log's first key or any later one, and `rotations` are all of them, oldest first.
  static Result<KeyHistory> walk(const VerifierKey& trusted, const std::vector<Rotation>& rotations);

  bool has(const VerifierKey& key) const { return std::ranges::count(terms_, key, &Term::key) > 0; }
  // At the size of a rotation, the new key.
  const VerifierKey& key_for(uint64_t size) const;
  // Fails unless the note is of this log, and signed by the key for its size.
  Result<Checkpoint> open(std::string_view note) const;

  const std::vector<Term>& terms() const { return terms_; }
  const VerifierKey& first() const { return terms_.front().key; }
  const VerifierKey& current() const { return terms_.back().key; }

 private:
  std::vector<Term> terms_;
};

}  // namespace interlock::audit
