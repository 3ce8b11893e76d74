#include "engine/consent/voting.h"

#include "approvals/people/approvers.h"
#include "approvals/people/key_file.h"
#include "base/os/files.h"
#include "engine/agents/agents.h"
#include "engine/call/records.h"
#include "engine/consent/granting.h"
#include "engine/sessions/sessions.h"
#include "model/people/vote.h"

namespace interlock::engine {
namespace {

using approvals::Request;
using audit::Log;

Quorum::Voters groups_of(const Roster& roster, const Strings& names) {
  Quorum::Voters voters;
  for (const std::string& name : names) {
    if (const Approver* voter = roster.named(name)) voters.push_back(voter->groups);
  }
  return voters;
}

Result<void> sign_for(const Approver& sender, const std::string& home, const Json& ballot, Answer& answer) {
  const std::string path = approvals::KeyFile::path_in(home, sender.name);
  const Result<approvals::KeyFile> file = approvals::KeyFile::read(path);
  if (!file && exists(path)) return unavailable("{}", file.error().message);
  if (!file || file->has_passphrase()) {
    return invalid("a vote needs \"key\" and \"signature\", since the daemon has no open key of {}'s", sender.name);
  }
  TRY_SET(const SecretKey seed, file->unlock(""));
  answer.key = file->public_key();
  answer.signature =
      to_base64(SigningKey(seed).sign(Vote{sender.name, answer.approve, answer.grant}.statement(ballot)));
  return {};
}

Result<void> check_approval(const Roster& roster, const Request& request, bool is_owner, const Approver& voter,
                            bool exposed) {
  const std::string objection = objection_to_voter(roster, request, is_owner, voter);
  if (!objection.empty()) return invalid("{}", objection);
  if (exposed && request.terms.quorum.protected_keys) {
    return invalid(
        "request {} needs a key that the agent's own user cannot use; give yours a passphrase with `interlock "
        "approvers key {} --passphrase`",
        request.id, voter.name);
  }
  return {};
}

}  // namespace

Result<Request> find_request(Log& log, const std::string& id) {
  TRY_SET(std::optional<Request> request, approvals::Requests(log.database()).find(id));
  if (request) return std::move(*request);
  return invalid("there is no request \"{}\"; `interlock approvals list` shows those that are waiting", id);
}

Result<Json> ballot_for(Log& log, const Request& request) {
  TRY_SET(const Json decision, log.envelope(request.record));
  return ballot_of(log.verifier().name, decision, format_time(request.expires));
}

Result<Json> votes_on(Log& log, const Request& request) {
  TRY_SET(const std::vector<int64_t> records, approvals::Requests(log.database()).vote_records(request));
  Json votes = Json::Array();
  for (const int64_t record : records) {
    TRY_SET(const Entry cast, Entry::read(log, record));
    Json vote = Json::object({{"record", record}});
    for (const std::string_view key : {"approver", "vote", "state", "time"}) vote.set(key, cast.envelope[key]);
    if (const Json* note = cast.payload.find("note")) vote.set("note", *note);
    votes.push(std::move(vote));
  }
  return votes;
}

std::string objection_to_voter(const Roster& roster, const Request& request, bool is_owner, const Approver& voter) {
  const Quorum& quorum = request.terms.quorum;
  const std::string needs = join(quorum.conditions(), ", and ");
  if (includes(request.voters, voter.name)) {
    return fmt::format("{} has approved request {} already; it needs {}", voter.name, request.id, needs);
  }
  if (quorum.exclude_owner && is_owner) {
    return fmt::format("{} owns the agent that made request {}; it needs {}", voter.name, request.id, needs);
  }
  if (!quorum.is_helped_by(voter.groups, groups_of(roster, request.voters))) {
    return fmt::format("{} is in no group that request {} is waiting for; it needs {}", voter.name, request.id, needs);
  }
  return "";
}

Result<Json> cast_vote(Log& log, const Context& context, const Approver& sender, Answer answer) {
  TRY_SET(Request request, find_request(log, answer.request));
  const approvals::State state = request.state_at(log.now());
  if (state != approvals::State::pending) return invalid("request {} is {} already", request.id, name_of(state));
  TRY_SET(const Json ballot, ballot_for(log, request));
  if (answer.key.empty()) TRY(sign_for(sender, context.home, ballot, answer));

  TRY_SET(const Roster roster, approvals::Approvers(log.database()).load());
  const Approver* voter = roster.holder_of(answer.key);
  if (voter == nullptr) return invalid("that key is not enrolled, or was revoked; `interlock approvers key` makes one");
  if (!voter->may("approve")) return invalid("{} does not have the role approve", voter->name);
  if (!is_signed_by(answer.key, Vote{voter->name, answer.approve, answer.grant}.statement(ballot), answer.signature)) {
    return invalid("the signature is not {}'s for this vote on request {}; nothing was recorded", voter->name,
                   request.id);
  }
  TRY_SET(const Session session, Sessions(log).get(request.session));
  TRY_SET(const Json asked, log.envelope(request.record));
  const Caller asker = Entry{asked}.caller();
  const bool exposed = voter->is_exposed(*voter->live_key(answer.key), asker.connected_user());
  TRY_SET(const bool is_owner, owns(log, *voter, asker));
  if (answer.approve) TRY(check_approval(roster, request, is_owner, *voter, exposed));

  approvals::Requests requests(log.database());
  TRY(requests.add_voter(request, voter->name, log.size()));
  // One refusal ends a request, whoever else has approved it.
  if (!answer.approve || request.terms.quorum.is_met_by(groups_of(roster, request.voters))) {
    const rules::Policy& policy = *context.policy;
    request.expires = log.now() + (answer.approve ? policy.expire_seconds : policy.denied_seconds) * kSecond;
    request.answer = log.size();
    TRY(requests.move(request, answer.approve ? approvals::State::approved : approvals::State::denied));
  }
  Json fields = Json::object({{"approval", request.id},
                              {"decision", request.record},
                              {"approver", voter->name},
                              {"vote", answer.approve ? "approve" : "deny"},
                              {"state", name_of(request.state)},
                              {"expires", ballot["expires"]},
                              {"key", answer.key},
                              {"signature", answer.signature},
                              {"key_exposed", exposed}});
  if (!answer.grant.is_null()) fields.set("grant", answer.grant);
  const Json payload = answer.note.empty() ? Json() : Json::object({{"note", answer.note}});
  TRY_SET(const int64_t record, Sessions(log).record(session, "approval", fields, payload));
  if (!answer.grant.is_null()) {
    TRY_SET(const std::string grant, give_grant(log, *context.policy, request, Json(fields).set("index", record)));
    fields.set("grant", grant);
  }
  TRY_SET(Json votes, votes_on(log, request));
  fields.set("votes", std::move(votes));
  return fields.set("record", record).set("needs", request.terms.quorum.people()).set("voters", request.voters);
}

}  // namespace interlock::engine
