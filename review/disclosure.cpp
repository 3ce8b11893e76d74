#include "review/disclosure.h"

namespace interlock::review {
namespace {

constexpr size_t kMaxScanners = 64;

// The facts repeat a command word by word. A password that is known only by the option before it would show there.
Json without_words(Json payload) {
  Json parts = Json::Array();
  for (Json part : payload["facts"]["parts"].items()) {
    for (const std::string_view key : {"words", "options", "values"}) part.erase(key);
    parts.push(std::move(part));
  }
  return payload.set("facts", Json(payload["facts"]).set("parts", std::move(parts)));
}

}  // namespace

Result<const rules::Scanner*> Discloser::scanner_for(const Json& envelope) {
  const audit::KeyId id = envelope["payload_key"].integer();
  if (const auto known = scanners_.find(id); known != scanners_.end()) return &known->second;
  // The prints are under the session's own key, which is not that of its later days' payloads.
  audit::KeyId own = id;
  Strings prints;
  TRY(source_.database().each(
      "SELECT print, key FROM sessions JOIN prints ON session = id WHERE name = ? AND agent = ? AND user = ?",
      {envelope["session"].string(), envelope["agent"].string(), envelope["user"].integer()}, [&](const Row& row) {
        prints.push_back(row.bytes(0));
        own = row.integer(1);
        return true;
      }));
  TRY_SET(const SecretKey key, source_.key(own));
  if (scanners_.size() >= kMaxScanners) scanners_.erase(scanners_.begin());
  // The purpose is the one under which engine/state/sessions.cpp made the prints.
  return &scanners_.try_emplace(id, key.derive("fingerprints"), prints).first->second;
}

Result<audit::Payload> Discloser::payload(const Json& envelope) {
  TRY_SET(audit::Payload opened, source_.surviving_payload(envelope));
  if (reveal_ || opened.content.is_null())
    return audit::Payload{.content = std::move(opened.content), .erased = opened.erased, .damaged = opened.damaged};
  TRY_SET(const rules::Scanner* scanner, scanner_for(envelope));
  Json masked = scanner->masked(opened.content);
  if (masked["request"] != opened.content["request"]) masked = without_words(std::move(masked));
  return audit::Payload{std::move(masked)};
}

const std::string& reason_in(const Json& payload) {
  return (payload.find("reason") != nullptr ? payload : payload["decision"])["reason"].string();
}

}  // namespace interlock::review
