#include "engine/operator/signoff.h"

#include "approvals/people/approvers.h"
#include "audit/read/reader.h"
#include "model/people/vote.h"

namespace interlock::engine {

Result<Json> record_signoff(audit::Log& log, const Approver&, const Json& signoff, const Strings& findings) {
  TRY_SET(const Roster roster, approvals::Approvers(log.database()).load());
  const Approver* reviewer = roster.holder_of(signoff["key"].string());
  if (reviewer == nullptr || !reviewer->may("review"))
    return invalid("that key is not enrolled for someone with the role review");
  Json fields = signoff;
  fields.set("by", reviewer->name)
      .set("findings", findings.size())
      .set("findings_digest", digest_of_findings(findings));
  if (!is_signed_by(signoff["key"].string(), signoff_statement(log.verifier().name, fields),
                    signoff["signature"].string())) {
    return invalid("the signature is not {}'s for this sign-off; nothing was recorded", reviewer->name);
  }

  const int64_t size = signoff["size"].integer();
  const Result<audit::Frontier> tree =
      audit::Frontier::load(std::min(size, log.size()), audit::stored_nodes(log.database()));
  if (!tree || size > log.size() || to_base64(bytes_of(tree->root())) != signoff["root"].string()) {
    return invalid("that checkpoint is not of this log; check it with `interlock audit verify --since`");
  }
  TRY_SET(const Json next, size < log.size() ? log.envelope(size) : Json().set("time", format_time(log.now() + 1)));
  if (next["time"].string() <= signoff["to"].string()) {
    return invalid("the checkpoint covers the log only until {}; give an earlier --to, or a later checkpoint",
                   next["time"].string());
  }
  TRY_SET(const int64_t record, log.append("signoff", fields, audit::kSystemKey, Json().set("findings", findings)));
  log.keep_checkpoint();
  return fields.set("record", record);
}

}  // namespace interlock::engine
