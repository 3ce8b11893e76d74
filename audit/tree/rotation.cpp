#include "audit/tree/rotation.h"

#include "model/records/record.h"

namespace interlock::audit {
namespace {

struct KeyChange {
  VerifierKey from;
  VerifierKey to;
  uint64_t size = 0;
};

// Anyone can add a signature to a note, so it is the proof that ties the new key to what the old one signed.
Result<KeyChange> check_rotation(const Rotation& rotation) {
  const record::Record stored = record::parse(rotation.record).value_or(record::Record());
  const record::Rotate rotate = stored.is<record::Rotate>() ? *stored.as<record::Rotate>() : record::Rotate();
  const Result<VerifierKey> from = VerifierKey::parse(rotate.previous_key);
  const Result<VerifierKey> to = VerifierKey::parse(rotate.verifier_key);
  if (!from || !to || from->name != to->name || *from == *to) return invalid("its record is no rotation");
  TRY(Checkpoint::open(rotation.note, *from));
  TRY_SET(const Checkpoint checkpoint, Checkpoint::open(rotation.note, *to));
  const auto index = static_cast<uint64_t>(stored.index);
  if (checkpoint.origin != to->name || checkpoint.size != index + 1 ||
      !verify_inclusion(index, checkpoint.size, leaf_hash(rotation.record), rotation.proof, checkpoint.root)) {
    return invalid("its checkpoint does not end with its record");
  }
  return KeyChange{*from, *to, checkpoint.size};
}

}  // namespace

Json Rotation::json() const {
  return Json::object({{"record", record}, {"checkpoint", note}, {"proof", proof_texts(proof)}});
}

Result<Rotation> Rotation::from_json(const Json& json) {
  Rotation rotation{json["record"].string(), json["checkpoint"].string(), {}};
  for (const Json& text : json["proof"].items()) {
    const std::optional<Digest> hash = to_digest(from_base64(text.string()).value_or(""));
    if (!hash) return invalid("the proof of a key rotation is malformed");
    rotation.proof.push_back(*hash);
  }
  return rotation;
}

Result<KeyHistory> KeyHistory::walk(const VerifierKey& trusted, const std::vector<Rotation>& rotations) {
  KeyHistory history;
  std::vector<Term>& terms = history.terms_;
  for (const Rotation& rotation : rotations) {
    const size_t number = std::max<size_t>(terms.size(), 1);
    const Result<KeyChange> change = check_rotation(rotation);
    if (!change) return invalid("key rotation {} is bad: {}", number, change.error().message);
    if (terms.empty()) terms.push_back({change->from, 0});
    if (change->from != terms.back().key || change->size <= terms.back().from)
      return invalid("key rotation {} does not follow from the one before", number);
    terms.push_back({change->to, change->size});
  }
  if (terms.empty()) terms.push_back({trusted, 0});
  if (history.has(trusted)) return history;
  return invalid("the key {}+{} is none of the log's", printable(trusted.name), to_hex(trusted.id()));
}

const VerifierKey& KeyHistory::key_for(uint64_t size) const {
  return std::prev(std::ranges::upper_bound(terms_, size, {}, &Term::from))->key;
}

Result<Checkpoint> KeyHistory::open(std::string_view note) const {
  TRY_SET(Checkpoint claimed, Checkpoint::parse_unverified(note));
  TRY(Checkpoint::open(note, key_for(claimed.size)));
  if (claimed.origin != first().name) return invalid("it names another log");
  return claimed;
}

}  // namespace interlock::audit
