#include "engine/handoffs/statement.h"

#include "base/text/text.h"

namespace interlock::engine {
namespace {

constexpr std::string_view kStatementPrefix = "interlock1";

// An origin has no space, so the log's key signs nothing here that could pass for a checkpoint.
std::string signed_bytes(std::string_view body) { return fmt::format("interlock hand-off v1\n{}", body); }

}  // namespace

std::string Statement::digest_of(std::string_view text) const {
  std::string plain(trim(without_bom(text)));
  std::erase(plain, '\r');
  return to_base64(bytes_of(hmac_sha256(sha256({id}), plain)));
}

std::string Statement::signed_by(const audit::Signer& signer) const {
  const std::string body = codec::write(*this).dump();
  return fmt::format("{}.{}.{}", kStatementPrefix, to_base64(body),
                     to_base64(SigningKey(signer.seed()).sign(signed_bytes(body))));
}

Result<ClaimedStatement> ClaimedStatement::parse(std::string_view text) {
  if (text.size() > kMaxStatementBytes) return invalid("the statement is over {} KiB", kMaxStatementBytes >> 10);
  std::string joined(without_bom(text));
  std::erase_if(joined, is_space);
  if (joined.empty()) return invalid("there is no statement; send the one from `hand_off` with the message");
  const std::vector<std::string_view> pieces = split(joined, '.');
  const bool is_whole = pieces.size() == 3 && pieces[0] == kStatementPrefix;
  ClaimedStatement claimed;
  claimed.body_ = is_whole ? from_base64(pieces[1]).value_or("") : "";
  claimed.signature_ = is_whole ? from_base64(pieces[2]).value_or("") : "";
  if (!codec::read(Json::parse(claimed.body_).value_or(Json()), claimed.claims_))
    return invalid("the statement is damaged; pass it on just as `hand_off` gave it");
  return claimed;
}

bool ClaimedStatement::is_signed_by(const audit::VerifierKey& key) const {
  return verify_signature(key.key, signed_bytes(body_), signature_);
}

Result<audit::VerifierKey> ClaimedStatement::key_after(const audit::VerifierKey& pinned) const {
  std::vector<audit::Rotation> rotations;
  for (const Json& evidence : claims_.rotations.items()) {
    TRY_SET(rotations.emplace_back(), audit::Rotation::from_json(evidence));
  }
  TRY_SET(const audit::KeyHistory keys, audit::KeyHistory::walk(pinned, rotations));
  return keys.current();
}

}  // namespace interlock::engine
