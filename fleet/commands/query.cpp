// `fleet query` and `fleet status`. Neither verifies anything.

#include <cstdio>

#include "audit/query/facets.h"
#include "cli/print.h"
#include "fleet/commands/commands.h"
#include "fleet/database/columns.h"
#include "review/filter.h"
#include "review/sieve.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY
namespace {

constexpr Millis kLastSqlTime = 253'402'300'799'999;  // the end of the year 9999
constexpr size_t kShownHashDigits = 12;

// For the filters that are more than a column's value. They must agree with audit::values_of.
const std::map<std::string_view, std::string_view> kOtherConditions = {
    {"rule", "{0} = ANY (rules)"},
    {"deciding_rule", "kind = 'decision' AND body::jsonb -> 'deciding_rules' ? {0}"},
    {"would", "verdict IS NOT NULL AND body::jsonb ->> 'would' = {0}"},
    {"policy", R"sql((policy ^@ {0} OR substring(body FROM '"host_policy":"([0-9a-f]+)"') ^@ {0}))sql"},
    {"verdict", R"sql(CASE WHEN strpos(body, '"unjudged":true') > 0 THEN {0} = 'unjudged'
                           WHEN {0} = 'watched' THEN verdict = 'allow' AND strpos(body, '"would":"') > 0
                           ELSE verdict COLLATE "C" = {0} END)sql"}};

struct Selection {
  std::string sql = "SELECT host, origin, body FROM interlock.events WHERE true";
  Strings values;

  // `condition` has "{0}" where the value goes.
  void add(std::string_view condition, std::string value) {
    values.push_back(std::move(value));
    sql += " AND " + fmt::format(fmt::runtime(condition), fmt::format("${}", values.size()));
  }
};

Selection selection_for(const Invocation& given, const audit::Query& wanted) {
  Selection selection;
  if (given.has("--host")) selection.add("{0} IN (host, origin)", given.text("--host"));
  const auto time = [](Millis at) { return format_time(std::clamp<Millis>(at, 0, kLastSqlTime)); };
  if (wanted.period.from) selection.add("time >= {0}", time(*wanted.period.from));
  if (wanted.period.to) selection.add("time <= {0}", time(*wanted.period.to));
  if (wanted.score) {
    selection.add("score >= {0}", std::to_string(wanted.score->low));
    selection.add("score <= {0}", std::to_string(wanted.score->high));
  }
  for (const auto& [name, value] : wanted.equal) {
    const std::string_view field = audit::find_facet(name)->field;
    const auto column = std::ranges::find(kTextColumns, field, &TextColumn::field);
    if (const auto other = kOtherConditions.find(name); other != kOtherConditions.end()) {
      selection.add(other->second, value);
    } else if (column != kTextColumns.end()) {
      selection.add(std::string(column->name) + R"( COLLATE "C" = {0})", value);
    }
  }
  selection.sql += given.has("--newest") ? " ORDER BY time DESC, origin DESC, idx DESC" : " ORDER BY time, origin, idx";
  return selection;
}

Result<audit::Query> wanted_records(const Invocation& given) {
  Json params = Json::object();
  for (const auto& entry : given.given) {
    if (!std::ranges::all_of(entry.second, is_utf8)) return invalid("{} must be UTF-8", entry.first);
    if (!includes(Strings{"--db", "--host", "--limit", "--newest"}, entry.first))
      params = given.params({entry.first.c_str()}, std::move(params));
  }
  Fields fields(params);
  audit::Query wanted = review::read_filter(fields);
  TRY(fields.finish());
  if (review::asks_about_calls(wanted) && (wanted.equal.contains("approver") || wanted.equal.contains("vote")))
    return invalid("here --approver and --vote find only votes; find those, and then each call with --request");
  return wanted;
}

Json status_at(const Table& rows, int row) {
  Json status = Json::object({{"host", rows.text(row, 0)},
                              {"origin", rows.text(row, 1)},
                              {"records", rows.integer(row, 2)},
                              {"behind", rows.integer(row, 3)},
                              {"lag_seconds", std::clamp<int64_t>(rows.integer(row, 4), 0, INT32_MAX)}});
  int column = 5;
  for (const std::string_view name : {"last_time", "seen"}) {
    const Millis time = std::clamp<Millis>(rows.integer(row, column), 0, kLastSqlTime);
    if (!rows.is_null(row, column++)) status.set(name, format_time(time));
  }
  for (const std::string_view name : {"last_kind", "policy", "region", "alarm"}) {
    if (!rows.is_null(row, column)) status.set(name, rows.text(row, column));
    ++column;
  }
  return status;
}

Strings status_cells(const Json& host) {
  const int64_t behind = host["behind"].integer();
  return {host["host"].string(),
          host["origin"].string(),
          host["records"].dump(),
          host["last_time"].string() + " " + host["last_kind"].string(),
          format_duration(host["lag_seconds"].integer() * kSecond) +
              (behind > 0 ? fmt::format(", {} records", behind) : ""),
          host["policy"].string().substr(0, kShownHashDigits),
          host["alarm"].string()};
}

}  // namespace

Result<int> query(const Invocation& given) {
  TRY_SET(const audit::Query wanted, wanted_records(given));
  TRY_SET(const int64_t limit, given.number("--limit", INT64_MAX, INT64_MAX));
  TRY_SET(std::optional<Postgres> database, open_to_read(given));
  int64_t matched = 0;
  int64_t misplaced = 0;
  const auto print = [&](const Table& row) {
    Json envelope = Json::parse(row.text(0, 2)).value_or(Json());
    if (!envelope.is_object() || !audit::matches_envelope(wanted, envelope)) return ++misplaced, true;
    given.json ? print_json(envelope.set("host", row.text(0, 0)).set("origin", row.text(0, 1)))
               : print_line(fmt::format("{:<16} {}", row.text(0, 0), record_line(envelope)));
    return ++matched, std::ferror(stdout) == 0;
  };
  const Selection selection = selection_for(given, wanted);
  if (database) TRY(database->each(fmt::format("{} LIMIT {}", selection.sql, limit), selection.values, print));
  std::fflush(stdout);
  if (matched == 0 && !given.json) complain("no record matches");
  if (misplaced == 0) return kDone;
  complain(fmt::format("left out {} rows whose columns disagree with their records; run `interlock fleet verify`",
                       misplaced));
  return kNotRight;
}

Result<int> status(const Invocation& given) {
  TRY_SET(std::optional<Postgres> database, open_to_read(given));
  std::vector<Strings> table = {{"host", "origin", "records", "last record", "lag", "policy", "alarm"}};
  const auto take = [&](const Table& row) {
    given.json ? print_json(status_at(row, 0)) : table.push_back(status_cells(status_at(row, 0)));
    return true;
  };
  if (database) {
    TRY(database->each(R"sql(
      SELECT host, origin, records, behind, extract(epoch FROM lag), extract(epoch FROM last_time) * 1000,
             extract(epoch FROM seen) * 1000, last_kind, policy, region, alarm
      FROM interlock.host_status WHERE $1 IN ('', host, origin) ORDER BY host, origin)sql",
                       {given.text("--host")}, take));
  }
  if (given.json) return kDone;
  table.size() > 1
      ? print_table(table)
      : print_line(given.has("--host") ? "No such host has shipped its log there."
                                       : "No host has shipped its log there; `interlock fleet ship` does.");
  return kDone;
}

}  // namespace interlock::fleet
