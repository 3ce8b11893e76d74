// A secret is cut into pieces of 8 to 64 bytes, and each gives one fingerprint:
//
//   version (1 byte) | tail (3) | size (1) | digest (16) | "c" or "p" (1) | kind, then each issuer after a newline
//
// The tail is SipHash of the piece's last 8 bytes. It is cheap enough to try at every place in a text, and says where
// to compute the digest, keyed BLAKE2b of the whole piece, which alone decides. Bounding a piece bounds that work.
#include "rules/secrets/fingerprint.h"

#include <map>
#include <tuple>

#include "rules/secrets/decodings.h"
#include "rules/secrets/randomness.h"
#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

constexpr char kVersion = 1;
constexpr size_t kTailSize = 8;
constexpr size_t kMaxPieceSize = 64;
constexpr size_t kMaxPieces = 256;
constexpr size_t kMinKeyLineSize = 32;
constexpr size_t kDigestAt = 5;
constexpr size_t kDigestSize = 16;
constexpr size_t kDescriptionAt = kDigestAt + kDigestSize;
constexpr size_t kFilterSize = 1 << 18;
constexpr int kMaxDepth = 2;
constexpr std::string_view kTailPurpose = "secret fingerprint tail";
constexpr std::string_view kDigestPurpose = "secret fingerprint digest";

// Pieces hold only these, so the noise that a wrong decoding gives is skipped without hashing it.
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

uint32_t tail_of(const SecretKey& key, std::string_view text) {
  return static_cast<uint32_t>(key.short_digest(text.substr(text.size() - kTailSize)) & 0xffffff);
}

Strings printable_runs(std::string_view value) {
  Strings runs;
  for (size_t at = 0; at < value.size(); at += runs.back().size() + 1) {
    runs.emplace_back(value.substr(at, end_of_run(value, at, is_printable) - at));
  }
  return runs;
}

Strings key_lines(std::string_view block) {
  Strings lines;
  for (size_t at = 0; at < block.size(); ++at) {
    const size_t begin = at;
    at = end_of_run(block, at, is_base64);
    if (at - begin >= kMinKeyLineSize) lines.emplace_back(block.substr(begin, at - begin));
    // The letter of a "\n" escape is not part of the next line.
    if (block.substr(at).starts_with("\\n") || block.substr(at).starts_with("\\r")) ++at;
  }
  // OpenSSH starts every key of a type with the same line.
  if (lines.size() > 1 && lines[0].starts_with("b3BlbnNzaC1rZXktdjE")) lines.erase(lines.begin());
  return lines;
}

// A card or account number is the same number however it is grouped. "+" is a space in a posted form.
Strings groupings(std::string_view number) {
  Strings forms = {std::string(number)};
  std::string compact(number);
  std::erase_if(compact, [](char c) { return c == ' ' || c == '-'; });
  for (const std::string_view separator : {"", " ", "-", "+"}) {
    Strings groups;
    for (size_t at = 0; at < compact.size(); at += 4) groups.push_back(compact.substr(at, 4));
    add_once(forms, join(groups, separator));
  }
  return forms;
}

// A Kubernetes secret and a Basic header show a credential in base64, and an agent uses it decoded.
Strings forms_of_credential(std::string_view value) {
  Strings forms = printable_runs(value);
  const std::string decoded(trim(from_base64(value).value_or("")));
  if (!std::ranges::all_of(decoded, is_printable)) return forms;
  const size_t colon = decoded.find(':');
  const bool is_login = colon != decoded.npos && !contains(decoded, "://");
  const std::string password = is_login ? decoded.substr(colon + 1) : decoded;
  if (looks_random(password)) forms.push_back(password);
  return forms;
}

Strings pieces_of(std::string_view value, const Secret& secret) {
  if (value.size() < kTailSize) return {};
  const Strings parts = secret.kind == kPrivateKey ? key_lines(value)
                        : secret.credential        ? forms_of_credential(value)
                                                   : groupings(value);
  Strings pieces;
  for (const std::string& part : parts) {
    if (part.size() < kTailSize) continue;
    // Of equal size, since a short remainder could be guessed, or met by chance.
    const size_t count = (part.size() + kMaxPieceSize - 1) / kMaxPieceSize;
    for (size_t i = 0; i < count && pieces.size() < kMaxPieces; ++i) {
      const size_t begin = part.size() * i / count;
      add_once(pieces, part.substr(begin, part.size() * (i + 1) / count - begin));
    }
  }
  return pieces;
}

std::string describe(const Secret& secret) {
  std::string description = (secret.credential ? "c" : "p") + secret.kind;
  for (const std::string& issuer : secret.issuers) description += '\n' + issuer;
  return description;
}

Secret described(std::string_view description, size_t begin, size_t end) {
  const std::vector<std::string_view> lines = split(description.substr(1), '\n');
  return {begin, end, std::string(lines[0]), description[0] != 'p', Strings(lines.begin() + 1, lines.end())};
}

}  // namespace

Strings fingerprints_of(const SecretKey& key, std::string_view text, const Secret& secret) {
  if (secret.begin > secret.end || secret.end > text.size()) return {};
  const SecretKey tail_key = key.derive(kTailPurpose);
  const SecretKey digest_key = key.derive(kDigestPurpose);
  Strings fingerprints;
  for (const std::string& piece : pieces_of(text.substr(secret.begin, secret.end - secret.begin), secret)) {
    const uint32_t tail = tail_of(tail_key, piece);
    const Digest digest = digest_key.digest(piece);
    std::string fingerprint = {kVersion, static_cast<char>(tail >> 16), static_cast<char>(tail >> 8),
                               static_cast<char>(tail), static_cast<char>(piece.size())};
    fingerprint += bytes_of(digest).substr(0, kDigestSize);
    fingerprints.push_back(fingerprint + describe(secret));
  }
  return fingerprints;
}

KnownSecrets::KnownSecrets(const SecretKey& key, const Strings& fingerprints) {
  if (fingerprints.empty()) return;
  tail_key_ = key.derive(kTailPurpose);
  digest_key_ = key.derive(kDigestPurpose);
  tails_.resize(kFilterSize);
  pieces_.reserve(fingerprints.size());
  std::map<std::string_view, size_t> indexes;
  for (const std::string_view fingerprint : fingerprints) {
    if (fingerprint.size() <= kDescriptionAt || fingerprint[0] != kVersion) continue;
    Piece piece;
    for (const char byte : fingerprint.substr(1, 4))
      piece.tail_and_size = (piece.tail_and_size << 8) | static_cast<uint8_t>(byte);
    const size_t size = piece.tail_and_size & 0xff;
    if (size < kTailSize || size > kMaxPieceSize) continue;
    std::ranges::copy(fingerprint.substr(kDigestAt, kDigestSize), piece.digest.begin());
    const auto [entry, is_new] = indexes.try_emplace(fingerprint.substr(kDescriptionAt), descriptions_.size());
    if (is_new) descriptions_.emplace_back(entry->first);
    piece.description = entry->second;
    pieces_.push_back(piece);
    tails_[(piece.tail_and_size >> 8) % kFilterSize] = true;
    min_size_ = std::min(min_size_, size);
  }
  sort_unique(pieces_);
}

// Adds the pieces that `text` ends with. One digest for each size, however many pieces share the tail.
void KnownSecrets::match_ending(std::string_view text, uint32_t tail, std::vector<Match>& matches) const {
  auto next = std::ranges::lower_bound(pieces_, tail << 8, {}, &Piece::tail_and_size);
  while (next != pieces_.end() && next->tail_and_size >> 8 == tail) {
    const size_t size = next->tail_and_size & 0xff;
    if (size > text.size()) return;
    Piece wanted{next->tail_and_size};
    std::copy_n(digest_key_->digest(text.substr(text.size() - size)).begin(), kDigestSize, wanted.digest.begin());
    const auto last = std::ranges::upper_bound(next, pieces_.end(), wanted.tail_and_size, {}, &Piece::tail_and_size);
    for (auto piece = std::lower_bound(next, last, wanted); piece != last && piece->digest == wanted.digest; ++piece) {
      matches.push_back({text.size() - size, text.size(), piece->description});
    }
    next = last;
  }
}

std::vector<KnownSecrets::Match> KnownSecrets::find_plain(std::string_view text) const {
  std::vector<Match> matches;
  for (size_t end = 1, run = 0; end <= text.size(); ++end) {
    run = is_printable(text[end - 1]) ? run + 1 : 0;
    if (run < min_size_) continue;
    const uint32_t tail = tail_of(*tail_key_, text.substr(0, end));
    if (tails_[tail % kFilterSize]) match_ending(text.substr(0, end), tail, matches);
  }
  return matches;
}

std::vector<KnownSecrets::Match> KnownSecrets::find_encoded(std::string_view text, int depth) const {
  std::vector<Match> matches = find_plain(text);
  if (depth == 0) return matches;
  for_each_decoding(text, min_size_, [&](const Decoding& decoding) {
    for (const Match& match : find_encoded(decoding.bytes, depth - 1)) {
      const Span source = decoding.source({match.begin, match.end});
      matches.push_back({source.begin, source.end, match.description});
    }
  });
  return matches;
}

std::vector<Secret> KnownSecrets::find(std::string_view text) const {
  if (pieces_.empty()) return {};
  std::vector<Match> matches = find_encoded(text, kMaxDepth);
  std::ranges::sort(matches, {},
                    [](const Match& match) { return std::tuple(match.begin, match.description, match.end); });
  std::vector<Secret> secrets;
  for (size_t i = 0; i < matches.size(); ++i) {
    const Match& match = matches[i];
    // The pieces of one secret touch, and one place can be reached through several decodings.
    if (i > 0 && match.description == matches[i - 1].description && match.begin <= secrets.back().end) {
      secrets.back().end = std::max(secrets.back().end, match.end);
    } else {
      secrets.push_back(described(descriptions_[match.description], match.begin, match.end));
    }
  }
  return secrets;
}

}  // namespace interlock::rules
