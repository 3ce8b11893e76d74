#include "audit/payload.h"

#include <fmt/core.h>

namespace interlock::audit {
namespace {

constexpr size_t kSaltSize = std::tuple_size_v<Digest>;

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

std::optional<std::string> open_payload(const SecretKey& key, PayloadPlace place, const SealedPayload& sealed) {
  std::optional<std::string> salted = key.open(sealed.box, context_of(place));
  if (!salted || salted->size() < kSaltSize || commitment_to(*salted) != sealed.commitment) return {};
  salted->erase(0, kSaltSize);
  return salted;
}

}  // namespace interlock::audit
