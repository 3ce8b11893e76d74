// What an approver signs. The command line, the daemon and the log's verifier each build it for themselves, and so
// does the console; docs/approvals.md gives the format.
#pragma once

#include "model/records/record.h"

namespace interlock {

// What is put to the vote: one request of one log, by the commitment and the risk in the record that opened it.
struct Ballot {
  struct Scores {
    int data = 0;
    int untrusted = 0;
    int egress = 0;
    int impact = 0;
    void fields(auto& f) { f.always("data", data, "untrusted", untrusted, "egress", egress, "impact", impact); }
  };
  std::string origin;
  std::string request;
  std::string call;
  Scores risk;
  std::string expires;

  static Ballot of(std::string_view origin, const record::Record& decision, std::string_view expires);
  void fields(auto& f) {
    f.always("origin", origin, "request", request, "call", call, "risk", risk, "expires", expires);
  }
};

struct Vote {
  std::string approver;
  bool approve = false;
  std::optional<record::GrantTerms> grant;

  std::string statement(const Ballot& ballot) const;
};

// What a reviewer signs.
std::string signoff_statement(std::string_view origin, const record::Signoff& signoff);
std::string digest_of_findings(const Strings& findings);

// The key and the signature are in base64.
bool is_signed_by(std::string_view key, std::string_view statement, std::string_view signature);

}  // namespace interlock
