#include "engine/call/records.h"

#include "engine/call/identity.h"
#include "rules/facts/payload.h"

namespace interlock::engine {
namespace {

constexpr int kFailureCode = 125;

void copy_members(const Json& from, std::initializer_list<std::string_view> keys, Json& to) {
  for (const std::string_view key : keys) {
    if (const Json* value = from.find(key)) to.set(key, *value);
  }
}

Result<Entry> append(audit::Log& log, const Session& session, std::string_view kind, Json fields, Json payload) {
  TRY_SET(const int64_t index, Sessions(log).record(session, kind, fields, payload));
  return Entry{std::move(fields.set("index", index)), std::move(payload)};
}

void describe(const sandbox::Outcome& outcome, const Output& output, Json& fields, Json& payload) {
  fields.set("outcome", name_of(outcome.kind)).set("exit_code", outcome.exit_code).set("started", outcome.started);
  fields.set("stdout_bytes", output.out.bytes).set("stderr_bytes", output.errors.bytes);
  if (outcome.signal != 0) fields.set("signal", outcome.signal);
  if (const auto& confinement = outcome.confinement) {
    fields.set("isolation", isolation_names()[static_cast<size_t>(confinement->isolation)]);
    fields.set("runner", confinement->runner);
    if (!confinement->unenforced.empty()) fields.set("unenforced", confinement->unenforced);
  }
  if (!outcome.limit.empty()) fields.set("limit", outcome.limit);
  if (!outcome.message.empty()) payload.set("message", outcome.message);
  if (output.out.bytes > output.out.kept.size() || output.errors.bytes > output.errors.kept.size()) {
    fields.set("truncated", true);
  }
  if (!output.held.empty()) payload.set("held", output.held);
  if (!outcome.planted.empty()) payload.set("planted", to_json(outcome.planted));
}

}  // namespace

Result<Entry> Entry::read(audit::Log& log, int64_t index) {
  TRY_SET(Json envelope, log.envelope(index));
  TRY_SET(Json payload, log.payload(envelope));
  return Entry{std::move(envelope), std::move(payload)};
}

Caller Entry::caller() const {
  Caller named{envelope["agent"].string(), static_cast<uid_t>(envelope["user"].integer()),
               envelope["session"].string()};
  if (const Json* peer = envelope.find("peer")) named.peer = static_cast<uid_t>(peer->integer());
  return named;
}

ToolCall Entry::tool_call() const {
  return {envelope["agent"].string(), envelope["tool"].string(), payload["request"]["args"],
          envelope["confined"].boolean()};
}

Result<Entry> record_decision(audit::Log& log, const rules::Policy& policy, const Call& call, const Session& session,
                              const Assessment& assessment, const Consent& consent) {
  const rules::Decision& decision = assessment.decision;
  // The random part keeps it clear of any id that a caller has chosen.
  Json fields = Json::object({{"call_id", call.id.empty() ? fmt::format("c{}-{}", log.size(), random_id(4)) : call.id},
                              {"method", call.method()},
                              {"tool", call.tool.tool},
                              {"confined", call.tool.confined},
                              {"verdict", name_of(consent.verdict)},
                              {"risk", decision.risk().json()},
                              {"rules", decision.rules},
                              {"policy", policy.hash}});
  if (!policy.layers.empty()) fields.set("host_policy", policy.layers.front()->hash);
  if (decision.would) fields.set("would", name_of(*decision.would));
  // A stop, a full queue and a person's refusal are no rule's doing.
  if (consent.verdict != Verdict::allow || decision.would) {
    const bool is_by_rules = consent.verdict == decision.verdict && !consent.fields["stopped"].boolean();
    fields.set("deciding_rules", is_by_rules ? decision.deciding : Strings());
  }
  if (!consent.approval.empty()) fields.set("approval", consent.approval);
  if (!consent.grants.empty()) fields.set("grants", consent.grants);
  if (consent.verdict == Verdict::ask && !decision.quorum.is_plain()) fields.set("quorum", decision.quorum.json());
  for (const Json::Member& field : consent.fields.members()) fields.set(field.key, field.value);
  if (call.has_run) fields.set("unjudged", true);
  if (call.covered_by != 0) fields.set("covered_by", call.covered_by);
  Json payload;
  payload.set("request", request_of(call)).set("facts", codec::write(assessment.facts));
  payload.set("session", codec::write(assessment.recalled)).set("decision", codec::write(decision));
  if (!assessment.targets.destinations.empty()) payload.set("sends_to", codec::write(assessment.targets.destinations));
  if (consent.reason != decision.reason) payload.set("reason", consent.reason);
  if (!consent.grounds.holds.empty()) payload.set("grounds", codec::write(consent.grounds));
  if (assessment.recalled.redefined) payload.set("definition", call.definition);
  return append(log, session, "decision", std::move(fields), std::move(payload));
}

Json answer_of(const Entry& decision) {
  Json answer = Json::object({{"record", decision.index()}});
  copy_members(decision.envelope, {"verdict", "would", "call_id", "approval", "grants", "stopped", "risk", "rules"},
               answer);
  if (decision.envelope.find("quorum") != nullptr) answer.set("quorum", true);
  copy_members(decision.payload["decision"], {"reason", "opaque"}, answer);
  copy_members(decision.payload, {"reason"}, answer);
  return answer;
}

Result<Entry> record_outcome(audit::Log& log, const Session& session, CallState call, const sandbox::Outcome* outcome,
                             const Output& output) {
  Json fields = Json::object({{"call_id", call.id}, {"decision", call.decision}, {"outcome", "unknown"}});
  Json payload = Json::object({{"stdout", to_utf8(output.out.kept)}, {"stderr", to_utf8(output.errors.kept)}});
  if (outcome != nullptr) describe(*outcome, output, fields, payload);
  TRY_SET(Entry entry, append(log, session, "outcome", std::move(fields), std::move(payload)));
  call.stage = outcome != nullptr && !outcome->started ? CallState::Stage::not_run : CallState::Stage::finished;
  call.outcome = entry.index();
  TRY(Calls(log.database()).save(call));
  return entry;
}

Json answer_of(const Entry& decision, const Entry& outcome) {
  Json answer = answer_of(decision).set("outcome_record", outcome.index());
  copy_members(outcome.envelope, {"outcome", "exit_code", "signal", "limit", "truncated", "isolation", "unenforced"},
               answer);
  copy_members(outcome.payload, {"stdout", "stderr", "message", "held", "planted"}, answer);
  if (answer["outcome"] == Json("unknown")) {
    answer.set("outcome", "failed").set("exit_code", kFailureCode);
    answer.set("message",
               "the command was interrupted and its outcome is unknown; it is not run again under this call id");
  }
  if (answer["truncated"].boolean() && answer["limit"].is_null()) {
    answer.set("limit", "output");
    if (answer["message"].is_null())
      answer.set("message", "the output was cut short; `output_kb` under [limits] sets where");
  }
  // A caller that shows its agent only the streams must not leave it guessing.
  if (answer["outcome"] == Json("failed")) {
    answer.set("stderr", fmt::format("{}interlock: {}\n", answer["stderr"].string(), answer["message"].string()));
  }
  return answer;
}

Json to_json(const std::vector<sandbox::Planted>& planted) {
  return json_array(planted, [](const sandbox::Planted& one) {
    return Json::object({{"path", one.path}, {"what", one.what}, {"disarmed", one.disarmed}});
  });
}

}  // namespace interlock::engine
