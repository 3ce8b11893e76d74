#include "model/settings/witness_key.h"

#include "base/text/text.h"

namespace interlock {
namespace {

constexpr std::string_view kCosignatureType = "\4";

}  // namespace

Result<WitnessKey> WitnessKey::parse(std::string_view text) {
  text = trim(without_bom(text));
  // Base64 may itself hold a plus, so only the first two divide.
  const size_t first = text.find('+');
  const size_t second = text.find('+', first + 1);
  const std::string typed = second == text.npos ? "" : from_base64(text.substr(second + 1)).value_or("");
  const std::string name(text.substr(0, first));
  const std::optional<Digest> key = typed.empty() ? std::nullopt : to_digest(std::string_view(typed).substr(1));
  if (!key || name.empty() || contains(name, ' ') || printable(name) != name)
    return invalid("that is not a witness's key; whoever runs the witness gives it, as NAME+ID+KEY");
  if (!typed.starts_with(kCosignatureType))
    return invalid("that is a log's key, or of another type; a witness's is Ed25519 for cosignatures (type 4)");
  WitnessKey witness{name, *key};
  if (from_hex(text.substr(first + 1, second - first - 1)) != witness.id())
    return invalid("the witness's key does not match its own id; copy it again, whole");
  return witness;
}

std::string WitnessKey::id() const {
  return std::string(bytes_of(sha256({name, "\n", kCosignatureType, bytes_of(key)})).substr(0, 4));
}

std::string WitnessKey::text() const {
  return fmt::format("{}+{}+{}", name, to_hex(id()), to_base64(std::string(kCosignatureType).append(bytes_of(key))));
}

}  // namespace interlock
