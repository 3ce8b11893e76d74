// The part of verifying a log that concerns its payloads: each is there and unaltered, or a record says that it was
// erased.
#pragma once

#include "audit/keys/keyring.h"
#include "audit/read/snapshot.h"

namespace interlock::audit {

class PayloadChecker {
 public:
  struct Flaw {
    int64_t record = 0;
    std::string message;
  };

  // Without the home's keys, only presence is checked.
  PayloadChecker(Snapshot& log, std::string origin);

  // For each record that has a payload, in order. `sealed` is empty if its row is gone.
  void take_payload(int64_t index, KeyId key, const std::string& commitment, const std::string& sealed);
  // For each `erase` record, after its own payload.
  void take_erasure(KeyId key);
  // Once all are taken.
  std::optional<Flaw> first_flaw() const;

  bool opens_payloads() const { return keyring_.has_value(); }
  uint64_t payloads() const { return payloads_; }
  uint64_t erased() const { return erased_; }

 private:
  // What only a later erasure can excuse.
  struct Absence {
    Flaw first;
    uint64_t count = 0;
  };

  Snapshot& log_;
  std::string origin_;
  std::optional<Keyring> keyring_;
  std::optional<Flaw> altered_;
  std::map<KeyId, Absence> absent_;
  uint64_t payloads_ = 0;
  uint64_t erased_ = 0;
};

}  // namespace interlock::audit
