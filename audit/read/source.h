// The log as a reviewer reads it: one snapshot, and the payloads if that was asked for. It needs no daemon.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "audit/keys/keyring.h"
#include "audit/read/erasures.h"
#include "base/json/json.h"
#include "base/result.h"
#include "base/sqlite/sqlite.h"
#include "model/records/record.h"

namespace interlock::audit {

struct Payload {
  Json content;  // null if the record has none, or if it was erased
  bool erased = false;
  std::string salted;  // the bytes that were committed to: the salt, then the content
  bool damaged = false;
};

class Source {
 public:
  enum class Reach { envelopes, payloads };

  // Whoever opens payloads must have that recorded first.
  static Result<Source> open(const std::string& home, Reach reach);

  const std::string& home() const { return home_; }
  const std::string& origin() const { return origin_; }
  Database& database() { return database_; }
  int64_t size() const { return size_; }
  // The home's checkpoint file as it was just before the snapshot, or empty.
  const std::string& anchor() const { return anchor_; }
  bool has_payloads() const { return keyring_.has_value(); }

  Result<Json> envelope(int64_t index);
  // Fails if it is altered, or missing without a record of its erasure.
  Result<Payload> payload(const Json& envelope);
  // Gives such a one as `damaged` instead, and notes that.
  Result<Payload> surviving_payload(const Json& envelope);
  // Needs no key.
  Result<bool> is_erased(const Json& envelope);
  // An erasure that cannot be proved is damage, and is noted.
  Result<bool> is_surely_erased(const Json& envelope);
  Result<SecretKey> key(KeyId id);

  // The first thing that was found wrong with the log, or nothing. Reading goes on, and whoever shows records says so.
  const std::string& damage() const { return damage_; }
  // Keeps an `invalid` error as that, and passes on any other.
  Result<void> note_damage(const Error& error);

 private:
  Result<Payload> stored_payload(const Json& envelope);

  Source(std::string home, Database database)
      : home_(std::move(home)), erased_(home_), database_(std::move(database)) {}

  std::string home_;
  std::string origin_;
  std::string anchor_;
  std::string damage_;
  ErasedKeys erased_;
  Database database_;
  int64_t size_ = 0;
  std::optional<Keyring> keyring_;
};

}  // namespace interlock::audit
