#include <unistd.h>

#include <cstdio>

#include "audit/index/index.h"
#include "cli/print.h"
#include "cli/review/paging.h"
#include "cli/review/review.h"
#include "cli/review/timeline.h"

namespace interlock::cli {
namespace {

constexpr int64_t kFollowSeconds = 300;

void print_found(const Invocation& given, const Json& row) {
  if (given.json) return print_json(row);
  print_line(record_line(row));
  if (row["payload_erased"].boolean()) print_line("       (erased)");
  if (row["payload_damaged"].boolean()) print_line("       (damaged)");
  for (const Json::Member& part : row["content"].members())
    print_line(fmt::format("       {}: {}", part.key, text_of(part.value)));
}

void print_counts(const Invocation& given, const Json::Array& counts) {
  std::string names = lower(given.text("--count-by"));
  std::ranges::replace(names, '-', '_');
  std::vector<Strings> table = {{"count"}};
  for (const std::string_view name : split(names, ',')) add_once(table.front(), std::string(trim(name)));
  for (const char* owner : {"session", "agent", "user"}) {
    if (!counts.empty() && counts.front().find(owner) != nullptr) add_once(table.front(), owner);
  }
  for (const Json& count : counts) {
    Strings cells;
    for (const std::string& name : table.front()) cells.push_back(text_of(count[name]));
    table.push_back(std::move(cells));
  }
  if (!counts.empty()) print_table(table);
}

// With --json it goes to stderr, so that stdout holds rows alone.
int report_coverage(const Invocation& given, const Json& summary) {
  std::fflush(stdout);
  const Json& coverage = summary["coverage"];
  const int64_t first = coverage["first"].integer();
  const int64_t scanned = coverage["scanned"].integer();
  if (given.json) {
    fmt::print(stderr, "{}\n", summary.dump());
  } else if (!summary["ok"].boolean()) {
    print_line("FAILED, so rely on nothing above: " + summary["problem"].string());
  } else {
    const std::string period =
        fmt::format("from {} to {}", summary.find("from") != nullptr ? summary["from"].string() : "the log's start",
                    summary.find("to") != nullptr ? summary["to"].string() : "its latest record");
    const std::string range = scanned > 0 ? fmt::format(" ({} to {})", first, first + scanned - 1) : "";
    print_line();
    print_line(fmt::format("{} of the {} records{} {} match.", summary["matched"].integer(), scanned, range, period));
    if (summary["uncounted"].integer() > 0)
      print_line(fmt::format("{} of those have nothing to be counted by.", summary["uncounted"].integer()));
    if (summary["erased"].integer() > 0)
      print_line(fmt::format("The payloads of {} records were erased or damaged, and could not be read.",
                             summary["erased"].integer()));
    print_line("This answer cannot see:");
    for (const Json& sentence : summary["unseen"].items()) print_line("  - " + sentence.string());
    print_line(
        "Each record was read without an index, and hashed up to this checkpoint, signed by the home's own key:");
    for (const std::string_view line : split(trim(coverage["checkpoint"].string()), '\n')) print_line(line);
  }
  return summary["ok"].boolean() ? kDone : kNotRight;
}

Result<int> follow_log(const Invocation& given, Json params) {
  // A warning of damage comes with a task's end, which should not be minutes away.
  TRY(run_task(given, "query", Json().set("limit", 0)));
  params.set("follow_seconds", kFollowSeconds);
  while (true) {
    TRY_SET(Json summary, run_task(given, "query", params, [&](const Json& row) {
              print_found(given, row);
              std::fflush(stdout);
            }));
    if (summary["next"].is_null()) return remark_on_page(given, summary), kDone;
    // As they were first understood, since "now" and "1h" move.
    for (const std::string_view end : {"from", "to"}) params.set(end, summary[end]);
    params.set("after", summary["next"]["after"]);
    if (given.has("--limit")) params.set("limit", params["limit"].integer() - summary["matched"].integer());
  }
}

Result<int> query_records(const Invocation& given) {
  TRY_SET(const Json filter, filter_params(given));
  TRY_SET(Json params, with_paging(given, {"--payloads", "--reveal", "--evidence", "--answers"}, filter));
  if (!given.json) params.set("answers", true);
  if (given.has("--count-by")) params.set("count_by", given.text("--count-by"));
  if (given.has("--follow")) return follow_log(given, params);
  Json::Array counts;
  TRY_SET(const Json summary, run_task(given, "query", params, [&](const Json& row) {
            given.has("--count-by") && !given.json ? counts.push_back(row) : print_found(given, row);
          }));
  print_counts(given, counts);
  if (summary.find("ok") != nullptr) return report_coverage(given, summary);
  remark_on_page(given, summary);
  return kDone;
}

Result<int> rebuild_index(const Invocation& given) {
  const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  const Result<int64_t> records = audit::reindex(given.home.path, [&](int64_t done, int64_t total) {
    if (on_terminal) fmt::print(stderr, "\r{}% of {} records", 100 * done / total, total);
  });
  if (on_terminal) std::fputs("\r\x1b[K", stderr);
  if (!records) return unavailable("{}", records.error().message);
  given.json ? print_json(Json().set("records", *records)) : print_line(fmt::format("Indexed {} records.", *records));
  return kDone;
}

}  // namespace

std::vector<Parameter> period_parameters() {
  return {option("--from", "TIME",
                 "At or after: 2026-03-01, \"1 March 2026 14:30 CET\", yesterday, 7d; UTC without a zone"),
          option("--to", "TIME", "Up to the end of this date or time")};
}

std::vector<Parameter> filter_parameters() {
  return with(period_parameters(),
              {option("--session", "NAME", "Of this session"),
               option("--agent", "NAME", "Of this agent"),
               option("--kind", "KIND", "decision, approval, outcome, connection and so on"),
               option("--verdict", "VERDICT", "allow, ask, deny, watched (let through by watch mode) or unjudged"),
               option("--would", "VERDICT", "Calls that watch mode spared from ask or deny"),
               option("--tool", "NAME", "Calls of this tool"),
               option("--rule", "ID", "Calls that this rule matched"),
               option("--deciding-rule", "ID", "Calls that this rule held or denied"),
               option("--score", "N", "Calls that scored N or more, or within a range such as 20-49"),
               option("--call", "ID", "With this call id"),
               option("--request", "ID", "That mention this request for approval"),
               option("--approver", "NAME", "Votes, grants and enrolments of this approver; with --verdict, the calls"),
               option("--vote", "VOTE", "approve or deny"),
               option("--operator", "NAME", "What this operator changed or read"),
               option("--outcome", "OUTCOME", "Commands that ended so, such as failed or unknown"),
               option("--policy", "HASH", "Under the policy with this hash"),
               option("--destination", "HOST", "Naming this host, domain, address or account; reads payloads"),
               option("--file", "PATH", "Using this file, its folder, or one in this folder; reads payloads"),
               option("--principal", "NAME", "Calls made for this person; reads payloads"),
               option("--text", "TEXT", "With this text in the payload, in any case; reads payloads")});
}

Result<Json> filter_params(const Invocation& given) {
  Json params = Json::object();
  for (const Parameter& one : filter_parameters()) params = given.params({one.name.c_str()}, std::move(params));
  return params;
}

Commands query_commands() {
  const std::vector<Parameter> ways = {
      option("--count-by", "WHAT", "Count by day, hour, or what a filter names, such as approver,vote"),
      flag("--evidence", "Read and hash the whole period, without the index, and say what was covered"),
      flag("--follow", "Keep printing records as they come"),
      flag("--payloads", "Show payloads, with secrets masked; the reading is recorded"),
      flag("--answers", "With --json, add to each held call who answered it, when and how"),
      flag("--reveal", "With --payloads, show secrets too")};
  return {{"audit query", "List or count the records that match", "audit query --verdict ask --from 7d",
           with(with(filter_parameters(), ways), paging_parameters()), query_records},
          timeline_command(),
          {"audit reindex", "Rebuild the index that speeds up queries", "audit reindex", {}, rebuild_index}};
}

}  // namespace interlock::cli
