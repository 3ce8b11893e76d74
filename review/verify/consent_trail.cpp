#include "review/verify/consent_trail.h"

#include "approvals/requests/requests.h"
#include "audit/legal_hold.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

using rules::Hold;

// What must be the same between the call that was shown and the call that went ahead.
std::string digest_of_call(const Json& payload) {
  if (payload.is_null()) return "";
  const Json& request = payload["request"];
  const Json& args = request["method"] == Json("connect") ? request["args"]["to"] : request["args"];
  return to_hex(sha256(
      {Json(Json::Array{request["method"], request["tool"], args, request["stdin"], request["definition"]}).dump()}));
}

bool is_same_agent(const Json& one, const Json& other) {
  return one["agent"] == other["agent"] && one["user"] == other["user"];
}

bool lists(const std::vector<Hold>& holds, const Hold& hold, std::string_view target) {
  return std::ranges::any_of(holds, [&](const Hold& one) { return one.cause == hold.cause && one.target == target; });
}

}  // namespace

std::string session_of(const Json& record) {
  return Json(Json::Array{record["agent"], record["user"], record["session"]}).dump();
}

ConsentTrail::ConsentTrail(audit::Source& source)
    : source_(source), votes_(source.origin(), [this](int64_t index) { return earlier(index); }) {}

std::string ConsentTrail::take_decision(const Json& record, const Json& payload, const rules::Decision* ruled,
                                        int threshold) {
  const std::string& verdict = record["verdict"].string();
  if (verdict == "ask") {
    const Quorum quorum = ruled != nullptr ? ruled->quorum : Quorum::from(record["quorum"]);
    requests_.try_emplace(record["approval"].string(),
                          Request{session_of(record), digest_of_call(payload), quorum, record["user"], record["peer"]});
  }
  if (verdict != "allow") return "";
  if (record["method"] == Json("exec")) running_.insert(record["index"].integer());
  if (stopped_.contains("") || stopped_.contains(record["agent"].string()))
    return "it was allowed while its agent was stopped";
  if (ruled != nullptr && ruled->verdict == Verdict::deny) return "it was allowed although the rules deny it";
  if (record.find("approval") != nullptr) return use_approval(record, payload, ruled);
  if (ruled != nullptr && ruled->verdict == Verdict::allow) return "";
  if (record.find("grants") != nullptr) return use_grants(record, payload, ruled, threshold);
  if (record.find("covered_by") != nullptr) return use_cover(record, ruled);
  return ruled == nullptr ? "" : "it was allowed without an approval although the rules hold it";
}

std::string ConsentTrail::use_approval(const Json& record, const Json& payload, const rules::Decision* ruled) {
  const auto found = requests_.extract(record["approval"].string());
  if (!found) return "its approval was used before, refused, void, expired or never asked for";
  const Request& request = found.mapped();
  const std::string call = digest_of_call(payload);
  if (request.session != session_of(record) || (!call.empty() && !request.call.empty() && call != request.call)) {
    return "it is not the call that was approved";
  }
  Quorum::Voters voters;
  for (const auto& voter : request.voters) voters.push_back(voter.second);
  const bool is_met = request.quorum.is_met_by(voters) && (ruled == nullptr || ruled->quorum.is_met_by(voters));
  return is_met ? "" : "it lacks the valid signed approvals that its rules ask for";
}

std::string ConsentTrail::use_grants(const Json& record, const Json& payload, const rules::Decision* ruled,
                                     int threshold) const {
  std::vector<const Grant*> cited;
  for (const std::string& id : record["grants"].strings()) {
    const auto found = grants_.find(id);
    if (found == grants_.end()) return fmt::format("the grant {} was not in force", id);
    const Json& vote = found->second.vote;
    const bool in_scope =
        vote["grant"]["scope"] == Json("agent") ? is_same_agent(vote, record) : session_of(vote) == session_of(record);
    if (!in_scope) return fmt::format("the grant {} was for another session or agent", id);
    if (audit::is_late(record, vote["grant"]["until"].string())) return fmt::format("the grant {} had ended", id);
    cited.push_back(&found->second);
  }
  if (ruled == nullptr || std::ranges::any_of(cited, &Grant::erased)) return "";
  const auto is_outgrown = [&](const Grant* grant) {
    return approvals::has_risen(grant->data, ruled->data.level, threshold) ||
           approvals::has_risen(grant->untrusted, ruled->untrusted.level, threshold);
  };
  if (std::ranges::any_of(cited, is_outgrown)) return "its labels had risen since its grant was given";
  const auto is_covered = [&](const Hold& hold) {
    const std::string_view sent_to =
        std::string_view(hold.target)
            .substr(hold.target.starts_with(Hold::kOnlyFetched) ? Hold::kOnlyFetched.size() : 0);
    return std::ranges::any_of(cited, [&](const Grant* grant) {
      if (grant->vote["grant"]["kind"] == Json("command")) {
        return hold.reach >= Hold::Reach::command && grant->command == payload["grounds"]["command"].string() &&
               lists(grant->holds, hold, hold.target);
      }
      return hold.reach == Hold::Reach::cause &&
             (lists(grant->holds, hold, hold.target) || lists(grant->holds, hold, sent_to));
    });
  };
  return !ruled->holds.empty() && std::ranges::all_of(ruled->holds, is_covered) ? "" : "its grants do not cover it";
}

std::string ConsentTrail::use_cover(const Json& record, const rules::Decision* ruled) {
  const Json command = earlier(record["covered_by"].integer());
  const bool was_approved = command["verdict"] == Json("allow") &&
                            (command.find("approval") != nullptr || command.find("grants") != nullptr) &&
                            session_of(command) == session_of(record);
  const bool is_covered =
      was_approved && running_.contains(command["index"].integer()) && (ruled == nullptr || ruled->quorum.is_plain());
  return is_covered || ruled == nullptr ? "" : "the command that it cites was not an approved one that was running";
}

std::string ConsentTrail::take_other(const Json& record) {
  const std::string& kind = record["kind"].string();
  const std::string flaw = votes_.take(record);
  if (!flaw.empty()) return fmt::format("the {} {}", kind == "approval" ? "vote" : "sign-off", flaw);
  if (kind == "approval") return take_approval(record);
  if (kind == "grant") return take_grant(record);
  if (kind == "outcome" || kind == "report" || kind == "connection") return take_run(record);
  if (kind == "agent") owners_[record["user"].integer()] = record["owner"].string();
  if (kind == "halt") stopped_.insert(record["agent"].string());
  if (kind == "resume") stopped_.erase(record["agent"].string());
  if (kind == "hold" && record["state"] == Json("placed")) holds_[record["hold"].string()] = record;
  if (kind == "hold" && record["state"] == Json("released")) holds_.erase(record["hold"].string());
  if (kind != "erase") return "";
  const auto hold =
      std::ranges::find_if(holds_, [&](const auto& one) { return audit::hold_covers(one.second, record); });
  return hold == holds_.end() ? "" : "payloads were erased under the legal hold " + hold->first;
}

std::string ConsentTrail::take_approval(const Json& record) {
  const auto found = requests_.find(record["approval"].string());
  if (found == requests_.end()) return record["vote"].is_null() ? "" : "the vote is on a request that was not open";
  if (record["vote"] != Json("approve")) return requests_.erase(found), "";
  Request& request = found->second;
  const Approver* voter = votes_.roster().named(record["approver"].string());
  if (voter == nullptr) return "the vote is by someone who was not enrolled";
  const auto agent_user = static_cast<uid_t>((request.peer.is_null() ? request.user : request.peer).integer());
  const auto owner = owners_.find(request.user.integer());
  const ApproverKey* key = voter->live_key(record["key"].string());
  if (request.quorum.exclude_owner &&
      (owner != owners_.end() ? voter->name == owner->second : voter->user == agent_user))
    return "the vote is by the agent's owner, whom its rule excludes";
  if (request.quorum.protected_keys && (key == nullptr || voter->is_exposed(*key, agent_user)))
    return "the vote is by a key that the agent's user could use";
  request.voters[voter->name] = {};
  for (auto& [name, groups] : request.voters) {
    if (const Approver* person = votes_.roster().named(name)) groups = person->groups;
  }
  if (record.find("grant") != nullptr) granting_vote_ = record;
  return "";
}

std::string ConsentTrail::take_grant(const Json& record) {
  if (record["state"] != Json("given")) return grants_.erase(record["grant"].string()), "";
  const Json vote = std::exchange(granting_vote_, {});
  if (vote.is_null() || vote["index"] != record["vote_record"]) return "no valid vote was signed for this grant";
  const audit::Payload asked = source_.payload(earlier(vote["decision"].integer())).value_or(audit::Payload());
  const Json& grounds = asked.content["grounds"];
  const rules::Labels shown = codec::read<rules::Labels>(asked.content["decision"]);
  const rules::Labels brought = codec::read<rules::Labels>(asked.content["decision"]["raises"]);
  grants_[record["grant"].string()] = {vote,
                                       codec::read<std::vector<rules::Hold>>(grounds["holds"]),
                                       grounds["command"].string(),
                                       asked.erased,
                                       shown.data.level,
                                       std::max(shown.untrusted.level, brought.untrusted.level)};
  return "";
}

std::string ConsentTrail::take_run(const Json& record) {
  const int64_t index = record["decision"].integer();
  if (record["kind"] == Json("outcome"))
    return running_.erase(index) > 0 ? "" : "a command ran without an allow, or ran twice on one";
  if (record["kind"] == Json("connection") && record["verdict"] != Json("allow")) return "";
  if (record["overruled"].boolean()) return "the agent's host ran a call that was held or denied, as on its own prompt";
  const Json decision = earlier(index);
  return decision["verdict"] == Json("allow") && session_of(decision) == session_of(record)
             ? ""
             : "the call that it belongs to was not allowed";
}

}  // namespace interlock::review
