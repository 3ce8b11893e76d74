#include "engine/consent/grants.h"

#include "engine/consent/answers.h"
#include "engine/consent/voiding.h"
#include "engine/sessions/decision_entry.h"
#include "engine/sessions/memory.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/offers.h"
#include "rules/evaluate/wording.h"

namespace interlock::engine {
namespace {

using approvals::Grant;
using rules::Grounds;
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

Result<void> release_covered(Store& store, const rules::Policy& policy, const std::string& agent) {
  TRY_SET(std::vector<approvals::Request> open, store.requests.open_of_agent(agent));
  for (approvals::Request& request : open) {
    if (request.state != approvals::State::pending || !request.voters.empty()) continue;
    TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, request.record));
    TRY_SET(const Session session, store.sessions.get(request.session));
    TRY_SET(const Strings grants, grants_for(store, policy, session, request.terms, decision.payload.grounds));
    if (!grants.empty()) TRY(make_void(store, request, "granted"));
  }
  return {};
}

Result<Millis> end_of(Store& store, const record::GrantTerms& wanted, Millis longest) {
  TRY_SET(const TimeSpan until, parse_time(wanted.until));
  if (until.first <= store.log.now() || until.first > store.log.now() + longest)
    return invalid("a {} grant must end after now, and within {} days", wanted.kind, longest / kDay);
  return until.first;
}

// The request that was answered stays approved, and fits the call as it is now judged. Others that the answer lets
// pass are released.
Result<void> judge_requests_again(Store& store, const rules::Policy& policy, const approvals::Request& answered,
                                  const rules::LastingAnswer& answer, const std::string& workspace) {
  TRY_SET(std::vector<approvals::Request> open, store.requests.open_of_agent(answered.agent));
  for (approvals::Request& request : open) {
    if (request.id != answered.id && !request.voters.empty()) continue;
    TRY_SET(const DecisionEntry asked, DecisionEntry::read(store, request.record));
    if (asked.payload.facts.places.workspace != workspace) continue;
    TRY_SET(const rules::Decision now, judge_again(store, policy, request, asked, {answer}));
    // Which rules are left out of its terms depends on what raised the labels.
    if (request.id == answered.id) TRY(store.requests.set_rules(request, terms_of(now).rules));
    if (request.id != answered.id && now.verdict == Verdict::allow) TRY(make_void(store, request, "granted"));
  }
  return {};
}

Result<std::string> give_answer(Store& store, const std::shared_ptr<const rules::Policy>& policy,
                                const approvals::Request& request, const DecisionEntry& decision,
                                rules::LastingAnswer answer, Grant grant, int64_t vote_record) {
  const rules::Places& places = decision.payload.facts.places;
  TRY_SET(Session session, store.sessions.get(request.session));
  TRY_SET(Answers given, Answers::of(store, policy, session, places, decision.caller().connected_user()));
  if (!answer.file.empty() && given.env_file(answer.file.path) != answer.file) {
    return invalid("{} has changed since request {} was made, so that can be approved only once",
                   printable(rules::show_path(answer.file.path, places)), request.id);
  }
  if (!answer.tool.empty()) TRY(given.end_descriptions(answer.tool, ""));
  answer.grant = grant.id;
  grant.whole_agent = grant.is_answer = true;
  TRY_SET(grant.grounds.emplace_back(), workspace_digest(store, places.workspace));
  const record::Grant fields{{}, grant.id, record::Grant::State::given, grant.approver, vote_record, request.record};
  TRY_SET(grant.record, store.append(session, fields, Json().set("answer", codec::write(answer))));
  TRY(store.grants.add(grant));
  session.labels = rules::relieved(session.labels, {answer});
  TRY(store.sessions.save(session));
  TRY(judge_requests_again(store, *policy, request, answer, places.workspace));
  return grant.id;
}

Result<std::string> text_of_grant(Store& store, const Grant& grant, const std::string& kind,
                                  const rules::DecisionPayload& asked, const rules::Scanner& scanner) {
  if (kind == "command") return rules::show_call(asked.request.tool, scanner.masked(asked.request.args));
  if (!grant.is_answer) return describe_holds(asked.grounds.holds);
  TRY_SET(const rules::LastingAnswer answer, answer_of_grant(store, grant));
  return rules::show_answer(answer, asked.facts.places);
}

}  // namespace

std::vector<Offer> offers_for(const Grounds& grounds) {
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

Result<SecretKey> grant_key(Store& store) {
  TRY_SET(const SecretKey system, store.log.key(audit::kSystemKey));
  return system.derive("grants");
}

Result<Strings> grants_for(Store& store, const rules::Policy& policy, const Session& session,
                           const approvals::Terms& terms, const Grounds& grounds) {
  TRY_SET(const std::vector<Grant> grants, store.grants.of_agent(session.caller.agent_key()));
  if (std::ranges::all_of(grants, &Grant::is_answer)) return Strings();
  TRY_SET(const SecretKey key, grant_key(store));
  approvals::HeldCall call{session.id, terms.data, terms.untrusted, policy.ask_at, policy.hash, store.log.now()};
  for (const Hold& hold : grounds.holds) call.grounds.push_back(digests_that_cover(key, hold, grounds.command));
  return approvals::covering(grants, call);
}

Result<std::string> give_grant(Store& store, const std::shared_ptr<const rules::Policy>& policy,
                               const approvals::Request& request, const record::Approval& vote, int64_t vote_record) {
  const record::GrantTerms& wanted = *vote.grant;
  TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, request.record));
  if (decision.fields.policy != policy->hash) {
    return invalid("the policy has changed since request {} was made, so it can be approved only once", request.id);
  }
  const Grounds& grounds = decision.payload.grounds;
  const std::vector<Offer> offers = offers_for(grounds);
  const rules::LastingAnswer* answer = grounds.answer_named(wanted.kind);
  if (answer == nullptr && std::ranges::count(offers, wanted.kind, &Offer::kind) == 0) {
    return invalid("request {0} allows no {1} grant; `interlock approvals show {0}` lists those that it does",
                   request.id, wanted.kind);
  }
  if ((answer != nullptr) != (wanted.scope == kAnswerScope)) {
    return invalid("the scope of a {} grant is {}", wanted.kind, answer != nullptr ? kAnswerScope : "session or agent");
  }
  TRY_SET(const Millis until,
          end_of(store, wanted, answer != nullptr ? approvals::kLongestAnswer : approvals::kLongestGrant));

  TRY_SET(const Session session, store.sessions.get(request.session));
  Grant grant{.id = random_id(kGrantIdLength),
              .agent = request.agent,
              .session = session.id,
              .whole_agent = wanted.scope == "agent",
              .data = request.terms.data,
              // The approved call's own reply is no surprise to whoever approved it.
              .untrusted = std::max(request.terms.untrusted, decision.payload.decision.raises.untrusted.level),
              .policy = policy->hash,
              .until = until,
              .approver = vote.approver,
              .basis = rules::basis_of_grant(*policy, decision.tool_call(), decision.payload, answer)};
  if (answer != nullptr) return give_answer(store, policy, request, decision, *answer, std::move(grant), vote_record);
  TRY_SET(const SecretKey key, grant_key(store));
  for (const Hold& hold : grounds.holds) {
    grant.grounds.push_back(ground_digest(key, hold, wanted.kind == "command" ? grounds.command : ""));
  }
  const record::Grant given{{}, grant.id, record::Grant::State::given, grant.approver, vote_record, request.record};
  TRY_SET(grant.record, store.append(session, given));
  TRY(store.grants.add(grant));
  TRY(release_covered(store, *policy, request.agent));
  return grant.id;
}

Result<bool> rests_on_the_same(Store& store, const rules::Policy& policy, const Grant& grant) {
  TRY_SET(const record::Grant given, store.log.read_as<record::Grant>(grant.record));
  TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, given.decision));
  rules::LastingAnswer answer;
  if (grant.is_answer) {
    TRY_SET(answer, answer_of_grant(store, grant));
  }
  return grant.basis ==
         rules::basis_of_grant(policy, decision.tool_call(), decision.payload, grant.is_answer ? &answer : nullptr);
}

Result<void> end_grant(Store& store, const Grant& grant, record::Grant end) {
  TRY(store.grants.remove(grant.id));
  store.answers.erase(grant.id);
  TRY_SET(const Session session, store.sessions.get(grant.session));
  end.grant = grant.id;
  end.uses = grant.uses;
  TRY(store.append(session, std::move(end)));
  return {};
}

Result<Json> list_grants(Store& store, const Approver&) {
  TRY_SET(const std::vector<Grant> grants, store.grants.all());
  Json list = Json::Array();
  for (const Grant& grant : grants) {
    if (grant.until <= store.log.now()) continue;
    TRY_SET(const record::Grant given, store.log.read_as<record::Grant>(grant.record));
    TRY_SET(const record::Approval vote, store.log.read_as<record::Approval>(given.vote_record));
    TRY_SET(const DecisionEntry decision, DecisionEntry::read(store, given.decision));
    TRY_SET(const Session session, store.sessions.get(grant.session));
    TRY_SET(const rules::Scanner scanner, scanner_of(store, session));
    const record::GrantTerms terms = vote.grant.value_or(record::GrantTerms());
    TRY_SET(const std::string text, text_of_grant(store, grant, terms.kind, decision.payload, scanner));
    Json view =
        codec::write(session.caller.subject()).set("id", grant.id).set("text", scanner.masked(std::string_view(text)));
    codec::write_into(view, terms);
    if (grant.whole_agent) view.erase("session");
    if (grant.is_answer) view.set(kAnswerScope, decision.payload.facts.places.workspace);
    list.push(view.set("by", grant.approver).set("request", vote.approval).set("uses", grant.uses));
  }
  return list;
}

Result<Json> revoke_grant(Store& store, const Approver& by, const std::string& id) {
  TRY_SET(const std::vector<Grant> grants, store.grants.all());
  const auto found = std::ranges::find(grants, lower(trim(id)), &Grant::id);
  if (found == grants.end()) return invalid("there is no grant \"{}\"; `interlock grants list` shows them", id);
  TRY(end_grant(store, *found, {.state = record::Grant::State::revoked, .by = by.name}));
  return Json::object({{"grant", found->id}, {"uses", found->uses}, {"record", store.log.size() - 1}});
}

}  // namespace interlock::engine
