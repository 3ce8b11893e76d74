#include "audit/read/source.h"

#include "audit/keys/payload.h"
#include "audit/layout.h"
#include "audit/read/reader.h"
#include "base/os/files.h"

namespace interlock::audit {

Result<Source> Source::open(const std::string& home, Reach reach) {
  const std::string anchor = tidy_note(read_file(anchor_path(home), kMaxNoteBytes).value_or(""));
  TRY_SET(Database database, open_snapshot(home));
  Source source(home, std::move(database));
  if (!trim(anchor).empty()) source.anchor_ = anchor;
  TRY_SET(source.size_, source.database_.number("SELECT max(idx) + 1 FROM records"));
  source.origin_ = source.envelope(0).value_or(Json())["origin"].string();
  // Payloads are tied to it, and must still open when record 0 is lost.
  if (source.origin_.empty()) source.origin_ = own_key(home, source.database_).value_or(VerifierKey()).name;
  if (reach == Reach::payloads) {
    TRY_SET(Keyring keyring, Keyring::open(home, Database::Mode::read));
    source.keyring_.emplace(std::move(keyring));
  }
  return source;
}

Result<Json> Source::envelope(int64_t index) {
  TRY_SET(const std::string body, record_at(database_, index));
  Result<Json> envelope = Json::parse(body);
  return envelope ? envelope : invalid("record {} is damaged; run `interlock audit verify`", index);
}

Result<bool> Source::is_erased(const Json& envelope) {
  if (envelope["payload"].is_null()) return false;
  return erased_.has(database_, envelope["payload_key"].integer());
}

Result<bool> Source::is_surely_erased(const Json& envelope) {
  const Result<bool> erased = is_erased(envelope);
  if (!erased) TRY(note_damage(erased.error()));
  return erased.value_or(false);
}

Result<SecretKey> Source::key(KeyId id) {
  if (!keyring_) return unavailable("payloads were not asked for");
  return keyring_->get(id);
}

Result<Payload> Source::payload(const Json& envelope) {
  if (envelope["payload"].is_null()) return Payload();
  TRY_SET(const bool erased, is_erased(envelope));
  return erased ? Payload{.erased = true} : stored_payload(envelope);
}

Result<Payload> Source::stored_payload(const Json& envelope) {
  const int64_t index = envelope["index"].integer();
  const KeyId id = envelope["payload_key"].integer();
  const Result<SecretKey> secret = key(id);
  if (!secret && has_payloads() && erased_.has_since(id)) return Payload{.erased = true};
  if (!secret) return Failure(secret.error());
  TRY_SET(std::string sealed, sealed_payload_at(database_, index));
  std::optional<std::string> salted =
      open_salted(*secret, {origin_, index}, {envelope["payload"].string(), std::move(sealed)});
  if (!salted) return invalid("the payload of record {} is missing or altered; run `interlock audit verify`", index);
  TRY_SET(Json content, Json::parse(std::string_view(*salted).substr(kSaltSize), kMaxPayloadDepth));
  return Payload{std::move(content), false, std::move(*salted)};
}

Result<Payload> Source::surviving_payload(const Json& envelope) {
  if (envelope["payload"].is_null()) return Payload();
  // Or a forged record of an erasure would hide it.
  TRY_SET(const bool erased, is_surely_erased(envelope));
  Result<Payload> opened = erased ? Payload{.erased = true} : stored_payload(envelope);
  if (opened) return opened;
  // An altered record may name a key that never was.
  if (damage_.empty()) TRY(note_damage(opened.error()));
  return Payload{.damaged = true};
}

Result<void> Source::note_damage(const Error& error) {
  if (error.kind != Error::Kind::invalid) return Failure(error);
  if (damage_.empty()) damage_ = error.message;
  return {};
}

}  // namespace interlock::audit
