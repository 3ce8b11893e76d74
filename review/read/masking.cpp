#include "review/read/masking.h"

namespace interlock::review {
namespace {

constexpr size_t kMaxScanners = 64;

// Reads the fingerprints that the engine keeps of the secrets that a session has seen.
class FingerprintTable : public Table {
 public:
  using Table::Table;

  struct Fingerprints {
    Strings values;
    std::optional<audit::KeyId> key;  // the session's own, which is not that of its later days' payloads
  };

  Result<Fingerprints> of(const record::Subject& subject) const {
    Fingerprints found;
    TRY(database_.each(
        "SELECT print, key FROM sessions JOIN prints ON session = id WHERE name = ? AND agent = ? AND user = ?",
        {subject.session, subject.agent, int64_t{subject.user}}, [&](const Row& row) {
          found.values.push_back(row.bytes(0));
          found.key = row.integer(1);
          return true;
        }));
    return found;
  }
};

// The facts repeat a command word by word. A password that is known only by the option before it would show there.
Json without_words(Json payload) {
  Json parts = Json::Array();
  for (Json part : payload["facts"]["parts"].items()) {
    for (const std::string_view key : {"words", "options", "values", "invocation"}) part.erase(key);
    parts.push(std::move(part));
  }
  return payload.set("facts", Json(payload["facts"]).set("parts", std::move(parts)));
}

}  // namespace

Result<const rules::Scanner*> Masker::scanner_for(const Record& record) {
  const audit::KeyId id = record.payload_key;
  if (const auto known = scanners_.find(id); known != scanners_.end()) return &known->second;
  TRY_SET(const auto fingerprints, source_.table<FingerprintTable>().of(record.subject()));
  TRY_SET(const SecretKey key, source_.key(fingerprints.key.value_or(id)));
  if (scanners_.size() >= kMaxScanners) scanners_.erase(scanners_.begin());
  // The purpose is the one under which the engine made them.
  return &scanners_.try_emplace(id, key.derive("fingerprints"), fingerprints.values).first->second;
}

Result<audit::Payload> Masker::payload(const Record& record) {
  TRY_SET(audit::Payload opened, source_.payload_noting_damage(record));
  if (reveal_ || opened.content.is_null())
    return audit::Payload{.content = std::move(opened.content), .erased = opened.erased, .damaged = opened.damaged};
  TRY_SET(const rules::Scanner* scanner, scanner_for(record));
  Json masked = scanner->masked(opened.content);
  if (masked["request"] != opened.content["request"]) masked = without_words(std::move(masked));
  return audit::Payload{std::move(masked)};
}

Result<audit::Payload> Masker::payload_if(bool is_needed, const Record& record) {
  if (is_needed) return payload(record);
  TRY_SET(const bool erased, source_.is_erased(record));
  return audit::Payload{.erased = erased};
}

}  // namespace interlock::review
