#include <set>

#include "audit/query/event_text.h"
#include "audit/search/answers.h"
#include "review/disclosure.h"
#include "review/filter.h"
#include "review/task.h"
#include "rules/evaluate/wording.h"

namespace interlock::review {
namespace {

// The records of a session that belong to one call.
struct CallThread {
  Json first;                      // a decision on it
  std::set<int64_t> decisions;     // a call that was held is judged again
  std::set<std::string> requests;  // for a person's approval
  std::vector<audit::Run> runs;    // from each allowed command's decision to its outcome

  Result<void> take(const Json& record) {
    if (first.is_null()) first = record;
    if (!is_of_session(record)) {
      return unavailable(
          "that call id is ambiguous: it was used in the session {} of {}, and in {} of {}; add --session "
          "or --agent",
          first["session"].string(), first["agent"].string(), record["session"].string(), record["agent"].string());
    }
    if (record["kind"] == Json("decision")) decisions.insert(record["index"].integer());
    if (record["approval"].is_string()) requests.insert(record["approval"].string());
    if (record["method"] == Json("exec") && record["verdict"] == Json("allow"))
      runs.push_back({record["index"].integer(), INT64_MAX});
    if (record["kind"] == Json("outcome") && !runs.empty()) runs.back().end = record["index"].integer();
    return {};
  }

  bool is_of_session(const Json& record) const {
    return record["session"] == first["session"] && record["agent"] == first["agent"] &&
           record["user"] == first["user"];
  }

  bool holds(const Json& record) const {
    if (!is_of_session(record)) return false;
    if (record["call_id"] == first["call_id"] || requests.contains(record["approval"].string())) return true;
    if (decisions.contains(record["decision"].integer()) || decisions.contains(record["covered_by"].integer()))
      return true;
    // These name no call, since a sandbox's files and connections are the whole session's.
    const std::vector<std::string_view> of_sandbox = {"read", "connection", "planted", "file_labels"};
    if (record["method"] != Json("connect") && !includes(of_sandbox, record["kind"].string())) return false;
    const int64_t index = record["index"].integer();
    return std::ranges::any_of(runs, [&](audit::Run run) { return index > run.first && index < run.end; });
  }
};

// Narrows `wanted` to the session and the call of the record that was named.
Result<void> settle_call(audit::Source& source, int64_t index, audit::Query& wanted) {
  TRY_SET(Json record, source.envelope(index));
  if (record["decision"].is_integer()) {
    TRY_SET(record, source.envelope(record["decision"].integer()));
  }
  if (record["call_id"].is_null()) return unavailable("record {} belongs to no call", index);
  wanted.equal = {{"session", record["session"].string()},
                  {"agent", record["agent"].string()},
                  {"call", record["call_id"].string()}};
  return {};
}

Result<CallThread> thread_of(audit::Source& source, audit::Query wanted) {
  wanted.period = {};
  CallThread thread;
  TRY(audit::search(source, wanted, {}, [&](const Json& record) -> Result<bool> {
    TRY(thread.take(record));
    return true;
  }));
  return thread;
}

Result<Json> event_of(audit::Source& source, Discloser& discloser, audit::Answers& answers, const Json& record) {
  audit::Payload payload;
  if (audit::is_told_from_payload(record)) {
    TRY_SET(payload, discloser.payload(record));
  } else {
    TRY_SET(payload.erased, source.is_surely_erased(record));
  }
  const Json& shown = payload.content;
  Json event = Json::object(
      {{"record", record["index"]}, {"text", audit::event_text(record, shown, payload.damaged, rules::show_call)}});
  for (const std::string_view key : {"time", "kind", "agent", "user", "session", "call_id", "approval", "verdict",
                                     "would", "unjudged", "grants", "deciding_rules", "risk", "rules", "confined"}) {
    if (const Json* value = record.find(key)) event.set(key, *value);
  }
  if (!reason_in(shown).empty()) event.set("reason", reason_in(shown));
  if (const Json* principal = shown["request"].find("principal")) event.set("principal", *principal);
  if (payload.erased) event.set("erased", true);
  TRY_SET(const Json answer, answers.to(record));
  if (!answer.is_null()) event.set("answer", answer);
  return event;
}

Result<Json> tell_story(audit::Source& source, audit::Query wanted, Paging paging, bool reveals, Output& output) {
  std::optional<CallThread> thread;
  if (wanted.equal.contains("call")) {
    TRY_SET(thread, thread_of(source, wanted));
    wanted.equal = {{"session", thread->first["session"].string()}};
    if (thread->first.is_null()) paging.limit = 0;
  }
  Discloser discloser(source, reveals);
  audit::Answers answers(source, true);
  int64_t erased = 0;
  TRY_SET(Json summary, read_page(source, wanted, paging, output, [&](const Json& record) -> Result<Json> {
            if (thread && !thread->holds(record)) return Json();
            TRY_SET(Json event, event_of(source, discloser, answers, record));
            erased += event["erased"].boolean() ? 1 : 0;
            return event;
          }));
  return summary.set("erased", erased);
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
          .run = [wanted, record, paging = read_paging(fields), reveals = fields.flag("reveal")](
                     audit::Source& source, Output& output) -> Result<Json> {
            audit::Query settled = wanted;
            if (record) TRY(settle_call(source, *record, settled));
            return tell_story(source, settled, paging, reveals, output);
          }};
}

}  // namespace interlock::review
