#include "audit/verify/payload_check.h"

#include "audit/keys/payload.h"
#include "audit/layout.h"
#include "base/os/files.h"

namespace interlock::audit {

PayloadChecker::PayloadChecker(Snapshot& log, std::string origin) : log_(log), origin_(std::move(origin)) {
  Result<Keyring> opened = Keyring::open(log.home(), Database::Mode::read);
  if (opened) {
    keyring_.emplace(std::move(*opened));
  } else if (exists(master_key_path(log.home())) || exists(payload_keys_path(log.home()))) {
    // Or wrecking the keys would pass for having left them out.
    altered_ = Flaw{0, "the payloads' keys are here, and do not open: " + opened.error().message};
  }
}

void PayloadChecker::take_payload(int64_t index, KeyId key, const std::string& commitment, const std::string& sealed) {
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

void PayloadChecker::take_erasure(KeyId key) {
  if (const auto excused = absent_.extract(key)) erased_ += excused.mapped().count;
}

std::optional<PayloadChecker::Flaw> PayloadChecker::first_flaw() const {
  std::optional<Flaw> first = altered_;
  for (const auto& [key, absence] : absent_) {
    if (!first || absence.first.record < first->record) first = absence.first;
  }
  return first;
}

}  // namespace interlock::audit
