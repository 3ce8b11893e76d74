#include "model/people/vote.h"

#include "base/crypto/crypto.h"

namespace interlock {

Json ballot_of(std::string_view origin, const Json& decision, std::string_view expires) {
  Json risk = decision["risk"];
  risk.erase("score");
  return Json::object({{"origin", origin},
                       {"request", decision["approval"]},
                       {"call", decision["payload"]},
                       {"risk", risk},
                       {"expires", expires}});
}

std::string Vote::statement(const Json& ballot) const {
  const Json& risk = ballot["risk"];
  const std::string granted = grant.is_null() ? "none"
                                              : fmt::format("{} {} {}", grant["kind"].string(), grant["scope"].string(),
                                                            grant["until"].string());
  return fmt::format(
      "interlock vote v1\norigin {}\nrequest {}\ncall {}\nrisk {} {} {} {}\ngrant {}\nverdict {}\nexpires {}\n"
      "approver {}\n",
      ballot["origin"].string(), ballot["request"].string(), ballot["call"].string(), risk["data"].integer(),
      risk["untrusted"].integer(), risk["egress"].integer(), risk["impact"].integer(), granted,
      approve ? "approve" : "deny", ballot["expires"].string(), approver);
}

std::string signoff_statement(std::string_view origin, const Json& signoff) {
  return fmt::format("interlock signoff v1\norigin {}\nfrom {}\nto {}\ncheckpoint {} {}\nfindings {}\nreviewer {}\n",
                     origin, signoff["from"].string(), signoff["to"].string(), signoff["size"].integer(),
                     signoff["root"].string(), signoff["findings_digest"].string(), signoff["by"].string());
}

std::string digest_of_findings(const Strings& findings) { return to_hex(sha256({Json(findings).dump()})); }

bool is_signed_by(std::string_view key, std::string_view statement, std::string_view signature) {
  const std::optional<PublicKey> signer = to_digest(from_base64(key).value_or(""));
  return signer && verify_signature(*signer, statement, from_base64(signature).value_or(""));
}

}  // namespace interlock
