#include "rules/evaluate/evaluate.h"

#include "rules/evaluate/answers.h"
#include "rules/evaluate/assess.h"
#include "rules/evaluate/wording.h"
#include "rules/gather/content.h"

namespace interlock::rules {
namespace {

using Parts = std::vector<PartAssessment>;

constexpr size_t kMaxListedRules = 200;  // they go into the record, which has a size limit

// Such a call lists the decisions on its line and its earlier steps.
bool is_later_step(const ToolCall& call) { return is_push(call) || is_upload(call); }

// How exposed the agent may be by the time each part runs.
std::vector<Score> exposures(const ToolCall& call, const Facts& facts, const Parts& parts, Score exposure) {
  std::vector<Score> result;
  for (size_t i = 0; i < parts.size(); ++i) {
    // In a loop every part also comes after the others.
    const int loop = facts.parts[i].loop;
    const bool starts_loop = loop != 0 && (i == 0 || facts.parts[i - 1].loop != loop);
    for (size_t j = i; starts_loop && j < parts.size(); ++j) {
      if (facts.parts[j].loop == loop) exposure.raise(parts[j].brings.untrusted);
    }
    // A connection is a conversation: what it sends may already answer what it received.
    if (call.is_connection() && !is_later_step(call)) exposure.raise(parts[i].brings.untrusted);
    result.push_back(exposure);
    if (!parts[i].unknown_tool && !is_push(call)) exposure.raise(parts[i].brings.untrusted);
  }
  return result;
}

// A push or an upload is judged as its line would be, so what its own line and earlier steps have raised does not count
// against it.
Score untrusted_before(const ToolCall& call, const Score& untrusted) {
  for (const Json& step : call.args["begun"].items()) {
    if (step["record"].integer() == untrusted.record) return codec::read<Score>(step["untrusted"]);
  }
  return untrusted;
}

// A send is no worse than the most private source that some recipient may not read, so `egress` falls to that level.
// Returns the worst such source, for the reason.
Score spare_readers(const Labels& labels, Parts& parts) {
  if (labels.sources.empty()) return {};
  Score leaked;
  for (PartAssessment& part : parts) {
    part.egress = {};
    for (Capability& capability : part.capabilities) {
      Score& egress = capability.egress;
      if (egress.level > kVouched) {
        const Score unreadable = highest_unreadable(labels, capability.recipients);
        if (unreadable.level < labels.data.level) egress.level = std::clamp(unreadable.level, kVouched, egress.level);
        leaked.raise(unreadable);
      }
      part.egress.raise(egress);
    }
  }
  return leaked;
}

// Sets the four scores to those of the worst part. Later parts are at least as exposed, so taking their `egress` and
// `impact` too shows more of the call without changing its score.
void score(const Parts& parts, const std::vector<Score>& exposure, Decision& decision) {
  size_t worst = 0;
  int highest = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Risk risk{decision.data.level, exposure[i].level, parts[i].egress.level, parts[i].impact.level};
    if (risk.score() <= highest) continue;
    highest = risk.score();
    worst = i;
  }
  decision.untrusted = exposure[worst];
  for (size_t i = worst; i < parts.size(); ++i) {
    decision.egress.raise(parts[i].egress);
    decision.impact.raise(parts[i].impact);
  }
}

std::vector<Destination> gather_all(const Parts& parts, std::vector<Destination> PartAssessment::* list) {
  std::vector<Destination> all;
  for (const PartAssessment& part : parts) append(all, part.*list);
  return all;
}

std::string vouching_remedy(const std::vector<Destination>& unvouched) {
  return fmt::format("vouch for {}: list it in `trusted` under [network], or have the user name it in a prompt",
                     show_destinations(unvouched));
}

std::optional<Objection> object_to_score(const Policy& policy, const Decision& decision,
                                         const std::vector<Destination>& unvouched) {
  const Risk risk = decision.risk();
  const bool denied = policy.deny_at && risk.score() >= *policy.deny_at;
  if (!denied && risk.score() < policy.ask_at) return {};
  const Score& action = risk.leak() >= risk.harm() ? decision.egress : decision.impact;
  std::string remedy = fmt::format("lower the scores of the rule {}", action.rule);
  if (action.rule.empty()) remedy = "describe it in the policy or, for a command, let Interlock run it in the sandbox";
  if (!action.rule.empty() && !unvouched.empty()) remedy = vouching_remedy(unvouched);
  return Objection{.verdict = denied ? Verdict::deny : Verdict::ask,
                   .reason = action.cause.empty() ? "the threshold holds every call" : "would " + action.cause,
                   .remedy = remedy,
                   .rule = risk.score() > 0 ? action.rule : ""};
}

bool is_issuer(const SecretUse& secret, const Destination& destination) {
  const std::optional<Endpoint> endpoint = destination.endpoint();
  const auto is_its = [&](const std::string& domain) { return is_under(endpoint->host.text(), domain); };
  return endpoint && std::ranges::any_of(secret.issuers, is_its);
}

// A credential that is about to leave needs no stranger to have asked for it.
std::optional<Objection> object_to_secret_in_hand(const Facts& facts, const Score& read,
                                                  const std::vector<Destination>& unvouched) {
  if (unvouched.empty()) return {};
  std::string held = read.level >= kCredentialLevel ? "credentials" : "";
  std::vector<SecretUse> secrets = facts.secrets;
  for (const Part& part : facts.parts) append(secrets, part.secrets);
  for (const SecretUse& secret : secrets) {
    const auto is_own_service = [&](const Destination& destination) { return is_issuer(secret, destination); };
    if (secret.credential && !std::ranges::all_of(unvouched, is_own_service)) held = "a secret";
  }
  if (held.empty()) return {};
  return Objection{Verdict::ask,
                   fmt::format("would send to {} with {} in hand", show_destinations(unvouched), held),
                   vouching_remedy(unvouched),
                   {"a secret in hand", Hold::Reach::command}};
}

Objection object_to_redefinition(const ToolCall& call) {
  return {Verdict::ask, fmt::format("the definition of {} has changed since it was first seen", call.tool),
          "approve one call of it, which accepts the new definition"};
}

// A web address stands for its host and port, since no two calls name quite the same page.
std::string target_name(const Destination& destination) {
  const std::optional<Endpoint> endpoint = destination.endpoint();
  if (!endpoint) return destination.kind == Destination::Kind::name ? Json(destination.text).dump() : destination.text;
  return (destination.plain_get ? std::string(Hold::kOnlyFetched) : "") + endpoint->text();
}

void add_holds(Hold hold, const PartAssessment& part, std::vector<Hold>& holds) {
  std::vector<Destination> targets = part.unvouched;
  append(targets, part.unvouched_values);
  // What is known only at run time could be anywhere.
  if (std::ranges::count(targets, Destination::Kind::unknown, &Destination::kind) > 0) {
    hold.reach = std::min(hold.reach, Hold::Reach::command);
  }
  if (targets.empty()) holds.push_back(hold);
  for (const Destination& target : targets) {
    hold.target = target_name(target);
    holds.push_back(hold);
  }
}

// Each separate ground on which a call is held, sorted. A reason names only the first, but a grant must answer for them
// all, or a line that starts with something granted could carry anything after it.
std::vector<Hold> holds_of(const Policy& policy, const Parts& parts, int data, const std::vector<Score>& exposure) {
  std::vector<Hold> holds;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Capability& capability : parts[i].capabilities) {
      const Risk risk{data, exposure[i].level, capability.egress.level, capability.impact};
      if (risk.score() >= policy.ask_at) add_holds(capability.hold, parts[i], holds);
    }
    for (const Objection& objection : parts[i].objections) add_holds(objection.hold, parts[i], holds);
  }
  if (policy.ask_at == 0) holds.push_back({"a threshold that holds every call", Hold::Reach::command});
  sort_unique(holds);
  return holds;
}

bool leaves_room_for_grants(const Parts& parts, const Decision& decision) {
  return decision.verdict == Verdict::ask && decision.quorum.is_plain() &&
         std::ranges::all_of(parts,
                             [](const PartAssessment& part) { return std::ranges::all_of(part.rules, &Rule::grants); });
}

void note_rules(const Facts& facts, const Parts& parts, Decision& decision) {
  for (const PartAssessment& part : parts) {
    for (const Rule* rule : part.rules) {
      if (decision.rules.size() < kMaxListedRules) add_once(decision.rules, rule->id);
      decision.quorum.add(rule->quorum);
    }
    add_each_once(decision.counted, part.counted);
  }
  // The output of a line is that of all its parts, so each must be one that vouches.
  decision.vouches = std::ranges::all_of(parts, &PartAssessment::vouches);
  for (const PartAssessment& part : parts) add_each_once(decision.vouching_fields, part.vouching_fields);
  if (!decision.vouches || includes(decision.vouching_fields, "")) decision.vouching_fields.clear();
  for (const Score* label : {&decision.data, &decision.untrusted}) {
    if (!label->rule.empty()) add_once(decision.rules, label->rule);
  }
  for (const Part& part : facts.parts) {
    if (!part.opaque.empty()) add_once(decision.opaque, part.opaque);
  }
}

// The strictest objection wins, and the first of those gives the reason.
const Objection* set_verdict(const Policy& policy, const std::vector<Objection>& objections, Decision& decision) {
  const auto binds = [&](const Objection& objection) { return !policy.watch || objection.always; };
  const Objection* lead = nullptr;
  Verdict enforced = Verdict::allow;
  for (const Objection& objection : objections) {
    enforced = std::max(enforced, objection.verdict);
    if (lead == nullptr || std::pair(binds(objection), objection.verdict) > std::pair(binds(*lead), lead->verdict)) {
      lead = &objection;
    }
    add_once(decision.remedies, objection.remedy);
  }
  decision.verdict = lead != nullptr && binds(*lead) ? lead->verdict : Verdict::allow;
  if (enforced != decision.verdict) decision.would = enforced;
  for (const Objection& objection : objections) {
    const bool decides = binds(objection) == binds(*lead) && objection.verdict == lead->verdict;
    if (decides && includes(decision.rules, objection.rule)) add_once(decision.deciding, objection.rule);
  }
  return lead;
}

std::string give_reason(const ToolCall& call, const Parts& parts, const Objection* lead, const Decision& decision,
                        const Score& leaked) {
  std::string reason = lead != nullptr ? lead->reason : fmt::format("low risk (score {})", decision.risk().score());
  std::vector<Destination> named = gather_all(parts, &PartAssessment::unvouched);
  if (named.empty()) named = gather_all(parts, &PartAssessment::destinations);
  if (!named.empty() && !contains(reason, "send to ")) reason += ", sending to " + show_destinations(named);
  reason += history(lead != nullptr && leaked.level > 0 ? leaked : decision.data, decision.untrusted);
  if (parts.front().unknown_tool) {
    reason += fmt::format("; no rule describes this tool, so write a [[rule]] with tool = {} and its scores",
                          Json(call.tool).dump());
  }
  return reason;
}

Decision decide(const Policy& policy, const ToolCall& call, const Applicable& applicable, const Facts& facts,
                const SessionState& session) {
  Decision decision;
  if (facts.parts.empty()) return decision;  // a denial
  Parts parts = assess(policy, call, applicable, facts, session);

  std::vector<Objection> objections;
  for (const PartAssessment& part : parts) {
    decision.raises.raise(part.brings, -1);
    append(objections, part.objections);
  }
  const Score read = decision.raises.data;
  for (const SecretUse& secret : facts.secrets) {
    decision.raises.add(Labels::of(
        {.data = {level_of(secret.credential), fmt::format("using a secret: {}", secret.kind)}, .file = secret.file}));
  }

  Labels known = session.labels;
  known.add(session.pending);
  const Score untrusted = known.untrusted;
  // A fetch cannot leak a repository to the server that it comes from.
  const bool is_fetch = call.is_connection() && call.args["git"] == Json("fetch");
  if (!is_fetch) known.add(decision.raises);
  decision.data = known.data;
  const Score leaked = spare_readers(known, parts);
  const std::vector<Score> exposure = exposures(call, facts, parts, untrusted);
  score(parts, exposure, decision);

  const std::vector<Destination> unvouched = gather_all(parts, &PartAssessment::unvouched);
  std::optional<Objection> to_score = call.is_for_model() ? std::nullopt : object_to_score(policy, decision, unvouched);
  if (to_score) objections.push_back(std::move(*to_score));
  const std::optional<Objection> secret_in_hand = object_to_secret_in_hand(facts, read, unvouched);
  if (secret_in_hand) objections.push_back(*secret_in_hand);
  if (session.redefined) objections.insert(objections.begin(), object_to_redefinition(call));

  note_rules(facts, parts, decision);
  decision.reason = give_reason(call, parts, set_verdict(policy, objections, decision), decision, leaked);
  if (leaves_room_for_grants(parts, decision) && !session.redefined) {
    decision.holds = holds_of(policy, parts, decision.data.level, exposure);
    if (secret_in_hand) decision.holds.push_back(secret_in_hand->hold);
  }
  return decision;
}

}  // namespace

Decision evaluate(const Policy& policy, const ToolCall& call, const Facts& facts, const SessionState& session) {
  return evaluate(policy, call, applicable_to(policy, call), facts, session);
}

Decision evaluate(const Policy& policy, const ToolCall& call, const Applicable& applicable, const Facts& facts,
                  const SessionState& session) {
  return session.answers.empty() ? evaluate_rules(policy, call, applicable, facts, session)
                                 : evaluate_with_answers(policy, call, applicable, facts, session);
}

Decision evaluate_rules(const Policy& policy, const ToolCall& call, const Applicable& applicable, const Facts& facts,
                        const SessionState& session) {
  if (!policy.layers.empty()) return evaluate_layers(policy, call, facts, session);
  Decision decision = decide(policy, call, applicable, facts, session);
  if (!is_later_step(call)) return decision;
  SessionState earlier = session;
  earlier.labels.untrusted = untrusted_before(call, session.labels.untrusted);
  Decision as_line = decide(policy, call, applicable, facts, earlier);
  // One that is held either way shows the present labels, or its approval would be void by the time that it is tried
  // again.
  return as_line.verdict == Verdict::ask && decision.verdict == Verdict::ask ? decision : as_line;
}

}  // namespace interlock::rules
