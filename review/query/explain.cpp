// What `explain`, `policy replay` and `policy summary` read, so that they need no daemon: none starts on a log whose
// end is damaged.

#include "audit/search/answers.h"
#include "review/query/query.h"
#include "review/read/masking.h"
#include "review/read/scan.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

Result<Json> explain_record(audit::Source& source, int64_t index, bool reveals) {
  TRY_SET(StoredRecord record, source.records().at(index));
  if (record.decision() != 0) {
    index = record.decision();
    TRY_SET(record, source.records().at(index));
  }
  if (!record.is<record::Decision>()) {
    return invalid("record {} is of the kind \"{}\"; `interlock audit query --kind decision` lists those with a call",
                   index, record.kind());
  }
  TRY(source.check_link(index, record.bytes));
  TRY_SET(const audit::Payload whole, source.payload(record));
  if (whole.erased) return invalid("the call in record {} has been erased", index);
  TRY_SET(const audit::Payload shown, Masker(source, reveals).payload(record));
  TRY_SET(const std::optional<audit::Answer> answer, audit::Answers(source, true).to(record));
  Json view = record.json;
  if (answer) view.set("answer", codec::write(*answer));
  const Json& call = shown.content;
  view.set("record", index).set("request", call["request"]).set("masked", call["request"] != whole.content["request"]);
  view.set("cwd", call["facts"]["cwd"]).set("decision", call["decision"]);
  return view.set("reason", rules::DecisionPayload::from(call).given_reason());
}

}  // namespace

Task explain_task(Fields& fields) {
  fields.any("record", Fields::Need::required);
  return {.reads_payloads = true,
          .run = [index = fields.integer("record", 0, INT64_MAX).value_or(0), reveals = fields.flag("reveal")](
                     audit::Source& source, Output&) { return explain_record(source, index, reveals); }};
}

Task replay_task(Fields& fields) {
  return {.reads_payloads = true,
          .run = [period = read_period(fields)](audit::Source& source, Output& output) -> Result<Json> {
            const auto row_of = [&](const StoredRecord& record) -> Result<Json> {
              TRY_SET(audit::Payload payload, source.payload_noting_damage(record));
              return Json(record.json).set("content", std::move(payload.content));
            };
            TRY_SET(const Page page, read_page(source, {.period = period}, {.run = {0, INT64_MAX}}, output, row_of));
            return codec::write(page);
          }};
}

}  // namespace interlock::review
