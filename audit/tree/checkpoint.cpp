#include "audit/tree/checkpoint.h"

#include "base/text/text.h"

namespace interlock::audit {
namespace {

constexpr std::string_view kEd25519 = "\1";
constexpr std::string_view kSignatureStart = "— ";
constexpr std::string_view kSecretStart = "PRIVATE+KEY+";
constexpr size_t kIdSize = 4;
constexpr size_t kMaxSignatures = 100;

struct KeyText {
  std::string name;
  std::string id;
  Digest key{};
};

std::optional<KeyText> parse_key_text(std::string_view text) {
  // Base64 may itself hold a plus, so only the first two divide.
  const size_t first = text.find('+');
  const size_t second = text.find('+', first + 1);
  if (first == 0 || second == text.npos) return {};
  const auto id = from_hex(text.substr(first + 1, second - first - 1));
  const auto typed = from_base64(text.substr(second + 1));
  if (!id || !typed || !typed->starts_with(kEd25519)) return {};
  const auto key = to_digest(std::string_view(*typed).substr(1));
  if (!key) return {};
  return KeyText{std::string(text.substr(0, first)), *id, *key};
}

std::string key_text(const VerifierKey& verifier, std::string_view key) {
  return fmt::format("{}+{}+{}", verifier.name, to_hex(verifier.id()), to_base64(std::string(kEd25519).append(key)));
}

struct Note {
  std::string_view text;  // what is signed
  std::vector<std::string_view> signatures;
};

Result<Note> split_note(std::string_view note) {
  const size_t blank = note.rfind("\n\n");
  const auto is_control = [](char c) { return c != '\n' && static_cast<unsigned char>(c) < 0x20; };
  if (note.size() > kMaxNoteBytes || blank == note.npos || !note.ends_with('\n') || blank + 2 == note.size() ||
      !is_utf8(note) || std::ranges::any_of(note, is_control)) {
    return invalid("it is not a signed checkpoint: that has three lines, an empty line and a signature");
  }
  Note parts{note.substr(0, blank + 1), split(note.substr(blank + 2, note.size() - blank - 3), '\n')};
  if (parts.signatures.size() > kMaxSignatures) return invalid("it has more than {} signatures", kMaxSignatures);
  return parts;
}

}  // namespace

Result<SignedText> signatures_of(std::string_view note, std::string_view name, std::string_view id) {
  TRY_SET(const Note parts, split_note(note));
  SignedText found{parts.text, {}};
  for (const std::string_view line : parts.signatures) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto bytes = words.size() == 3 && line.starts_with(kSignatureStart) ? from_base64(words[2]) : std::nullopt;
    if (!bytes || bytes->size() <= kIdSize) return invalid("a signature line is malformed");
    if (words[1] == name && bytes->starts_with(id)) found.signatures.push_back(bytes->substr(kIdSize));
  }
  return found;
}

Result<VerifierKey> VerifierKey::parse(std::string_view text) {
  const std::optional<KeyText> parts = parse_key_text(trim(without_bom(text)));
  if (!parts) return invalid("that is not a verifier key; `interlock audit key` prints one, as NAME+ID+KEY");
  VerifierKey verifier{parts->name, parts->key};
  if (verifier.id() != parts->id) return invalid("the verifier key does not match its own id; copy it again, whole");
  return verifier;
}

std::string VerifierKey::id() const {
  return std::string(bytes_of(sha256({name, "\n", kEd25519, bytes_of(key)})).substr(0, kIdSize));
}

std::string VerifierKey::text() const { return key_text(*this, bytes_of(key)); }

Result<Checkpoint> Checkpoint::parse_unverified(std::string_view note) {
  TRY_SET(const Note parts, split_note(note));
  const std::vector<std::string_view> lines = split(parts.text, '\n');
  if (lines.size() >= 4 && !lines[0].empty()) {
    const auto size = parse_count(lines[1]);
    const auto root = to_digest(from_base64(lines[2]).value_or(""));
    if (size && root) return Checkpoint{std::string(lines[0]), *size, *root};
  }
  return invalid("it does not start with an origin, a size and a root hash");
}

Result<Checkpoint> Checkpoint::open(std::string_view note, const VerifierKey& key) {
  TRY_SET(const SignedText parts, signatures_of(note, key.name, key.id()));
  if (parts.signatures.empty())
    return invalid("it is not signed by the key {}+{}", printable(key.name), to_hex(key.id()));
  for (const std::string& signature : parts.signatures) {
    if (!verify_signature(key.key, parts.text, signature)) return invalid("its signature is wrong");
  }
  return parse_unverified(note);
}

Signer::Signer(std::string origin, const SecretKey& seed)
    : seed_(seed), key_(seed), verifier_{std::move(origin), key_.public_key()}, id_(verifier_.id()) {}

Result<Signer> Signer::parse(std::string_view text) {
  text = trim(text);
  if (const auto parts =
          text.starts_with(kSecretStart) ? parse_key_text(text.substr(kSecretStart.size())) : std::nullopt) {
    Signer signer(parts->name, *SecretKey::from(bytes_of(parts->key)));
    if (signer.id_ == parts->id) return signer;
  }
  return invalid("it is not a signing key");
}

std::string Signer::secret_text() const { return std::string(kSecretStart) + key_text(verifier_, seed_.bytes()); }

std::string Signer::sign(uint64_t size, const Digest& root) const {
  const std::string text = fmt::format("{}\n{}\n{}\n", verifier_.name, size, to_base64(bytes_of(root)));
  return fmt::format("{}\n{}{} {}\n", text, kSignatureStart, verifier_.name, to_base64(id_ + key_.sign(text)));
}

std::string_view signature_lines(std::string_view note) { return note.substr(note.rfind("\n\n") + 2); }

std::string tidy_note(std::string_view saved) {
  std::string note;
  for (const std::string_view line : split(trim(without_bom(saved)), '\n')) (note += trim(line)) += '\n';
  return note;
}

}  // namespace interlock::audit
