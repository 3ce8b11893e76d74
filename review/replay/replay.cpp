#include "review/replay/replay.h"

#include "audit/read/evidence.h"
#include "base/text/path.h"
#include "review/read/session.h"
#include "rules/arguments/arguments.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/wording.h"
#include "rules/facts/payload.h"
#include "rules/gather/disk.h"
#include "rules/gather/gather.h"
#include "rules/load/agent_policy.h"
#include "rules/load/load.h"

namespace interlock::review {
namespace {

constexpr size_t kShownCallBytes = 160;

// Whether the policy has a description of its own for a program that the call ran.
bool redefines_program(const rules::Policy& policy, const rules::Facts& facts) {
  const auto is_own = [&](const std::string& name) {
    const std::string_view program = file_name(name);
    return policy.programs.find(program) != rules::shell::Programs().find(program);
  };
  return std::ranges::any_of(facts.parts, [&](const rules::Part& part) {
    return is_own(part.program) || std::ranges::any_of(part.wrappers, is_own);
  });
}

}  // namespace

std::optional<Replay::Difference> Replay::take(const record::Record& record, const Json& payload,
                                               const Observer& observe) {
  if (const auto* decision = record.as<record::Decision>()) return judge(record, *decision, payload, observe);
  const std::string session = session_key(record.subject());
  const auto raise = [&](int data, int untrusted, const std::string& cause) {
    simulation_.labels(session).raise({{data, cause}, {untrusted, cause}}, record.index);
  };
  const auto take_on = [&](int data, int untrusted, const std::string& cause) {
    if (payload.is_null()) return raise(data, untrusted, cause);
    simulation_.labels(session).raise(codec::read<rules::Labels>(payload["labels"]), record.index);
  };
  record.visit(
      [&](const record::Policy&) { recorded_ = rules::load_recorded_policy(payload).value_or(nullptr); },
      [&](const record::Agent& agent) {
        tightened_[agent.subject.user] = rules::tighten(host_, payload["policy"].string()).value_or(host_);
      },
      [&](const record::Prompt&) { simulation_.prompt(session, payload["text"].string()); },
      [&](const record::Grant&) {
        rules::Labels& labels = simulation_.labels(session);
        labels = rules::relieved(labels, {codec::read<rules::LastingAnswer>(payload["answer"])});
      },
      [&](const record::Clear&) { simulation_.labels(session) = {}; },
      [&](const record::Read& read) {
        const std::string cause = "reading " + payload["path"].string();
        rules::Labels brought =
            rules::Labels::of({.data = {read.data, cause}, .file = codec::read<rules::EnvFile>(payload["file"])});
        brought.untrusted = {read.untrusted, cause};
        simulation_.labels(session).raise(brought, record.index);
      },
      [&](const record::Inherit& heir) {
        take_on(heir.data, heir.untrusted, "going on from the session " + heir.from);
      },
      [&](const record::HandOff&) { handed_[record.index] = simulation_.labels(session).relayed("a hand-off"); },
      [&](const record::Receive& got) {
        // One that came without its sources had lost them by then.
        const bool is_known = got.origin.empty() && payload["problem"].is_null() && handed_.contains(got.hand_off);
        if (!is_known) return take_on(got.data, got.untrusted, "labels that are now erased");
        simulation_.labels(session).raise(handed_[got.hand_off], record.index);
      },
      [&](const record::Stored& stored) {
        if (!stored.by.empty()) return simulation_.stores().clear(stored.store);
        if (stored.decision == 0)
          simulation_.stores().add(stored.store, "", payload["keys"].strings(), simulation_.labels(session));
      },
      [&](const record::Report& report) {
        take_output(record, payload[payload.find("structured") != nullptr ? "structured" : "output"], !report.is_error);
      },
      [&](const record::Outcome&) { take_output(record, Json::Array{payload["stdout"], payload["stderr"]}, false); },
      [](const auto&) {});
  return {};
}

void Replay::take_output(const record::Record& record, const Json& output, bool can_vouch) {
  const auto call = open_.extract(record.decision());
  if (!call) return;
  auto& [args, decision] = call.mapped();
  decision.vouches = decision.vouches && can_vouch;
  simulation_.report(session_key(record.subject()), args, decision, output, record.index, record.decision());
}

// The recorded facts hold what the old policy needed. The new one may describe tools and programs otherwise, and
// name other files inside the folders that were read; for those, today's disk has to stand in.
rules::Facts Replay::facts_for(const rules::Policy& policy, const std::string& session, const ToolCall& call,
                               rules::Facts facts) {
  const bool was_understood = is_built_in(call.tool) && std::ranges::all_of(facts.parts, &rules::Part::familiar) &&
                              !redefines_program(policy, facts) && !(recorded_ && redefines_program(*recorded_, facts));
  Result<rules::Facts> fresh = invalid("");
  if (!was_understood) fresh = rules::gather(policy, call, facts.places, simulation_.scanner(session));
  if (!fresh) {
    // A folder that cannot be read is then marked as one that may hold anything.
    std::ignore = rules::resolve_files(policy.rules.applicable(call), facts);
    return facts;
  }
  // Only the record knows the labels that files carried then.
  for (const rules::Part& part : facts.parts) {
    std::ranges::copy_if(part.files, std::back_inserter(fresh->parts.front().files),
                         [](const rules::FileUse& use) { return use.data > 0 || use.untrusted > 0; });
  }
  return std::move(*fresh);
}

std::optional<Replay::Difference> Replay::judge(const record::Record& record, const record::Decision& then,
                                                const Json& payload, const Observer& observe) {
  if (payload.is_null()) return ++unread_, std::nullopt;
  ++calls_;
  const auto given = rules::DecisionPayload::from(payload);
  const record::Subject& subject = then.subject;
  const std::string session = session_key(subject);
  const ToolCall call{subject.agent, then.tool, given.request.args, then.confined, given.request.principal};
  const Millis time = audit::time_of(record);
  const bool has_own = subject.agent != "default" && tightened_.contains(subject.user);
  const PolicyPtr policy = has_own ? tightened_.at(subject.user) : host_;
  simulation_.use(policy);
  simulation_.recall(call, given.facts, given.session);
  const rules::Facts facts = facts_for(*policy, session, call, given.facts);
  const rules::Decision now = simulation_.judge(session, call, facts, time);
  if (observe) observe({call, facts, now, simulation_.scanner(session)});
  if (then.verdict == Verdict::allow || then.unjudged) {
    simulation_.apply(session, call, now, record.index, time);
    if (!call.is_connection())
      open_[record.index] = {now.vouches ? call.args : Json(),
                             {.raises = now.raises, .vouches = now.vouches, .vouching_fields = now.vouching_fields}};
  }
  const Verdict was = given.decision.would.value_or(given.decision.verdict);
  // A tool whose definition had changed is held under any policy.
  const Verdict verdict =
      std::max(given.session.redefined ? Verdict::ask : Verdict::allow, now.would.value_or(now.verdict));
  if (was == verdict) return {};
  const std::string shown = rules::show_call(call.tool, simulation_.scanner(session).masked(call.args));
  return Difference{record.index, subject.session, call.tool, was, verdict, shorten(shown, kShownCallBytes),
                    now.reason};
}

}  // namespace interlock::review
