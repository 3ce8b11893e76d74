// The report's first page, and the frame around its sections.

#include "review/report/report.h"
#include "review/report/report_style.h"

namespace interlock::review {
namespace {

Html period_words(const Json& figures) {
  return Html::of("{} to {}", figures["from"].is_null() ? Html("The start of the log") : html_time(figures["from"]),
                  figures["to"].is_null() ? Html("the making of this report") : html_time(figures["to"]));
}

Html page_heading(const ReportFacts& facts) {
  Html scope;
  if (!facts.statistics.is_null()) {
    const int64_t first = facts.statistics["coverage"]["first"].integer();
    const int64_t count = facts.statistics["coverage"]["scanned"].integer();
    scope = Html::of("<dt>Period</dt><dd>{}</dd><dt>Records</dt><dd>{}</dd>", period_words(facts.statistics),
                     count == 0 ? Html("None")
                                : Html::of("{}, numbered {} to {}, from {} to {}", count, std::to_string(first),
                                           std::to_string(first + count - 1), html_time(facts.statistics["first_time"]),
                                           html_time(facts.statistics["last_time"])));
  }
  return Html::of(R"(<header><p class="brand">Interlock</p><h1>Audit report on AI agents’ tool calls</h1><dl>{})"
                  "<dt>Log</dt><dd><code>{}</code></dd><dt>Made</dt><dd>{}. All times are in UTC.</dd></dl></header>\n",
                  scope, facts.origin, html_time(format_time(facts.made)));
}

Html status_banner(const ReportFacts& facts) {
  const Json& verified = facts.verification;
  constexpr const char* kFailed = R"(<p class="status failed"><strong>{}</strong>{}</p>)";
  if (!verified["ok"].boolean()) {
    return Html::of(kFailed, "The log FAILED verification",
                    Html::of("The finding: {}. {}", verified["message"],
                             facts.statistics.is_null() ? "No figures can be given from it."
                                                        : "Do not rely on the figures until that is explained."));
  }
  const Html sound = Html::of(
      "All {} records were hashed again for this report, and match the log’s signed checkpoints.", verified["records"]);
  if (facts.recomputation["ok"] == Json(false)) {
    return Html::of(kFailed, "The log is intact, but its decisions have exceptions",
                    Html::of(R"({} Making the decisions again found {}; see <a href="#integrity">Integrity</a>.)",
                             sound, facts.recomputation["exceptions"]));
  }
  return Html::of(
      R"(<p class="status"><strong>The log passed verification</strong>{} That used this machine’s own key; )"
      R"(<a href="#integrity">Integrity</a> says how to check it independently.</p>)",
      sound);
}

Html key_figures(const Json& figures) {
  const Json& calls = figures["calls"];
  const int64_t total = calls["total"].integer();
  constexpr const char* kTile = "<div><b>{}</b>{}</div>";
  Html tiles = Html::of(kTile, total, "calls judged");
  tiles += Html::of(kTile, calls["ask"], Html::of("held for a person ({})", html_share(calls["ask"].integer(), total)));
  tiles += Html::of(kTile, calls["deny"], Html::of("denied ({})", html_share(calls["deny"].integer(), total)));
  const Json& times = figures["time_to_decide"];
  tiles += Html::of(kTile, times["count"].integer() == 0 ? Html("–") : html_duration(times["median_ms"].integer()),
                    "median time to decide");
  return Html::of(R"(<div class="tiles">{}</div>)", tiles);
}

Html attention_list(const ReportFacts& facts) {
  const Json& figures = facts.statistics;
  Html items;
  const auto point = [&](int64_t count, const char* section, const Html& what) {
    if (count > 0) items += Html::of(R"(<li><a href="#{}">{}</a>: <b>{}</b></li>)", section, what, count);
  };
  const auto listed = [&](std::string_view list) { return figures["lists"][list]["count"].integer(); };
  int64_t exposed = 0;
  for (const Json& approver : figures["approvers"].items()) exposed += approver["key_exposed"].integer();
  point(listed("alarms"), "integrity", "Alarms that a witness disagreed with the log");
  point(figures["gaps"]["count"].integer(), "gaps",
        Html::of("Times that the daemon was not running ({} in all)",
                 html_duration(figures["gaps"]["total_ms"].integer())));
  point(figures["calls"]["unjudged"].integer(), "gaps", "Calls that ran without being judged");
  point(figures["calls"]["watched"].integer(), "gaps",
        "Calls that watch mode let through, which would have been held or denied");
  point(figures["calls"]["unconfined"].integer(), "gaps",
        "Calls that were allowed, but not run in Interlock’s sandbox");
  point(listed("unknown_outcomes"), "gaps", "Commands whose outcome is unknown");
  point(listed("clock_steps"), "gaps", "Times that the clock went back");
  point(listed("planted"), "gaps", "Commands that wrote files which would run later");
  point(exposed, "approvers", "Votes signed with a key that the agent’s own user could also use");
  point(listed("grants"), "approvers", "Grants, which approve later calls in advance");
  point(listed("clears"), "changes", "Times that an operator cleared risk labels");
  point(listed("stops"), "stops", "Times that agents were stopped");
  point(figures["kinds"]["erase"].integer(), "retention", "Erasures");
  if (facts.verification["ok"].boolean() && facts.verification["witnesses"].items().empty())
    items += Html::of(R"(<li><a href="#integrity">No outside witness has cosigned this log</a></li>)");
  if (listed("signoffs") == 0)
    items += Html::of(R"(<li><a href="#review">No review was signed off during the period</a></li>)");
  return Html::of("<h3>Points for attention</h3>{}\n", items.empty()
                                                           ? Html::of(R"(<p class="none">None.</p>)")
                                                           : Html::of(R"(<ul class="attention">{}</ul>)", items));
}

Html controls_line(const ReportSection& section) {
  Strings parts;
  for (const auto& [framework, controls] : {std::pair<std::string, std::string>{"SOC 2 ", section.soc2},
                                            {"NIST 800-53 ", section.nist},
                                            {"EU AI Act ", section.ai_act}}) {
    if (!controls.empty()) parts.push_back(framework + controls);
  }
  return parts.empty() ? Html() : Html::of(R"(<p class="controls">Evidence for {}</p>)", join(parts, " · "));
}

ReportSection controls_section(const std::vector<ReportSection>& sections) {
  std::vector<HtmlRow> rows;
  rows.reserve(sections.size());
  for (const ReportSection& section : sections) {
    rows.push_back({Html::of(R"(<a href="#{}">{}. {}</a>)", section.id, std::ssize(rows) + 1, section.title),
                    section.soc2, section.nist, section.ai_act});
  }
  return {
      .id = "controls",
      .title = "Controls, and the limits of this report",
      .body = Html::of(
          R"(<p class="lead">Each section is evidence that an auditor may weigh for these controls. <b>This report )"
          "does not show that anyone complies with them.</b> Articles 12 and 14 apply to high-risk systems only.</p>{}"
          "<ul><li>A tool that was called without asking Interlock leaves no record, unless its host reported the "
          "result.</li>"
          "<li>What a script did is known only if Interlock ran it in the sandbox.</li>"
          "<li>Times come from the host’s clock. Only a witness’s times are independent of it.</li>"
          "<li>A log that stays on one machine does not meet AU-9(2), which asks for a separate system.</li>"
          "<li>This page is not signed. A bundle is what proves its figures to someone else.</li>"
          "<li>It holds no arguments, paths, destinations or output. <code>interlock audit export --format csv</code> "
          "gives the calls with their arguments.</li></ul>",
          html_table({"Section", "SOC 2", "NIST 800-53", "EU AI Act"}, rows))};
}

Html page_body(const ReportFacts& facts) {
  std::vector<ReportSection> sections = report_sections(facts);
  sections.push_back(controls_section(sections));
  Html contents;
  Html all;
  int64_t number = 0;
  for (const ReportSection& section : sections) {
    contents += Html::of(R"(<li><a href="#{}">{}</a></li>)", section.id, section.title);
    all += Html::of("<section id=\"{}\"><h2>{}. {}</h2>{}\n{}</section>\n", section.id, ++number, section.title,
                    controls_line(section), section.body);
  }
  return Html::of("{}{}<nav><h3>Contents</h3><ol>{}</ol></nav>\n{}", key_figures(facts.statistics),
                  attention_list(facts), contents, all);
}

}  // namespace

Html report_page(const ReportFacts& facts) {
  return Html::of(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)"
      R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
      "\n<title>Interlock audit report: "
      "{}</title><style>{}</style></head>\n<body><main>{}{}\n{}</main></body></html>\n",
      facts.origin, Html::of(kReportStyle), page_heading(facts), status_banner(facts),
      facts.statistics.is_null() ? Html() : page_body(facts));
}

}  // namespace interlock::review
