#include "engine/consent/granting.h"

#include "engine/call/records.h"
#include "engine/consent/voiding.h"
#include "rules/evaluate/wording.h"
#include "rules/facts/payload.h"

namespace interlock::engine {
namespace {

using approvals::Grant;
using approvals::Grants;
using audit::Log;
using rules::Hold;

constexpr size_t kGrantIdLength = 8;
// Past this a person could not take in what they were granting.
constexpr size_t kMaxGrantedHolds = 12;

Digest ground_digest(const SecretKey& key, const Hold& hold, std::string_view command) {
  return key.digest(Json(Json::Array{hold.cause, hold.target, command}).dump());
}

std::vector<Digest> digests_that_cover(const SecretKey& key, const Hold& hold, const std::string& command) {
  std::vector<Digest> digests;
  if (hold.reach >= Hold::Reach::command && !command.empty()) digests.push_back(ground_digest(key, hold, command));
  if (hold.reach < Hold::Reach::cause) return digests;
  digests.push_back(ground_digest(key, hold, ""));
  // Whoever may send to a host may also just fetch from it.
  if (hold.target.starts_with(Hold::kOnlyFetched)) {
    digests.push_back(ground_digest(key, {hold.cause, hold.reach, hold.target.substr(Hold::kOnlyFetched.size())}, ""));
  }
  return digests;
}

std::string describe_holds(const std::vector<Hold>& holds) {
  std::map<std::string, Strings> causes;
  for (const Hold& hold : holds) add_once(causes[hold.target], hold.cause);
  Strings phrases;
  for (const auto& [target, names] : causes) {
    const std::string what = target.empty() ? "any call"
                             : target.starts_with(Hold::kOnlyFetched)
                                 ? "fetching from " + target.substr(Hold::kOnlyFetched.size())
                                 : "anything to " + target;
    phrases.push_back(fmt::format("{} that is held for {}", what, join(names, " or ")));
  }
  return join(phrases, "; ");
}

Result<void> release_covered(Log& log, const rules::Policy& policy, const std::string& agent) {
  TRY_SET(std::vector<approvals::Request> open, approvals::Requests(log.database()).open_of_agent(agent));
  for (approvals::Request& request : open) {
    if (request.state != approvals::State::pending || !request.voters.empty()) continue;
    TRY_SET(const Entry decision, Entry::read(log, request.record));
    TRY_SET(const Session session, Sessions(log).get(request.session));
    TRY_SET(const Strings grants,
            grants_for(log, policy, session, request.terms, codec::read<rules::Grounds>(decision.payload["grounds"])));
    if (!grants.empty()) TRY(make_void(log, request, "granted"));
  }
  return {};
}

}  // namespace

std::vector<Offer> offers_for(const rules::Grounds& grounds) {
  if (grounds.holds.empty()) return {};
  const Hold::Reach reach = std::ranges::min(grounds.holds, {}, &Hold::reach).reach;
  std::vector<Offer> offers;
  if (reach >= Hold::Reach::command && !grounds.command.empty()) {
    offers.push_back({"command", "this exact call, while the files that it runs or sends are unchanged"});
  }
  if (reach == Hold::Reach::cause && grounds.holds.size() <= kMaxGrantedHolds) {
    const bool all_aimed = std::ranges::none_of(grounds.holds, [](const Hold& hold) { return hold.target.empty(); });
    offers.push_back({all_aimed ? "destination" : "cause", describe_holds(grounds.holds)});
  }
  return offers;
}

Result<SecretKey> grant_key(Log& log) {
  TRY_SET(const SecretKey system, log.key(audit::kSystemKey));
  return system.derive("grants");
}

Result<Strings> grants_for(Log& log, const rules::Policy& policy, const Session& session, const approvals::Terms& terms,
                           const rules::Grounds& grounds) {
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).of_agent(session.caller.agent_key()));
  if (grants.empty()) return Strings();
  TRY_SET(const SecretKey key, grant_key(log));
  approvals::Plea plea{session.id, terms.data, terms.untrusted, policy.ask_at, policy.hash, log.now()};
  for (const Hold& hold : grounds.holds) plea.grounds.push_back(digests_that_cover(key, hold, grounds.command));
  return approvals::covering(grants, plea);
}

Result<std::string> give_grant(Log& log, const rules::Policy& policy, const approvals::Request& request,
                               const Json& vote) {
  const Json& wanted = vote["grant"];
  TRY_SET(const Entry decision, Entry::read(log, request.record));
  if (decision.envelope["policy"].string() != policy.hash) {
    return invalid("the policy has changed since request {} was made, so it can be approved only once", request.id);
  }
  const rules::Grounds grounds = codec::read<rules::Grounds>(decision.payload["grounds"]);
  const std::vector<Offer> offers = offers_for(grounds);
  const auto offer = std::ranges::find(offers, wanted["kind"].string(), &Offer::kind);
  if (offer == offers.end()) {
    return invalid("request {0} allows no {1} grant; `interlock approvals show {0}` lists those that it does",
                   request.id, wanted["kind"].string());
  }
  TRY_SET(const TimeSpan until, parse_time(wanted["until"].string()));
  if (until.first <= log.now() || until.first > log.now() + approvals::kLongestGrant) {
    return invalid("a grant must end after now, and within {} days", approvals::kLongestGrant / kDay);
  }

  TRY_SET(const Session session, Sessions(log).get(request.session));
  Grant grant{.id = random_id(kGrantIdLength),
              .agent = request.agent,
              .session = session.id,
              .whole_agent = wanted["scope"] == Json("agent"),
              .data = request.terms.data,
              // The approved call's own reply is no surprise to whoever approved it.
              .untrusted = std::max(request.terms.untrusted,
                                    codec::read<rules::Labels>(decision.payload["decision"]["raises"]).untrusted.level),
              .policy = policy.hash,
              .until = until.first,
              .approver = vote["approver"].string()};
  TRY_SET(const SecretKey key, grant_key(log));
  for (const Hold& hold : grounds.holds) {
    grant.grounds.push_back(ground_digest(key, hold, offer->kind == "command" ? grounds.command : ""));
  }
  TRY_SET(grant.record, Sessions(log).record(session, "grant",
                                             Json::object({{"grant", grant.id},
                                                           {"state", "given"},
                                                           {"approver", grant.approver},
                                                           {"vote_record", vote["index"]},
                                                           {"decision", request.record}})));
  TRY(Grants(log.database()).add(grant));
  TRY(release_covered(log, policy, request.agent));
  return grant.id;
}

Result<void> end_grant(Log& log, const Grant& grant, Json fields) {
  TRY(Grants(log.database()).remove(grant.id));
  TRY_SET(const Session session, Sessions(log).get(grant.session));
  TRY(Sessions(log).record(session, "grant", fields.set("grant", grant.id).set("uses", grant.uses)));
  return {};
}

Result<Json> list_grants(Log& log) {
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).all());
  Json list = Json::Array();
  for (const Grant& grant : grants) {
    if (grant.until <= log.now()) continue;
    TRY_SET(const Json given, log.envelope(grant.record));
    TRY_SET(const Json vote, log.envelope(given["vote_record"].integer()));
    TRY_SET(const Entry decision, Entry::read(log, given["decision"].integer()));
    TRY_SET(const Session session, Sessions(log).get(grant.session));
    TRY_SET(const rules::Scanner scanner, Sessions(log).scanner(session));
    const Json& request = decision.payload["request"];
    std::string text = describe_holds(codec::read<rules::Grounds>(decision.payload["grounds"]).holds);
    if (vote["grant"]["kind"] == Json("command"))
      text = rules::show_call(request["tool"].string(), scanner.masked(request["args"]));
    Json view = session.caller.fields().set("id", grant.id).set("text", scanner.masked(std::string_view(text)));
    for (const Json::Member& member : vote["grant"].members()) view.set(member.key, member.value);
    if (grant.whole_agent) view.erase("session");
    list.push(view.set("by", grant.approver).set("request", vote["approval"]).set("uses", grant.uses));
  }
  return list;
}

Result<Json> revoke_grant(Log& log, const Approver& by, const std::string& id) {
  TRY_SET(const std::vector<Grant> grants, Grants(log.database()).all());
  const auto found = std::ranges::find(grants, lower(trim(id)), &Grant::id);
  if (found == grants.end()) return invalid("there is no grant \"{}\"; `interlock grants list` shows them", id);
  TRY(end_grant(log, *found, Json::object({{"state", "revoked"}, {"by", by.name}})));
  return Json::object({{"grant", found->id}, {"uses", found->uses}, {"record", log.size() - 1}});
}

}  // namespace interlock::engine
