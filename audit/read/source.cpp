#include "audit/read/source.h"

#include "audit/keys/payload.h"

namespace interlock::audit {

Result<Source> Source::open(const std::string& home, Reach reach) {
  TRY_SET(Snapshot snapshot, Snapshot::open(home));
  Source source(std::move(snapshot));
  TRY_SET(source.size_, source.records().size());
  const StoredRecord first = source.records().at(0).value_or(StoredRecord());
  if (const auto* origin = first.as<record::Origin>()) source.origin_ = origin->origin;
  // Payloads are tied to it, and must still open when record 0 is lost.
  if (source.origin_.empty()) source.origin_ = source.own_key().value_or(VerifierKey()).name;
  if (reach == Reach::payloads) {
    TRY_SET(Keyring keyring, Keyring::open(home, Database::Mode::read));
    source.keyring_.emplace(std::move(keyring));
  }
  return source;
}

Result<bool> Source::is_erased(const record::Record& record) {
  if (record.payload.empty()) return false;
  const Result<bool> erased = is_key_erased(record.payload_key);
  if (!erased) TRY(note_damage(erased.error()));
  return erased.value_or(false);
}

Result<SecretKey> Source::key(KeyId id) {
  if (!keyring_) return unavailable("payloads were not asked for");
  return keyring_->get(id);
}

Result<Payload> Source::payload(const record::Record& record) {
  if (record.payload.empty()) return Payload();
  TRY_SET(const bool erased, is_key_erased(record.payload_key));
  return erased ? Payload{.erased = true} : stored_payload(record);
}

Result<Payload> Source::stored_payload(const record::Record& record) {
  const Result<SecretKey> secret = key(record.payload_key);
  if (!secret && has_payloads() && was_key_erased_since(record.payload_key)) return Payload{.erased = true};
  if (!secret) return Failure(secret.error());
  TRY_SET(std::string sealed, payloads().sealed_at(record.index));
  std::optional<std::string> salted =
      open_salted(*secret, {origin_, record.index}, {record.payload, std::move(sealed)});
  if (!salted)
    return invalid("the payload of record {} is missing or altered; run `interlock audit verify`", record.index);
  TRY_SET(Json content, Json::parse(std::string_view(*salted).substr(kSaltSize), kMaxPayloadDepth));
  return Payload{std::move(content), false, std::move(*salted)};
}

Result<Payload> Source::payload_noting_damage(const record::Record& record) {
  if (record.payload.empty()) return Payload();
  // Or a forged record of an erasure would hide it.
  TRY_SET(const bool erased, is_erased(record));
  Result<Payload> opened = erased ? Payload{.erased = true} : stored_payload(record);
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

Result<void> Source::check_link(int64_t index, std::string_view bytes) {
  const Result<void> linked = damage_.empty() ? records().check_link(index, bytes) : Result<void>();
  return linked ? linked : note_damage(linked.error());
}

}  // namespace interlock::audit
