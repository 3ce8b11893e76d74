// The text that a session hands on with a message. Pure. docs/handoffs.md gives the format.
#pragma once

#include "audit/tree/rotation.h"
#include "base/json/codec.h"

namespace interlock::engine {

constexpr size_t kMaxStatementBytes = 256 << 10;

// Whoever carries it can read all of this, so it names no session, cause or reader.
struct Statement {
  std::string origin;
  int64_t record = 0;
  std::string id;  // random
  int data = 0;
  int untrusted = 0;
  std::string message;  // a digest, if it was made for one
  std::string sealed;   // the sources, if it was made for another host
  Json rotations;       // the latest changes of the signing key, for a host that has pinned an earlier one

  void fields(auto& f) {
    f.always("origin", origin, "record", record, "id", id, "data", data, "untrusted", untrusted);
    f.if_set("message", message, "sealed", sealed, "rotations", rotations);
  }

  // Blank ends, a byte-order mark and CRLF make no difference to it.
  std::string digest_of(std::string_view text) const;
  std::string signed_by(const audit::Signer& signer) const;
};

// A statement as it has arrived, of which nothing is to be believed until it has been found to be signed.
class ClaimedStatement {
 public:
  // It may have been wrapped over several lines.
  static Result<ClaimedStatement> parse(std::string_view text);

  const Statement& claims() const { return claims_; }
  bool is_signed_by(const audit::VerifierKey& key) const;
  // The key that its rotations lead to from this one.
  Result<audit::VerifierKey> key_after(const audit::VerifierKey& pinned) const;

 private:
  std::string body_;
  std::string signature_;
  Statement claims_;
};

}  // namespace interlock::engine
