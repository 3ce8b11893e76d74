// The log as a reviewer reads it: one snapshot, its payloads if those were asked for, and any damage that was noticed.
#pragma once

#include "audit/read/snapshot.h"

namespace interlock::audit {

struct Payload {
  Json content;  // null if the record has none, or if it was erased
  bool erased = false;
  std::string salted;  // the bytes that were committed to: the salt, then the content
  bool damaged = false;
};

class Source : public Snapshot {
 public:
  enum class Reach { envelopes, payloads };

  // Whoever opens payloads must have that recorded first.
  static Result<Source> open(const std::string& home, Reach reach);

  const std::string& origin() const { return origin_; }
  int64_t size() const { return size_; }
  bool has_payloads() const { return keyring_.has_value(); }

  // Fails if it is altered, or missing without a record of its erasure.
  Result<Payload> payload(const record::Record& record);
  // Gives such a one as `damaged` instead.
  Result<Payload> payload_noting_damage(const record::Record& record);
  // Needs no key. An erasure that cannot be proved is none, and is noted as damage.
  Result<bool> is_erased(const record::Record& record);
  Result<SecretKey> key(KeyId id);

  // The first thing that was found wrong with the log, or nothing. Reading goes on, and whoever shows records says so.
  const std::string& damage() const { return damage_; }
  // Keeps an `invalid` error as that, and passes on any other.
  Result<void> note_damage(const Error& error);
  // Notes it unless the next record names these bytes.
  Result<void> check_link(int64_t index, std::string_view bytes);

 private:
  explicit Source(Snapshot snapshot) : Snapshot(std::move(snapshot)) {}
  Result<Payload> stored_payload(const record::Record& record);

  std::string origin_;
  std::string damage_;
  int64_t size_ = 0;
  std::optional<Keyring> keyring_;
};

}  // namespace interlock::audit
