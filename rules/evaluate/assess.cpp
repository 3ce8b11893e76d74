#include "rules/evaluate/assess.h"

#include "rules/evaluate/answers.h"
#include "rules/evaluate/circumstances.h"
#include "rules/evaluate/wording.h"
#include "rules/gather/content.h"
#include "rules/policy/match.h"

namespace interlock::rules {
namespace {

// What all parts of a call have in common.
struct Shared {
  const Policy& policy;
  const ToolCall& call;
  const Facts& facts;
  const SessionState& session;
  const std::vector<const Rule*>& applicable;
  const Targets& targets;
};

class PartAssessor {
 public:
  PartAssessor(const Shared& shared, const Part& part)
      : shared_(shared), call_(shared.call), part_(part), wording_{shared.call, part, shared.facts.places} {}

  PartAssessment run() {
    sort_destinations();
    if (call_.is_for_model()) return assess_model_request();
    for (const Rule* rule : shared_.applicable) consider(*rule);
    take_labels_of_files();
    score_what_is_unknown();
    apply_network_mode();
    apply_host_ports();
    apply_read_only();
    apply_unmatched();
    hold_what_was_not_read();
    return std::move(result_);
  }

 private:
  // An agent cannot work without its model, which sees all that the agent does anyway. So only the rules that name the
  // argument `model` count. That holds for the user's own account alone, since a stranger could read another's
  // requests.
  PartAssessment assess_model_request() {
    result_.unvouched.clear();
    for (const Rule* rule : shared_.applicable) {
      if (std::ranges::count(rule->args, "model", &ArgumentPattern::name) > 0) consider(*rule);
    }
    apply_read_only();
    if (const Json& use = call_.args["model"]; use != Json("own")) {
      result_.objections.push_back(
          {.verdict = Verdict::deny,
           .reason = use == Json("foreign") ? "the model is reached only with the key or login that Interlock holds"
                                            : "this is not one of the agent's requests to its model",
           .remedy = "log in outside the sandbox, or change the agent's profile",
           .always = true});
    }
    return std::move(result_);
  }

  bool is_vouched(const Destination& destination) const {
    return is_trusted(shared_.policy, destination) ||
           (can_be_named(destination) && includes(shared_.session.vouched, destination.text));
  }

  void sort_destinations() {
    result_.destinations = shared_.targets.destinations;
    append(result_.destinations, part_.destinations);
    for (const Destination& destination : result_.destinations) {
      // A link to "localhost" in a message is the recipient's loopback, which gets nothing from here either.
      if (destination.is_loopback()) continue;
      has_targets_ = true;
      if (!is_vouched(destination)) result_.unvouched.push_back(destination);
    }
    for (const Destination& value : shared_.targets.acted_on) {
      has_targets_ = true;
      if (!is_vouched(value)) result_.unvouched_values.push_back(value);
    }
  }

  void consider(const Rule& rule) {
    const std::optional<Hit> hit = find_hit(rule, part_, result_.destinations, shared_.facts);
    if (!hit) return;
    if (rule.after || rule.total || rule.stores || rule.recalls) result_.counted.push_back(rule.id);
    if (const auto recalled = shared_.session.recalled.find(rule.id); recalled != shared_.session.recalled.end())
      result_.brings.add(recalled->second);
    if (!is_past_limits(rule, call_, shared_.session)) return;
    described_ = described_ || (hit->certain && rule.describes_tool());
    apply_scores(rule, *hit);
    if (rule.verdict > Verdict::allow) {
      object(rule, *hit);
    } else if (allows_call(rule, call_) && allows_part(rule, part_, result_.destinations, shared_.facts)) {
      covered_ = true;
    } else if (rule.verdict && rule.scores == Risk()) {
      return;  // an allow that falls short has done nothing
    }
    result_.rules.push_back(&rule);
    if (!is_sure_of_principal(rule, call_)) return;
    // Output that may have come from elsewhere may be a stranger's.
    if (rule.vouches && hit->certain && covers_destinations(rule, result_.destinations)) {
      result_.vouches = true;
      append(result_.vouching_fields, rule.vouching_fields.empty() ? Strings{""} : rule.vouching_fields);
    }
  }

  void apply_scores(const Rule& rule, const Hit& hit) {
    Risk scores = rule.scores;
    const bool all_vouched = result_.unvouched.empty() && result_.unvouched_values.empty();
    if (rule.is_lowered_by_vouching() && all_vouched && (has_targets_ || rule.optional_destinations)) {
      scores.egress = std::min(scores.egress, kVouched);
      scores.impact = std::min(scores.impact, kVouched);
    }
    const auto raise = [&](Score& score, int level, const auto& cause) {
      if (level > score.level) score = {level, cause(), rule.id};
    };
    if ((scores.data > 0 || !rule.readers.empty()) && !reads_only_env_files(rule)) {
      Source source = source_of(rule, call_, part_, hit, shared_.facts);
      if (!is_sure_of_principal(rule, call_)) source = {.is_strangers = source.is_strangers};
      source.data = {scores.data, wording_.source(hit), rule.id};
      if (scores.data > 0 || source.is_strangers || rule.vouches) result_.brings.add(Labels::of(std::move(source)));
    }
    raise(result_.brings.untrusted, scores.untrusted, [&] { return wording_.source(hit); });
    raise(result_.impact, scores.impact, [&] { return acting(hit); });
    if (scores.egress == 0 && scores.impact == 0) return;
    Capability& capability = result_.capabilities.emplace_back(Capability{hold_by(rule), {}, scores.impact});
    raise(capability.egress, scores.egress, [&] { return sending(hit); });
    result_.egress.raise(capability.egress);
    if (scores.egress <= kVouched) return;
    std::vector<Destination> unvouched = result_.unvouched;
    append(unvouched, result_.unvouched_values);
    // One that lacks its destination may go anywhere.
    if (!unvouched.empty() || rule.audience) capability.recipients = recipients_of(rule, call_, part_, unvouched);
  }

  // Each env file is a source of its own, since a person may answer for it alone. Returns whether the rule takes no
  // other file for credentials.
  bool reads_only_env_files(const Rule& rule) {
    const auto is_env = [](const FileUse& use) { return !use.digest.empty(); };
    if (rule.scores.data < kCredentialLevel || rule.reads.empty() || !rule.readers.empty() || !rule.takes_answers() ||
        std::ranges::none_of(part_.files, is_env))
      return false;
    Part rest = part_;
    std::erase_if(rest.files, is_env);
    if (find_hit(rule, rest, result_.destinations, shared_.facts)) return false;
    for (const FileUse& use : part_.files) {
      const EnvFile file{use.path, use.digest};
      if (is_env(use) && rule.reads.may_touch(use, shared_.facts, rule.sweeps) &&
          !is_development(shared_.session.answers, file))
        result_.brings.add(Labels::of({.data = {rule.scores.data, wording_.source({&use}), rule.id}, .file = file}));
    }
    return true;
  }

  // A rule that names no tool may hold any, so a grant is for the one that was shown.
  Hold hold_by(const Rule& rule) const {
    return {fmt::format("the rule {}{}", rule.id, is_native(call_) ? "" : " on " + call_.tool)};
  }

  std::string sending(const Hit& hit) const {
    if (result_.destinations.empty()) return acting(hit);
    if (is_native(call_) && !part_.repositories.empty()) return "send to " + join(part_.repositories, " or ");
    return "send to " + show_destinations(result_.unvouched.empty() ? result_.destinations : result_.unvouched);
  }

  std::string acting(const Hit& hit) const {
    const auto& values = result_.unvouched_values.empty() ? shared_.targets.acted_on : result_.unvouched_values;
    return wording_.action(hit) + (values.empty() ? "" : " on " + show_destinations(values));
  }

  void object(const Rule& rule, const Hit& hit) {
    const bool is_unread = hit.destination != nullptr && hit.destination->is_unread();
    // Or adding a denial, or padding the call, would turn what `unmatched` denies into a question.
    covered_ = covered_ || hit.certain || (rule.verdict != Verdict::deny && !is_unread);
    // A person can tell what a variable holds, so a denial that only may apply is put to one.
    const Verdict verdict = hit.certain ? *rule.verdict : Verdict::ask;
    std::string reason = fmt::format("rule {} {}", rule.id, verdict == Verdict::deny ? "forbids this" : "asks first");
    if (!rule.why.empty()) reason += fmt::format(" ({})", rule.why);
    reason += circumstances_of(rule, call_, shared_.session);
    const std::string_view doubt = is_unread ? "its destinations are too many or too long to read, so it may"
                                   : hit.file != nullptr && hit.file->unlisted ? "may"
                                                                               : "depending on a variable, may";
    reason += fmt::format(": {} {}", hit.certain ? "would" : doubt, acting(hit));
    Hold hold = hold_by(rule);
    if (rule.verdict == Verdict::deny) hold.reach = Hold::Reach::once;
    result_.objections.push_back(
        {verdict, reason, fmt::format("change the rule {}", rule.id), hold, rule.always, rule.id});
  }

  void take_labels_of_files() {
    for (const FileUse& use : part_.files) {
      if (use.data == 0 && use.untrusted == 0) continue;
      const FileUse labelled{.path = use.labelled};
      const std::string cause = wording_.source({use.labelled.empty() ? &use : &labelled});
      result_.brings.raise({{use.data, cause}, {use.untrusted, cause}}, -1);
    }
  }

  void score_what_is_unknown() {
    // Further parts of a tool are those of a shell line in its arguments.
    const bool is_tool_itself = &part_ == &shared_.facts.parts.front();
    if (!is_native(call_) && !described_ && is_tool_itself) score_undescribed_tool();
    // In the sandbox these can do no more than the proxy lets them.
    if (call_.confined || may_run(shared_.session.answers, part_, shared_.facts.places)) return;
    if (!part_.opaque.empty()) {
      const Score opaque{kUnknown, fmt::format("run something that cannot be understood ({})", part_.opaque)};
      result_.impact.raise(opaque);
      can_send({"what cannot be understood", Hold::Reach::once}, opaque.cause, kUnknown);
    } else if (includes(part_.acts, Act::script)) {
      can_send({"scripts"}, fmt::format("run code that could send anywhere ({})", wording_.subject()));
    } else if (!part_.familiar || (part_.altered && !part_.inert)) {
      can_send({"unfamiliar programs"}, fmt::format("run an unfamiliar program ({})", wording_.subject()));
    }
  }

  void score_undescribed_tool() {
    const bool takes_answers = std::ranges::all_of(result_.rules, &Rule::takes_answers);
    const LastingAnswer* answer = takes_answers ? description_among(shared_.session.answers) : nullptr;
    result_.unknown_tool = answer == nullptr;
    const Risk scores = scores_of_tool(shared_.session.definition, answer, {!result_.unvouched.empty(), has_targets_});
    const std::string server = server_of(call_);
    if (scores.data > 0) {
      result_.brings.add(
          Labels::of({{scores.data, wording_.source({})}, {.places = server.empty() ? Strings() : Strings{server}}}));
    }
    result_.brings.untrusted.raise({scores.untrusted, wording_.source({})});
    result_.impact.raise({scores.impact, acting({})});
    result_.egress.raise({scores.egress, sending({})});
    result_.capabilities.push_back({{(answer == nullptr ? "the undescribed tool " : "the tool ") + call_.tool},
                                    {scores.egress, sending({})},
                                    scores.impact});
    if (answer != nullptr && answer->does == LastingAnswer::Does::sends)
      result_.capabilities.back().recipients = {result_.unvouched};
  }

  void can_send(Hold hold, std::string cause, int impact = 0) {
    result_.capabilities.push_back({std::move(hold), {kUnknown, std::move(cause)}, impact});
    result_.egress.raise(result_.capabilities.back().egress);
  }

  void apply_network_mode() {
    const Network& network = shared_.policy.network;
    if (network.mode == Network::Mode::open || !includes(part_.acts, Act::connect)) return;
    std::vector<Destination> refused;
    for (const Destination& destination : part_.destinations) {
      const bool listed = is_trusted(shared_.policy, destination) || matches_any(network.packages, destination);
      const bool left_to_proxy = call_.confined && destination.kind == Destination::Kind::unknown;
      if (destination.is_loopback() || left_to_proxy || (listed && network.mode == Network::Mode::allowlist)) continue;
      refused.push_back(destination);
    }
    if (refused.empty()) return;
    const std::string places = show_destinations(refused);
    if (network.mode == Network::Mode::none) {
      result_.objections.push_back(
          {Verdict::deny, "the policy allows no network: would send to " + places, "change `mode` under [network]"});
    } else {
      result_.objections.push_back({Verdict::ask,
                                    "the network is an allowlist: would send to " + places,
                                    fmt::format("add {} to `trusted` under [network]", places),
                                    {"the network allowlist"}});
    }
  }

  // A server there often trusts whoever can reach it. This is a wall of the sandbox, so it stands in watch mode too.
  void apply_host_ports() {
    if (!call_.is_connection() || !call_.args["host_port"].boolean() || part_.destinations.empty()) return;
    const Network& network = shared_.policy.network;
    const uint16_t port = part_.destinations.front().endpoint().value_or(Endpoint()).port;
    if (includes(network.host_ports, port)) return;
    result_.objections.push_back({network.mode == Network::Mode::none ? Verdict::deny : Verdict::ask,
                                  fmt::format("port {} of the host's loopback is not in `host_ports`", port),
                                  fmt::format("add {} to `host_ports` under [network]", port),
                                  {fmt::format("the host's port {}", port)},
                                  true});
  }

  void apply_read_only() {
    if (!call_.is_connection() || !call_.args["read_only"].boolean() || only_reads(call_)) return;
    result_.objections.push_back({.verdict = Verdict::deny,
                                  .reason = "the secret is read-only: would " + wording_.action({}),
                                  .remedy = "set the secret again without --read-only",
                                  .always = true});
  }

  void apply_unmatched() {
    const bool needs_rule =
        (!call_.is_connection() || is_push(call_)) && (!part_.inert || !part_.files.empty() || !part_.opaque.empty());
    if (covered_ || !needs_rule || shared_.policy.unmatched == Verdict::allow) return;
    if (part_.opaque.empty()) {
      result_.objections.push_back({shared_.policy.unmatched,
                                    "no rule covers " + wording_.subject(),
                                    fmt::format("add a rule with verdict = \"allow\" for {}", wording_.subject()),
                                    {"having no rule", Hold::Reach::command}});
    } else {
      result_.objections.push_back({shared_.policy.unmatched,
                                    fmt::format("no rule can cover what cannot be understood ({})", part_.opaque),
                                    "write the command out in full",
                                    {"what cannot be understood", Hold::Reach::once}});
    }
  }

  // Or padding a call would hide the rest of it from every rule, those that hold in watch mode among them.
  void hold_what_was_not_read() {
    if (!part_.cut_short) return;
    result_.objections.push_back({.reason = "the call is too large to read in full, so any rule may apply",
                                  .remedy = "make several smaller calls",
                                  .hold = {"what cannot be understood", Hold::Reach::once},
                                  .always = std::ranges::any_of(shared_.applicable, &Rule::always)});
  }

  const Shared& shared_;
  const ToolCall& call_;
  const Part& part_;
  Wording wording_;
  PartAssessment result_;
  bool has_targets_ = false;
  bool described_ = false;
  bool covered_ = false;  // by a rule with a verdict
};

}  // namespace

std::vector<PartAssessment> assess(const Policy& policy, const ToolCall& call, const Applicable& applicable,
                                   const Facts& facts, const SessionState& session) {
  const Shared shared{policy, call, facts, session, applicable.rules, applicable.targets};
  std::vector<PartAssessment> parts;
  parts.reserve(facts.parts.size());
  for (const Part& part : facts.parts) parts.push_back(PartAssessor(shared, part).run());
  return parts;
}

}  // namespace interlock::rules
