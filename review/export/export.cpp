// The records that match, in a form for other programs.

#include "audit/read/reader.h"
#include "base/json/json_line.h"
#include "review/disclosure.h"
#include "review/export/csv.h"
#include "review/export/ocsf.h"
#include "review/filter.h"
#include "review/sieve.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

struct ExportOrder {
  std::string format;
  audit::Query wanted;
  bool payloads = false;
  bool reveal = false;

  bool wants_all() const { return wanted.is_only_a_period() && !wanted.period.from && !wanted.period.to; }
};

// It leaves out nothing that can be read, so that even a damaged log can be handed to another verifier.
Result<Json> export_leaves(audit::Source& source, Output& output) {
  int64_t written = 0;
  int64_t next = 0;
  const auto write = [&](int64_t index, const std::string& body) -> Result<bool> {
    next = index + 1;
    TRY(output.bytes(body + "\n"));
    TRY(output.progress(++written, source.size()));
    return true;
  };
  for (; next < source.size(); ++next) {
    const Result<void> read = audit::each_record(source.database(), next, write);
    if (read) break;
    TRY(source.note_damage(read.error()));
  }
  return Json::object({{"matched", written}});
}

Result<std::string> export_line(const ExportOrder& order, audit::Source& source, Discloser& discloser, Sieve& sieve,
                                Json envelope) {
  audit::Payload payload;
  if (order.payloads && (order.format != "csv" || csv_shows_payload(envelope))) {
    TRY_SET(payload, discloser.payload(envelope));
  } else {
    TRY_SET(payload.erased, source.is_surely_erased(envelope));
  }
  if (order.payloads || order.format != "jsonl" || sieve.asks_about_votes()) {
    TRY_SET(const Json answer, sieve.answer_to(envelope));
    if (!answer.is_null()) envelope.set("answer", answer);
  }
  if (payload.damaged) envelope.set("payload_damaged", true);
  if (order.format == "csv") return csv_row(envelope, payload);
  if (order.format == "ocsf") return json_line(ocsf_event(source.origin(), envelope, payload)) + "\n";
  if (payload.erased) envelope.set("payload_erased", true);
  if (!payload.content.is_null()) envelope.set("content", std::move(payload.content));
  return json_line(envelope) + "\n";
}

// A file that is handed on must say so itself. Exact records cannot, but whoever verifies those will see it.
std::string damage_line(const ExportOrder& order, const audit::Source& source) {
  const Json notice = Json::object({{"kind", "failed_verification"},
                                    {"time", format_time(wall_clock())},
                                    {"problem", "the log FAILED verification: " + source.damage()}});
  if (order.format == "csv") return csv_row(notice, {});
  if (order.format == "records") return "";
  return json_line(order.format == "ocsf" ? ocsf_event(source.origin(), notice, {}) : notice) + "\n";
}

Result<Json> export_matches(const ExportOrder& order, audit::Source& source, Output& output) {
  Discloser discloser(source, order.reveal);
  int64_t matched = 0;
  TRY_SET(const audit::Query wanted, with_full_paths(source, order.wanted, Reading::whole));
  Sieve sieve(source, wanted, Reading::whole);
  const auto visit = [&](const Json& envelope, const std::string& body) -> Result<void> {
    TRY_SET(const bool holds, sieve.holds(envelope));
    if (!holds) return {};
    ++matched;
    if (order.format == "records") return output.bytes(body + "\n");
    TRY_SET(const std::string line, export_line(order, source, discloser, sieve, envelope));
    return output.bytes(line);
  };
  if (order.format == "csv") TRY(output.bytes(csv_header()));
  TRY_SET(const audit::Coverage coverage, walk(source, order.wanted.period, output, visit));
  Json summary = coverage.json().set("matched", matched).set("erased", sieve.erased());
  summary.set("unseen", sieve.blind_spots().sentences());
  if (source.damage().empty()) return summary;
  TRY(output.bytes(damage_line(order, source)));
  return summary.set("ok", false).set("message", source.damage());
}

}  // namespace

Task export_task(Fields& fields) {
  ExportOrder order{fields.has("format") ? "" : "records"};
  order.format += lower(trim(fields.text("format", Fields::Need::optional)));
  if (!includes(Strings{"records", "jsonl", "csv", "ocsf"}, order.format))
    fields.reject("--format is records, jsonl, csv or ocsf");
  order.wanted = read_filter(fields);
  order.payloads = fields.flag("payloads") || (order.format == "csv" && !fields.has("payloads"));
  order.reveal = fields.flag("reveal");
  if (order.payloads && order.format == "records")
    fields.reject("records are the exact bytes that were hashed, which hold no payloads; use --format jsonl");
  if (order.reveal && !order.payloads) fields.reject("--reveal shows the secrets in payloads, so it needs --payloads");
  return {.reads_payloads = order.payloads || order.wanted.needs_payloads(),
          .run = [order](audit::Source& source, Output& output) {
            return order.format == "records" && order.wants_all() ? export_leaves(source, output)
                                                                  : export_matches(order, source, output);
          }};
}

}  // namespace interlock::review
