// Reading records a page at a time: as a list, as counts, or as the timeline of a session.

#include <unistd.h>

#include <cstdio>

#include "audit/index/index.h"
#include "audit/query/event_text.h"
#include "audit/query/facets.h"
#include "audit/search/answers.h"
#include "cli/audit/commands.h"
#include "cli/task.h"

namespace interlock::cli {
namespace {

constexpr int64_t kFollowSeconds = 300;

Parameters paging_parameters() {
  return {option("--limit", "N", "Only the first N"), flag("--newest", "The newest first"),
          option("--after", "INDEX", "Only records after this one"),
          option("--before", "INDEX", "Only records before this one")};
}

Result<Json> with_paging(const Invocation& given, const Json& params) {
  return given.numbers({"--limit", "--after", "--before"}, INT64_MAX, given.flags({"--newest", "--reveal"}, params));
}

// On stderr: that nothing matched, what was erased or cannot be seen, and how to get the next page.
void remark_on_page(const Invocation& given, const Json& summary) {
  std::fflush(stdout);
  if (const int64_t erased = summary["erased"].integer(); erased > 0)
    complain("the payloads of {} records were erased or damaged, and could not be read", erased);
  remark_on_unseen(summary);
  if (given.json) return;
  if (summary["matched"].integer() == 0) complain("no record matches");
  for (const Json::Member& next : summary["next"].members())
    complain("there may be more; go on with --{} {}", next.key, next.value.integer());
}

void print_found(const Invocation& given, const Json& row) {
  if (given.json) return print_json(row);
  print_line(record_line(row));
  if (row["payload_erased"].boolean()) print_line("       (erased)");
  if (row["payload_damaged"].boolean()) print_line("       (damaged)");
  for (const Json::Member& part : row["content"].members()) print_line("       {}: {}", part.key, text_of(part.value));
}

void print_counts(const Invocation& given, const Json::Array& counts) {
  std::string names = lower(given.text("--count-by"));
  std::ranges::replace(names, '-', '_');
  Strings columns = {"count"};
  for (const std::string_view name : split(names, ',')) add_once(columns, std::string(trim(name)));
  for (const char* owner : {"session", "agent", "user"}) {
    if (counts.front().find(owner) != nullptr) add_once(columns, owner);
  }
  print_members(given, counts, columns, "");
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
    print_line("{} of the {} records{} {} match.", summary["matched"], scanned, range, period);
    if (summary["uncounted"].integer() > 0)
      print_line("{} of those have nothing to be counted by.", summary["uncounted"]);
    if (summary["erased"].integer() > 0)
      print_line("The payloads of {} records were erased or damaged, and could not be read.", summary["erased"]);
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
  const Json question = given.params({"--count-by"}, filter_params(given));
  TRY_SET(Json params, with_paging(given, given.flags({"--payloads", "--evidence", "--answers"}, question)));
  if (!given.json) params.set("answers", true);
  if (given.has("--follow")) return follow_log(given, params);
  Json::Array counts;
  TRY_SET(const Json summary, run_task(given, "query", params, [&](const Json& row) {
            given.has("--count-by") && !given.json ? counts.push_back(row) : print_found(given, row);
          }));
  if (!counts.empty()) print_counts(given, counts);
  if (summary.find("ok") != nullptr) return report_coverage(given, summary);
  remark_on_page(given, summary);
  return kDone;
}

// Says whose session it is, and which day, only when that changes.
class TimelinePrinter {
 public:
  // An event has the members of its record that are told here.
  void print(const Json& event) {
    const record::Record record = record::from_json(event);
    const record::Subject& subject = record.subject();
    const auto* decision = record.as<record::Decision>();
    if (decision != nullptr) principal_.clear();
    if (const Json* principal = event.find("principal")) principal_ = ", which says it acts for " + principal->string();
    const std::string heading =
        fmt::format("{} (UTC), session {} of the agent {} (user {}){}", record.time.substr(0, 10), subject.session,
                    subject.agent, subject.user, principal_);
    if (std::exchange(heading_, heading) != heading) print_line(heading);
    print_line("{:>7}  {}Z  {:<8}  {}", event["record"].integer(),
               record.time.substr(std::min<size_t>(11, record.time.size()), 8),
               decision != nullptr ? audit::effective_verdict(record) : "", event["text"]);
    if (decision == nullptr) return;
    const std::string verdict = audit::verdict_text(*decision);
    if (verdict == "allowed" && decision->approval.empty()) return;
    print_line("{:30}{}: {} (score {}{})", "", verdict, event["reason"], decision->risk.score(),
               decision->approval.empty() ? "" : ", request " + decision->approval);
    if (const Json* answer = event.find("answer"))
      print_line("{:30}{}", "", codec::read<audit::Answer>(*answer).text());
  }

 private:
  std::string heading_;
  std::string principal_;
};

Result<int> tell_timeline(const Invocation& given) {
  TRY_SET(const Json page, with_paging(given, given.params({"--from", "--to", "--session", "--agent", "--call"})));
  TRY_SET(const Json params, given.numbers({"--record"}, INT64_MAX, page));
  TimelinePrinter timeline;
  TRY_SET(const Json summary, run_task(given, "timeline", params, [&](const Json& event) {
            given.json ? print_json(event) : timeline.print(event);
          }));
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
  return print_result(given, Json().set("records", *records), "Indexed {} records.", *records);
}

}  // namespace

Commands query_commands() {
  const Parameters ways = {
      option("--count-by", "WHAT", "Count by day, hour, or what a filter names, such as approver,vote"),
      flag("--evidence", "Read and hash the whole period, without the index, and say what was covered"),
      flag("--follow", "Keep printing records as they come"),
      flag("--payloads", "Show payloads, with secrets masked; the reading is recorded"),
      flag("--answers", "With --json, add to each held call who answered it, when and how"),
      flag("--reveal", "With --payloads, show secrets too")};
  const Parameters subject = {
      option("--session", "NAME", "This session"), option("--call", "ID", "This call, with its votes and its outcome"),
      option("--record", "INDEX", "The call that this record belongs to"),
      option("--agent", "NAME", "Of this agent, if several use the name"), flag("--reveal", "Show secrets too")};
  return {Command("audit query", "List or count the records that match", query_records,
                  "audit query --verdict ask --from 7d", with(with(filter_parameters(), ways), paging_parameters())),
          Command("audit timeline", "Tell the story of a session or a call; the reading is recorded", tell_timeline,
                  "audit timeline --session s1", with(with(subject, period_parameters()), paging_parameters())),
          Command("audit reindex", "Rebuild the index that speeds up queries", rebuild_index)};
}

}  // namespace interlock::cli
