#include "engine/call/outcome.h"

#include "engine/shadow/written.h"

namespace interlock::engine {
namespace {

constexpr int kFailureCode = 125;

void describe(const sandbox::Outcome& outcome, const Output& output, record::Outcome& fields, Json& payload) {
  fields.outcome = codec::named<record::Outcome::Kind>(name_of(outcome.kind)).value();
  fields.exit_code = outcome.exit_code;
  fields.started = outcome.started;
  fields.stdout_bytes = output.out.bytes;
  fields.stderr_bytes = output.errors.bytes;
  fields.signal = outcome.signal;
  fields.limit = outcome.limit;
  fields.truncated =
      output.out.bytes > std::ssize(output.out.kept) || output.errors.bytes > std::ssize(output.errors.kept);
  if (const auto& confinement = outcome.confinement) {
    fields.isolation = isolation_names()[static_cast<size_t>(confinement->isolation)];
    fields.runner = confinement->runner;
    fields.unenforced = confinement->unenforced;
  }
  codec::put_if_set(payload, "message", outcome.message, "held", output.held, "reached", output.reached);
  if (!outcome.planted.empty()) payload.set("planted", to_json(outcome.planted));
}

}  // namespace

Result<Entry> record_outcome(Store& store, const Session& session, CallState call, const sandbox::Outcome* outcome,
                             const Output& output) {
  record::Outcome fields{.call_id = call.id, .decision = call.decision};
  Json payload = Json::object({{"stdout", to_utf8(output.out.kept)}, {"stderr", to_utf8(output.errors.kept)}});
  if (outcome != nullptr) describe(*outcome, output, fields, payload);
  fields.files = std::ssize(output.changed.files);
  if (!output.changed.empty())
    payload.set("changed", changed_view(output.changed)).set("written", written_list(output.changed));
  TRY_SET(call.outcome, store.append(session, fields, payload));
  call.stage = outcome != nullptr && !outcome->started ? CallState::Stage::not_run : CallState::Stage::finished;
  TRY(store.calls.save(call));
  return Entry{{.index = call.outcome, .body = fields}, std::move(payload)};
}

Json answer_of(const DecisionEntry& decision, const Entry& outcome) {
  using Kind = record::Outcome::Kind;
  record::Outcome fields =
      outcome.record.is<record::Outcome>() ? *outcome.record.as<record::Outcome>() : record::Outcome();
  Json answer = decision.answer().set("outcome_record", outcome.record.index);
  for (const auto& [key, value] : outcome.payload.members()) {
    if (key != "written") answer.set(key, value);
  }
  std::string message = answer["message"].string();
  if (fields.outcome == Kind::unknown) {
    fields.outcome = Kind::failed;
    fields.exit_code = kFailureCode;
    message = "the command was interrupted and its outcome is unknown; it is not run again under this call id";
  }
  if (fields.truncated && fields.limit.empty()) {
    fields.limit = "output";
    if (message.empty()) message = "the output was cut short; `output_kb` under [limits] sets where";
  }
  // A caller that shows its agent only the streams must not leave it guessing.
  if (fields.outcome == Kind::failed)
    answer.set("stderr", fmt::format("{}interlock: {}\n", answer["stderr"].string(), message));
  codec::put_if_set(answer, "signal", fields.signal, "limit", fields.limit, "truncated", fields.truncated, "isolation",
                    fields.isolation, "unenforced", fields.unenforced, "message", message);
  return answer.set("outcome", codec::name_of(fields.outcome)).set("exit_code", fields.exit_code);
}

Json to_json(const std::vector<sandbox::Planted>& planted) {
  return json_array(planted, [](const sandbox::Planted& one) {
    return Json::object({{"path", one.path}, {"what", one.what}, {"disarmed", one.disarmed}});
  });
}

}  // namespace interlock::engine
