#include "audit/keys/payload.h"

namespace interlock::audit {
namespace {

std::string context_of(PayloadPlace place) {
  return fmt::format("interlock payload v1\n{}\n{}", place.origin, place.index);
}

std::string commitment_to(std::string_view salted) {
  return to_hex(hmac_sha256(*to_digest(salted.substr(0, kSaltSize)), salted.substr(kSaltSize)));
}

}  // namespace

SealedPayload seal_payload(const SecretKey& key, PayloadPlace place, std::string_view content) {
  const std::string salted = random_bytes(kSaltSize).append(content);
  return {commitment_to(salted), key.seal(salted, context_of(place))};
}

bool is_committed_to(std::string_view salted, std::string_view commitment) {
  return salted.size() >= kSaltSize && commitment_to(salted) == commitment;
}

std::optional<std::string> open_salted(const SecretKey& key, PayloadPlace place, const SealedPayload& sealed) {
  std::optional<std::string> salted = key.open(sealed.box, context_of(place));
  return salted && is_committed_to(*salted, sealed.commitment) ? std::move(salted) : std::nullopt;
}

std::optional<std::string> open_payload(const SecretKey& key, PayloadPlace place, const SealedPayload& sealed) {
  std::optional<std::string> salted = open_salted(key, place, sealed);
  if (salted) salted->erase(0, kSaltSize);
  return salted;
}

}  // namespace interlock::audit
