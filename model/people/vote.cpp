#include "model/people/vote.h"

#include "base/crypto/crypto.h"

namespace interlock {

Ballot Ballot::of(std::string_view origin, const record::Record& decision, std::string_view expires) {
  const Risk risk = decision.is<record::Decision>() ? decision.as<record::Decision>()->risk : Risk();
  return {std::string(origin),
          decision.approval(),
          decision.payload,
          {risk.data, risk.untrusted, risk.egress, risk.impact},
          std::string(expires)};
}

std::string Vote::statement(const Ballot& ballot) const {
  return fmt::format(
      "interlock vote v1\norigin {}\nrequest {}\ncall {}\nrisk {} {} {} {}\ngrant {}\nverdict {}\nexpires {}\n"
      "approver {}\n",
      ballot.origin, ballot.request, ballot.call, ballot.risk.data, ballot.risk.untrusted, ballot.risk.egress,
      ballot.risk.impact, grant ? fmt::format("{} {} {}", grant->kind, grant->scope, grant->until) : "none",
      approve ? "approve" : "deny", ballot.expires, approver);
}

std::string signoff_statement(std::string_view origin, const record::Signoff& signoff) {
  return fmt::format("interlock signoff v1\norigin {}\nfrom {}\nto {}\ncheckpoint {} {}\nfindings {}\nreviewer {}\n",
                     origin, signoff.from, signoff.to, signoff.size, signoff.root, signoff.findings_digest, signoff.by);
}

std::string digest_of_findings(const Strings& findings) { return to_hex(sha256({Json(findings).dump()})); }

bool is_signed_by(std::string_view key, std::string_view statement, std::string_view signature) {
  const std::optional<PublicKey> signer = to_digest(from_base64(key).value_or(""));
  return signer && verify_signature(*signer, statement, from_base64(signature).value_or(""));
}

}  // namespace interlock
