// What `explain`, `policy replay` and `policy summary` read, so that they need no daemon: none starts on a log whose
// end is damaged.

#include "audit/read/damage.h"
#include "audit/search/answers.h"
#include "review/disclosure.h"
#include "review/filter.h"

namespace interlock::review {
namespace {

Result<Json> explain_record(audit::Source& source, int64_t index, bool reveals) {
  TRY_SET(Json view, source.envelope(index));
  if (view["decision"].is_integer()) {
    index = view["decision"].integer();
    TRY_SET(view, source.envelope(index));
  }
  if (view["kind"] != Json("decision")) {
    return invalid("record {} is of the kind \"{}\"; `interlock audit query --kind decision` lists those with a call",
                   index, view["kind"].string());
  }
  TRY(audit::check_link(source, index, view.dump()));
  TRY_SET(const audit::Payload whole, source.payload(view));
  if (whole.erased) return invalid("the call in record {} has been erased", index);
  TRY_SET(const audit::Payload shown, Discloser(source, reveals).payload(view));
  TRY_SET(const Json answer, audit::Answers(source, true).to(view));
  if (!answer.is_null()) view.set("answer", answer);
  const Json& call = shown.content;
  view.set("record", index).set("request", call["request"]).set("masked", call["request"] != whole.content["request"]);
  return view.set("cwd", call["facts"]["cwd"]).set("decision", call["decision"]).set("reason", reason_in(call));
}

}  // namespace

Task explain_task(Fields& fields) {
  fields.any("record", Fields::Need::required);
  return {.reads_payloads = true,
          .run = [index = fields.integer("record", 0, INT64_MAX).value_or(0), reveals = fields.flag("reveal")](
                     audit::Source& source, Output&) { return explain_record(source, index, reveals); }};
}

Task replay_task(Fields& fields) {
  return {.reads_payloads = true, .run = [period = read_period(fields)](audit::Source& source, Output& output) {
            return read_page(source, {.period = period}, {.run = {0, INT64_MAX}}, output,
                             [&](const Json& envelope) -> Result<Json> {
                               TRY_SET(audit::Payload payload, source.surviving_payload(envelope));
                               return Json(envelope).set("content", std::move(payload.content));
                             });
          }};
}

}  // namespace interlock::review
