#include "audit/query/event_text.h"
#include "audit/search/answers.h"
#include "audit/search/search.h"
#include "review/query/query.h"
#include "review/read/masking.h"
#include "review/read/scan.h"
#include "review/read/session.h"
#include "rules/evaluate/wording.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

// These name no call, since a sandbox's files and connections are the whole session's.
bool is_of_sandbox(const Record& record) {
  if (const auto* call = record.as<record::Decision>()) return call->method == record::Decision::Method::connect;
  return record.is<record::Read>() || record.is<record::Connection>() || record.is<record::Planted>() ||
         record.is<record::FileLabels>();
}

// Tells which records of a session belong to one call.
struct CallRecords {
  std::optional<record::Subject> subject;  // none if no record has the call's id
  std::string call_id;
  std::set<int64_t> decisions;     // a call that was held is judged again
  std::set<std::string> requests;  // for a person's approval
  std::vector<audit::Run> runs;    // from each allowed command's decision to its outcome

  // Takes, in order, the records that have the call's id.
  Result<void> take(const Record& record) {
    if (!subject) subject = record.subject(), call_id = record.call_id();
    if (!is_same_session(*subject, record.subject())) {
      return unavailable(
          "that call id is ambiguous: it was used in the session {} of {}, and in {} of {}; add --session "
          "or --agent",
          subject->session, subject->agent, record.subject().session, record.subject().agent);
    }
    if (record.is<record::Outcome>() && !runs.empty()) runs.back().end = record.index;
    const auto* call = record.as<record::Decision>();
    if (call == nullptr) return {};
    decisions.insert(record.index);
    if (!call->approval.empty()) requests.insert(call->approval);
    if (call->method == record::Decision::Method::exec && call->verdict == Verdict::allow)
      runs.push_back({record.index, INT64_MAX});
    return {};
  }

  bool contains(const Record& record) const {
    if (!subject || !is_same_session(*subject, record.subject())) return false;
    if (record.call_id() == call_id || requests.contains(record.approval()) || decisions.contains(record.decision()))
      return true;
    if (const auto* call = record.as<record::Decision>(); call != nullptr && decisions.contains(call->covered_by))
      return true;
    return is_of_sandbox(record) && std::ranges::any_of(runs, [&](audit::Run run) {
             return record.index > run.first && record.index < run.end;
           });
  }
};

// Narrows `wanted` to the session and the call of the record that was named.
Result<void> narrow_to_call(audit::Source& source, int64_t index, audit::Query& wanted) {
  TRY_SET(StoredRecord record, source.records().at(index));
  if (record.decision() != 0) {
    TRY_SET(record, source.records().at(record.decision()));
  }
  if (record.call_id().empty()) return unavailable("record {} belongs to no call", index);
  wanted.equal = {{"session", record.subject().session}, {"agent", record.subject().agent}, {"call", record.call_id()}};
  return {};
}

Json event_of(const StoredRecord& record, const audit::Payload& payload, const std::optional<audit::Answer>& answer) {
  Json event = Json::object({{"record", record.index},
                             {"text", audit::event_text(record, payload.content, payload.damaged, rules::show_call)}});
  for (const std::string_view key : {"time", "kind", "agent", "user", "session", "call_id", "approval", "verdict",
                                     "would", "unjudged", "grants", "deciding_rules", "risk", "rules", "confined"}) {
    if (const Json* value = record.json.find(key)) event.set(key, *value);
  }
  const rules::DecisionPayload call = rules::DecisionPayload::from(payload.content);
  if (!call.given_reason().empty()) event.set("reason", call.given_reason());
  if (!call.request.principal.empty()) event.set("principal", call.request.principal);
  if (payload.erased) event.set("erased", true);
  if (answer) event.set("answer", codec::write(*answer));
  return event;
}

Result<Json> write_timeline(audit::Source& source, audit::Query wanted, std::optional<int64_t> of_record, Paging paging,
                            bool reveals, Output& output) {
  if (of_record) TRY(narrow_to_call(source, *of_record, wanted));
  const bool is_of_call = wanted.equal.contains("call");
  CallRecords call;
  if (is_of_call) {
    TRY(audit::search(source, {.equal = wanted.equal}, {}, [&](const Record& record) -> Result<bool> {
      TRY(call.take(record));
      return true;
    }));
    wanted.equal = {{"session", call.subject ? call.subject->session : ""}};
    if (!call.subject) paging.limit = 0;
  }
  Masker masker(source, reveals);
  audit::Answers answers(source, true);
  int64_t erased = 0;
  const auto row_of = [&](const StoredRecord& record) -> Result<Json> {
    if (is_of_call && !call.contains(record)) return Json();
    TRY_SET(const audit::Payload payload, masker.payload_if(audit::event_text_needs_payload(record), record));
    TRY_SET(const std::optional<audit::Answer> answer, answers.to(record));
    erased += payload.erased ? 1 : 0;
    return event_of(record, payload, answer);
  };
  TRY_SET(const Page page, read_page(source, wanted, paging, output, row_of));
  return codec::write(page).set("erased", erased);
}

}  // namespace

Task timeline_task(Fields& fields) {
  audit::Query wanted{.period = read_period(fields)};
  for (const std::string_view key : {"session", "agent", "call"}) {
    const std::string value = fields.name(key, Fields::Need::optional);
    if (fields.has(key)) wanted.equal.emplace(key, value);
  }
  const std::optional<int64_t> record = fields.integer("record", 0, INT64_MAX);
  if (record ? !wanted.equal.empty() : !fields.has("session") && !fields.has("call"))
    fields.reject("name a session with --session, or one call with --call or with --record alone");
  return {.reads_payloads = true,
          .run = [wanted, record, paging = read_paging(fields), reveals = fields.flag("reveal")](audit::Source& source,
                                                                                                 Output& output) {
            return write_timeline(source, wanted, record, paging, reveals, output);
          }};
}

}  // namespace interlock::review
