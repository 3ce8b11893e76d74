#include "cli/audit/export.h"

#include "cli/audit/audit.h"
#include "cli/print.h"
#include "cli/review/review.h"
#include "review/export/bundle.h"
#include "review/filter.h"
#include "review/verify/verify.h"

namespace interlock::cli {
namespace {

Json with_flags(Json params, const Invocation& given, std::initializer_list<std::string> flags) {
  for (const std::string& name : flags) {
    if (given.has(name)) params.set(name.substr(2), true);
  }
  return params;
}

// Without --output, stdout is the file itself.
int tell_written(const Invocation& given, const Json& summary, const std::string& what) {
  if (const int64_t erased = summary["erased"].integer(); erased > 0)
    complain(fmt::format("{} more records might have matched, but their payloads were erased", erased));
  remark_on_unseen(summary);
  if (given.has("--output"))
    given.json ? print_json(summary) : print_line(fmt::format("Wrote {} to {}.", what, given.text("--output")));
  return summary["ok"] == Json(false) ? kNotRight : kDone;
}

Result<int> export_log(const Invocation& given) {
  if (given.has("--payloads") && given.has("--no-payloads"))
    return invalid("give --payloads or --no-payloads, not both");
  TRY_SET(const Json filter, filter_params(given));
  Json params = with_flags(given.params({"--format"}, filter), given, {"--payloads", "--reveal"});
  if (given.has("--no-payloads")) params.set("payloads", false);
  TRY_SET(const Json summary, run_task(given, "export", params));
  return tell_written(given, summary, fmt::format("{} records", summary["matched"].integer()));
}

Result<int> write_bundle(const Invocation& given) {
  TRY_SET(const Json filter, filter_params(given));
  Json params = with_flags(filter, given, {"--payloads"});
  TRY_SET(const std::string since, read_since(given));
  if (!since.empty()) params.set("since", since);
  TRY_SET(const Json summary, run_task(given, "bundle", params));
  const int64_t payloads = summary["payloads"].integer();
  return tell_written(given, summary,
                      fmt::format("{} records and {} payloads{}", summary["records"].integer(), payloads,
                                  payloads > 0 ? ", with any secrets in them unmasked," : ""));
}

Result<int> write_report(const Invocation& given) {
  TRY_SET(const Json summary,
          run_task(given, "report", with_flags(given.params({"--from", "--to"}), given, {"--recompute"})));
  if (!summary["ok"].boolean()) complain("the report shows a failed check: " + summary["message"].string());
  return tell_written(given, summary, "the report");
}

std::string counts_line(const Json& counts) {
  Strings pieces;
  for (const auto& [name, count] : counts.members()) {
    if (count.is_integer()) pieces.push_back(fmt::format("{}={}", name, count.integer()));
  }
  return join(pieces, " ");
}

Result<int> print_statistics(const Invocation& given) {
  TRY_SET(const Json summary, run_task(given, "statistics", given.params({"--from", "--to"})));
  const int code = summary["damage"].is_null() ? kDone : kNotRight;
  if (given.json) return print_json(summary), code;
  if (summary["first_time"].is_null()) complain("the period has no records");
  std::vector<Strings> rows = {{"period", summary["first_time"].string() + " to " + summary["last_time"].string()}};
  for (const std::string name : {"calls", "requests", "time_to_decide", "outcomes", "traffic", "gaps", "kinds"})
    rows.push_back({name, counts_line(summary[name])});
  for (const std::string name : {"approver", "agent", "tool", "rule"}) {
    for (const Json& row : summary[name + "s"].items())
      rows.push_back({name + " " + (row["other"].boolean() ? "(others)" : row["name"].string()), counts_line(row)});
  }
  print_table(rows);
  return code;
}

void print_proved(const Json& result) {
  const auto number = [&](std::string_view key) { return result[key].integer(); };
  print_line(fmt::format("Verified records {} to {}, of the {} that the key given has signed for.", number("first"),
                         number("last"), number("checkpoint_size")));
  print_line(fmt::format("They are all the records {} and before {}.",
                         result["after"].is_null() ? "from the log's start" : "after " + result["after"].string(),
                         result["before"].string()));
  if (number("rotations") > 0) print_line(fmt::format("Changes of key that were followed: {}.", number("rotations")));
  if (number("votes") > 0) print_line(fmt::format("Each of {} votes has its approver's signature.", number("votes")));
  if (number("unsigned_votes") > 0) print_line(fmt::format("{} votes have no signature.", number("unsigned_votes")));
  if (!result["roster_complete"].boolean()) {
    print_line(
        fmt::format("Approvers' keys are taken from {} earlier records, each proved. That no revocation was left "
                    "out is NOT proved; a bundle made without --from proves it.",
                    number("earlier_roster_records")));
  }
  print_line(number("payloads") > 0 ? fmt::format("Each of {} payloads matches its record.", number("payloads"))
                                    : "No payloads are disclosed.");
  for (const Json& policy : result["policies"].items()) {
    print_line(fmt::format("Policy {} ({}) is from record {}; its text is {}.", policy["policy"].string(),
                           policy["mode"].string(), policy["record"].integer(),
                           policy["text"].boolean() ? "included" : "not included"));
  }
  if (number("alarms") > 0)
    print_line(
        fmt::format("WARNING: {} of the records are alarms that a witness disagreed with the log.", number("alarms")));
  for (const Json& one : result["witnessed"].items()) {
    print_line(fmt::format("{} cosigned the first {} records at {}{}.", one["witness"].string(), one["size"].integer(),
                           one["time"].string(),
                           one["size"].integer() > number("last") ? "" : ", but none after them"));
  }
  print_line(result["since"].is_null()
                 ? "Only a checkpoint kept elsewhere (--since) can show that the key's holder did not rewrite the log."
                 : fmt::format("The log extends the checkpoint given, of {} records.", number("since")));
}

}  // namespace

Result<int> verify_bundle(const Invocation& given, const Json& trust) {
  const Json params = given.params({"--from", "--to"}, trust);
  Fields fields(params);
  if (fields.flag("envelopes")) fields.reject("a bundle is always checked whole; leave out --envelopes");
  const audit::Trust trusted = review::read_trust(fields);
  const audit::Period period = review::read_period(fields);
  TRY(fields.finish());
  if (!trusted.key) return invalid("--bundle needs --key, with a key that came by another way than the bundle");
  const review::BundleDemand demand{*trusted.key, trusted.since, period, trusted.witnesses};
  TRY_SET(const Json result, review::check_bundle(given.text("--bundle"), demand));
  if (given.json) {
    print_json(result);
  } else {
    result["ok"].boolean() ? print_proved(result) : print_line("FAILED: " + result["message"].string());
  }
  return result["ok"].boolean() ? kDone : kNotRight;
}

Commands export_commands() {
  const Parameter output = option("--output", "FILE", "Write to this file, which appears only once it is whole");
  return {{"audit export", "Write the records that match, for a spreadsheet or another program",
           "audit export --format csv --kind decision --from 2026-03-01 --output calls.csv",
           with({option("--format", "FORMAT", "records (their exact bytes; the default), jsonl, csv or ocsf"), output,
                 flag("--payloads", "With arguments, reasons and output, as csv is by default; this is recorded"),
                 flag("--no-payloads", "A csv without them"), flag("--reveal", "Leave secrets unmasked")},
                filter_parameters()),
           export_log},
          {"audit bundle", "Write a period's evidence, which verifies elsewhere with only the public key",
           "audit bundle --from 2026-01-01 --to 2026-03-31 --output q1.bundle",
           with({output, flag("--payloads", "Disclose the payloads of the records that match, with secrets unmasked"),
                 option("--since", "FILE", "The auditor's earlier checkpoint, to prove from")},
                filter_parameters()),
           write_bundle},
          {"audit report", "Write a period's report, as one printable HTML page",
           "audit report --from 2026-01-01 --to 2026-03-31 --output q1.html",
           with(period_parameters(),
                {output, flag("--recompute", "Make every decision again too; this reads payloads, and is recorded")}),
           write_report},
          {"audit stats", "Print the figures of a period", "audit stats --from 2026-03-01 --json", period_parameters(),
           print_statistics}};
}

}  // namespace interlock::cli
