#include "review/report/report.h"

#include "audit/read/damage.h"
#include "audit/verify/verify.h"
#include "review/filter.h"
#include "review/report/statistics.h"
#include "review/report/statistics_tallies.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

class RowKeeper final : public Output {
 public:
  explicit RowKeeper(Output& shown) : shown_(shown) {}

  Result<void> row(const Json& row) override {
    if (!row["problem"].is_null() && row["problem"] != Json("erased")) rows_.add(row);
    return {};
  }
  Result<void> bytes(std::string_view) override { return {}; }
  Result<void> progress(int64_t done, int64_t total) override { return shown_.progress(done, total); }
  Json rows() const { return rows_.json(); }

 private:
  Output& shown_;
  CappedList rows_;
};

// What earlier records had set up, and was still so in the period.
Result<void> gather_standing(audit::Source& source, const audit::Period& period, Output& output, ReportFacts& facts) {
  std::map<std::string, Json> holds;
  TRY(walk(source, {.to = period.to}, output, [&](const Json& envelope, const std::string&) -> Result<void> {
    const std::string& kind = envelope["kind"].string();
    facts.roster.apply(record::from_json(envelope));
    if (kind == "policy" && period.from && stamp_of(envelope) < *period.from) facts.opening_policy = envelope;
    if (kind == "hold" && envelope["state"] == Json("placed")) holds[envelope["hold"].dump()] = envelope;
    if (kind == "hold" && envelope["state"] == Json("released")) holds.erase(envelope["hold"].dump());
    return {};
  }));
  CappedList standing;
  for (const auto& [id, hold] : holds) standing.add(hold);
  facts.standing_holds = standing.json();
  return {};
}

Result<void> gather_figures(audit::Source& source, const audit::Period& period, const Task& recompute, Output& output,
                            ReportFacts& facts) {
  TRY(gather_standing(source, period, output, facts));
  if (recompute.run) {
    RowKeeper exceptions(output);
    TRY_SET(facts.recomputation, recompute.run(source, exceptions));
    facts.recomputation.set("exceptions_found", exceptions.rows());
  }
  TRY_SET(facts.statistics, statistics_of(source, period, output));
  return {};
}

// Just the date, if that means the same.
std::string as_typed(Millis time, Millis dates_time_of_day) {
  const std::string text = format_time(time);
  return time % kDay == dates_time_of_day ? text.substr(0, text.find('T')) : text;
}

Result<Json> write_page(audit::Source& source, const audit::Period& period, const Task& recompute, Output& output) {
  ReportFacts facts{.origin = source.origin(), .made = wall_clock()};
  if (period.from) facts.period += " --from " + as_typed(*period.from, 0);
  if (period.to) facts.period += " --to " + as_typed(*period.to, kDay - 1);
  const auto progress = [&](int64_t done, int64_t total) { return output.progress(done, total); };
  TRY_SET(const audit::Verification verification,
          audit::verify_and_remember(source.home(), {}, {.progress = progress}));
  facts.verification = to_json(verification);
  // A log that fails is worth a page that says so, even if no figure can be had from it.
  const Result<void> gathered = gather_figures(source, period, recompute, output, facts);
  if (!gathered && facts.verification["ok"].boolean()) return Failure(gathered.error());
  facts.damage = source.damage();
  TRY(output.bytes(report_page(facts).markup()));

  Json summary = Json::object({{"ok", facts.verification["ok"]}, {"coverage", facts.statistics["coverage"]}});
  if (!summary["ok"].boolean()) return summary.set("message", facts.verification["message"]);
  if (facts.recomputation["ok"] != Json(false)) return summary;
  return summary.set("ok", false).set("message", "making the decisions again found exceptions");
}

}  // namespace

Task report_task(Fields& fields) {
  const audit::Period period = read_period(fields);
  Task recompute;
  if (fields.flag("recompute")) {
    Json params = Json::object();
    if (period.from) params.set("from", format_time(*period.from));
    if (period.to) params.set("to", format_time(*period.to));
    const Result<Task> planned = plan("recompute", params);
    planned ? void(recompute = *planned) : fields.reject(planned.error().message);
  }
  return {.reads_payloads = recompute.reads_payloads,
          .run = [period, recompute](audit::Source& source, Output& output) {
            return write_page(source, period, recompute, output);
          }};
}

}  // namespace interlock::review
