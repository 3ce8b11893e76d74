#include "review/report/report_lists.h"

#include "audit/witness/alarms.h"
#include "audit/witness/witnessing.h"
#include "model/people/roster.h"

namespace interlock::review {
namespace {

constexpr size_t kShownNameBytes = 60;
constexpr size_t kShownHashDigits = 12;

struct ListLayout {
  std::string_view name;
  const char* command;                     // gives every row
  std::vector<std::string_view> headings;  // after the record's number and time
  HtmlRow (*cells)(const Json& row);
};

Html whose(const Json& agent, const Json& session) {
  if (session.is_null()) return agent.is_null() ? Html("all agents") : foreign_name(agent);
  return agent.is_null() ? foreign_name(session) : Html::of("{} / {}", foreign_name(agent), foreign_name(session));
}
Html whose(const Json& row) { return whose(row["agent"], row["session"]); }

Html fate_of(const Json& row) {
  const std::string& state = row["state"].string();
  if (state == "approved") return Html::of("approved by {} at {}", row["voters"], html_time(row["answered"]));
  if (state == "denied")
    return Html::of("refused by {} at {}", row["voters"].items().empty() ? Json() : row["voters"].items().back(),
                    html_time(row["answered"]));
  const char* end = state == "void" ? "made void" : state == "expired" ? "expired" : "unanswered";
  if (!row["voters"].is_null())
    return Html::of("{}; approved only by {}", state == "pending" ? "still waiting" : end, row["voters"]);
  return end;
}

Html cause_of_denial(const Json& row) {
  if (row["stopped"].boolean()) return "the agent was stopped";
  if (row["queue_full"].boolean()) return "too many were waiting";
  if (!row["approval"].is_null()) return "a person had refused it";
  if (row["deciding_rules"].is_null())
    return row["rules"].items().empty() ? Html("not recorded")
                                        : Html::of("not recorded; these matched: {}", row["rules"]);
  return row["deciding_rules"].items().empty() ? Html("a setting of the policy") : Html(row["deciding_rules"]);
}

Html policy_change(const Json& row) {
  if (row["kind"] == Json("policy_refused")) return "a new policy was refused; this one stayed";
  return row["by"].is_null() ? Html("loaded at a start")
                             : Html::of("reloaded, replacing {}", short_hash(row["previous"]));
}

Html roster_change(const Json& row) {
  const std::string key = ApproverKey{row["key"].string()}.id();
  if (row["kind"] == Json("revoke"))
    return row["key"].is_null() ? "revoked" : Html::of("key <code>{}</code> revoked", key);
  if (!row["key"].is_null()) {
    return Html::of("{} key <code>{}</code> enrolled, {} a passphrase", row["key_kind"], key,
                    row["passphrase"].boolean() ? "with" : "without");
  }
  return Html::of(row["groups"].items().empty() ? "roles: {}{}" : "roles: {}; groups: {}", row["roles"], row["groups"]);
}

Html erasure_step(const Json& row) {
  if (row["kind"] == Json("erase_refused")) return flagged(Html::of("refused, because of the hold {}", row["hold"]));
  if (row["kind"] == Json("erased"))
    return Html::of("payloads destroyed under record {}: {}", row["erase"].dump(), row["payloads"]);
  return Html::of("{}: erasure {}", whose(row), row["cause"] == Json("retention") ? "by age" : "on request");
}

HtmlRow stop_cells(const Json& row) {
  const Html ended = Html::of("{}, within {}", row["ended"], html_duration(row["last_ended_ms"].integer()));
  return {whose(row),
          row["by"],
          row["ended"].integer() == 0 ? "none" : ended,
          row["refused"],
          row["allowed"].integer() == 0 ? "0" : flagged(row["allowed"]),
          row["resumed"].is_null() ? "not in the period"
                                   : Html::of("{} by {}", html_time(row["resumed"]), row["resumed_by"])};
}

HtmlRow reader_cells(const Json& row) {
  const Html what = !row["record"].is_null()       ? Html::of("record {}", row["record"].dump())
                    : !row["of_session"].is_null() ? whose(row["of_agent"], row["of_session"])
                    : !row["session"].is_null()    ? whose(row)
                                                   : Html();
  return {row["by"], Html::of("{}{}", row["purpose"], row["revealed"].boolean() ? flagged(", with secrets") : Html()),
          what};
}

const ListLayout& layout_of(std::string_view name) {
  using Row = const Json&;
  static const std::vector<ListLayout> layouts = {
      {"held",
       "query --verdict ask",
       {"Agent / session", "Tool", "#Score", "Result"},
       [](Row row) -> HtmlRow { return {whose(row), foreign_name(row["tool"]), row["risk"]["score"], fate_of(row)}; }},
      {"denied",
       "query --verdict deny",
       {"Agent / session", "Tool", "#Score", "Rules or cause"},
       [](Row row) -> HtmlRow {
         return {whose(row), foreign_name(row["tool"]), row["risk"]["score"], cause_of_denial(row)};
       }},
      {"watched",
       "query --verdict watched",
       {"Agent / session", "Tool", "Would have been", "By the rules"},
       [](Row row) -> HtmlRow {
         return {whose(row), foreign_name(row["tool"]), row["would"] == Json("deny") ? "denied" : "held",
                 row["deciding_rules"]};
       }},
      {"unjudged",
       "query --verdict unjudged",
       {"Agent / session", "Tool", "#Score", "Had it been judged in time"},
       [](Row row) -> HtmlRow {
         const std::string& verdict = row[row["would"].is_null() ? "verdict" : "would"].string();
         return {whose(row), foreign_name(row["tool"]), row["risk"]["score"],
                 verdict == "allow" ? "would have passed"
                                    : flagged(verdict == "ask" ? "would have been held" : "would have been denied")};
       }},
      {"grants",
       "query --kind grant",
       {"Approver", "Covers", "For", "Until"},
       [](Row row) -> HtmlRow {
         const Json& grant = row["grant"];
         return {row["approver"], Html::of("the same {}", grant["kind"]),
                 whose(row["agent"], grant["scope"] == Json("agent") ? Json() : row["session"]),
                 html_time(grant["until"])};
       }},
      {"policies",
       "query --kind policy",
       {"Policy", "Mode", "Change", "By"},
       [](Row row) -> HtmlRow {
         return {short_hash(row["policy"]), row["mode"] == Json("watch") ? flagged("watch") : row["mode"],
                 policy_change(row), row["by"]};
       }},
      {"roster",
       "query --kind enrol (or revoke)",
       {"Person", "Change", "By"},
       [](Row row) -> HtmlRow {
         return {row["approver"], roster_change(row), row["by"].is_null() ? Html("the daemon") : row["by"]};
       }},
      {"clears",
       "query --kind clear (or file_labels)",
       {"Labels of", "By"},
       [](Row row) -> HtmlRow { return {row["kind"] == Json("clear") ? whose(row) : "files", row["by"]}; }},
      {"unknown_outcomes",
       "query --kind outcome",
       {"Agent / session", "#Its decision’s record"},
       [](Row row) -> HtmlRow { return {whose(row), row["decision"].dump()}; }},
      {"clock_steps",
       "export --format jsonl",
       {"What the clock said"},
       [](Row row) -> HtmlRow { return {html_time(row["clock"])}; }},
      {"planted",
       "query --kind planted",
       {"Agent / session", "#Files", "#Disarmed"},
       [](Row row) -> HtmlRow { return {whose(row), row["files"], row["disarmed"]}; }},
      {"stops",
       "query --kind halt",
       {"Stopped", "By", "Commands ended", "#Calls refused", "#Calls allowed", "Resumed"},
       stop_cells},
      {"readers", "query --kind access", {"Who", "Purpose", "Of"}, reader_cells},
      {"signoffs",
       "query --kind signoff",
       {"Reviewer", "From", "To", "#Checkpoint", "#Findings"},
       [](Row row) -> HtmlRow {
         return {row["by"], html_time(row["from"]), html_time(row["to"]), row["size"], row["findings"]};
       }},
      {"erasures",
       "query --kind erase",
       {"Step", "By"},
       [](Row row) -> HtmlRow { return {erasure_step(row), row["by"]}; }},
      {"holds",
       "query --kind hold",
       {"Hold", "State", "Covers", "By"},
       [](Row row) -> HtmlRow {
         const Html covers = row["state"] == Json("placed") ? whose(row["of_agent"], row["of_session"]) : Html();
         return {row["hold"], row["state"] == Json("release_asked") ? Html("release asked for") : row["state"], covers,
                 row["by"]};
       }},
      {"rotations",
       "query --kind rotate",
       {"New key"},
       [](Row row) -> HtmlRow { return {Html::of("<code>{}</code>", row["verifier_key"])}; }},
      {"alarms", "query --kind alarm", {"Details"}, [](Row row) -> HtmlRow {
         return {flagged(Html::of("<bdi>{}</bdi>", audit::describe_alarm(record::from_json(row))))};
       }}};
  return *std::ranges::find(layouts, name, &ListLayout::name);
}

}  // namespace

Html foreign_name(const Json& name) { return Html::of("<bdi>{}</bdi>", shorten(name.string(), kShownNameBytes)); }
Html short_hash(const Json& hash) { return Html::of("<code>{}</code>", hash.string().substr(0, kShownHashDigits)); }
Html flagged(const Html& text) { return Html::of(R"(<span class="flag">{}</span>)", text); }

Html report_list(std::string_view name, const Json& list, std::string_view period) {
  if (list["count"].integer() == 0) return Html::of(R"(<p class="none">None.</p>)");
  const ListLayout& layout = layout_of(name);
  std::vector<std::string_view> headings = {"#Record", "Time"};
  headings.insert(headings.end(), layout.headings.begin(), layout.headings.end());
  std::vector<HtmlRow> rows;
  for (const Json& record : list["rows"].items()) {
    HtmlRow& row = rows.emplace_back(layout.cells(record));
    row.insert(row.begin(), {record["index"].dump(), html_time(record["time"])});
  }
  Html html = html_table(headings, rows);
  if (list["count"].integer() == std::ssize(rows)) return html;
  return html +=
         Html::of(R"(<p class="note">These are the first {} of {}. For all: <code>interlock audit {}{}</code></p>)",
                  std::ssize(rows), list["count"], layout.command, period);
}

}  // namespace interlock::review
