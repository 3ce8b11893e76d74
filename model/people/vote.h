// What an approver signs. The command line, the daemon and the log's verifier each build it for themselves, and so
// does the console; docs/approvals.md gives the format.
#pragma once

#include <string>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock {

// What is put to the vote: one request of one log, by the commitment and the risk in the record that opened it.
Json ballot_of(std::string_view origin, const Json& decision, std::string_view expires);

struct Vote {
  std::string approver;
  bool approve = false;
  Json grant;  // null, or its `kind`, `scope` and `until`

  std::string statement(const Json& ballot) const;
};

// What a reviewer signs, from the fields of a `signoff` record.
std::string signoff_statement(std::string_view origin, const Json& signoff);
std::string digest_of_findings(const Strings& findings);

// The key and the signature are in base64.
bool is_signed_by(std::string_view key, std::string_view statement, std::string_view signature);

}  // namespace interlock
