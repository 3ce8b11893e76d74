// The part of verifying a log that concerns its payloads: each is there and unaltered, or a record says that it was
// erased.
#pragma once

#include "audit/keys/payload.h"
#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "base/os/files.h"

namespace interlock::audit {

class PayloadChecker {
 public:
  struct Flaw {
    int64_t record = 0;
    std::string message;
  };

  // Without the home's keys, only presence is checked.
  PayloadChecker(Snapshot& log, std::string origin) : log_(log), origin_(std::move(origin)) {
    Result<Keyring> opened = Keyring::open(log.home(), Database::Mode::read);
    if (opened) {
      keyring_.emplace(std::move(*opened));
    } else if (exists(master_key_path(log.home())) || exists(payload_keys_path(log.home()))) {
      // Or wrecking the keys would pass for having left them out.
      altered_ = Flaw{0, "the payloads' keys are here, and do not open: " + opened.error().message};
    }
  }

  // For each record that has a payload, in order. `sealed` is empty if its row is gone.
  void take_payload(int64_t index, KeyId key, const std::string& commitment, const std::string& sealed) {
    const auto flaw = [&](std::string_view problem) {
      return Flaw{index, fmt::format("the payload of record {} {}", index, problem)};
    };
    const auto note_absence = [&](std::string_view problem) {
      Absence& absence = absent_[key];
      if (absence.count++ == 0) absence.first = flaw(problem);
    };
    if (sealed.empty()) return note_absence("is missing, and no record says that it was erased");
    if (keyring_) {
      const Result<SecretKey> secret = keyring_->get(key);
      if (!secret && log_.was_key_erased_since(key)) return void(++erased_);
      if (!secret) return note_absence("cannot be opened: " + secret.error().message);
      if (!altered_ && !open_payload(*secret, {origin_, index}, {commitment, sealed})) altered_ = flaw("was altered");
    }
    ++payloads_;
  }

  // For each `erase` record, after its own payload.
  void take_erasure(KeyId key) {
    if (const auto excused = absent_.extract(key)) erased_ += excused.mapped().count;
  }

  // Once all are taken.
  std::optional<Flaw> first_flaw() const {
    std::optional<Flaw> first = altered_;
    for (const auto& [key, absence] : absent_) {
      if (!first || absence.first.record < first->record) first = absence.first;
    }
    return first;
  }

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
