// What each section of the report says.

#include "review/report/report.h"
#include "review/report/report_charts.h"
#include "review/report/report_lists.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

constexpr int kChartWidth = 720;

Html lead(const Html& text) { return Html::of("<p class=\"lead\">{}</p>\n", text); }
Html footnote(const Html& text) { return Html::of("<p class=\"note\">{}</p>\n", text); }
Html headed(const char* heading, const Html& body) { return Html::of("<h3>{}</h3>{}\n", heading, body); }
Html nothing(const char* words) { return Html::of(R"(<p class="none">{}</p>)", words); }

Html all_of(std::initializer_list<Html> pieces) {
  Html html;
  for (const Html& piece : pieces) html += piece;
  return html;
}

std::string step_label(Millis time, Millis step, Millis span) {
  std::string text = format_time(time);
  text[10] = ' ';
  if (step >= kDay) return text.substr(0, 10);
  return span >= kDay ? text.substr(5, 11) : text.substr(11, step < kMinute ? 8 : 5);
}

std::string step_name(Millis step) {
  constexpr std::pair<Millis, const char*> kUnits[] = {
      {kDay, "day"}, {kHour, "hour"}, {kMinute, "minute"}, {kSecond, "second"}};
  const auto& [unit, name] = *std::ranges::find_if(kUnits, [&](const auto& one) { return step >= one.first; });
  return step == unit ? name : fmt::format("{} {}s", step / unit, name);
}

Html ranking_table(std::string_view what, const Json& ranking) {
  const auto calls = [](const Json& row) {
    return row["allow"].integer() + row["ask"].integer() + row["deny"].integer();
  };
  int64_t most = 1;
  for (const Json& row : ranking.items()) most = std::max(most, calls(row));
  std::vector<HtmlRow> rows;
  for (const Json& row : ranking.items()) {
    rows.push_back({row["other"].boolean() ? Html::of("<i>all others</i>") : foreign_name(row["name"]),
                    verdict_bar(row, most), what == "Rule" ? Json() : row["allow"], row["ask"], row["deny"]});
  }
  return rows.empty() ? nothing("None.") : html_table({what, "", "#Allowed", "#Held", "#Denied"}, rows);
}

class SectionWriter {
 public:
  explicit SectionWriter(const ReportFacts& facts)
      : facts_(facts), figures_(facts.statistics), calls_(figures_["calls"]) {}

  Html activity() const {
    if (calls_["total"].integer() == 0) return nothing("No call was judged in the period.");
    const Json& activity = figures_["activity"];
    const Millis step = activity["step_ms"].integer();
    std::vector<ChartColumn> steps;
    for (const Json& counts : activity["steps"].items()) {
      const Millis time = stamp_of(activity, "start") + (std::ssize(steps) * step);
      steps.push_back(verdict_column(step_label(time, step, std::ssize(activity["steps"].items()) * step), counts));
    }
    std::vector<ChartColumn> scores;
    for (const Json& counts : figures_["scores"].items()) {
      const size_t low = 10 * scores.size();
      scores.push_back(verdict_column(fmt::format("{}–{}", low, low == 90 ? 100 : low + 9), counts));
    }
    return all_of(
        {lead(Html::of(
             "Interlock judged {} calls and connections before they were made. It allowed {}, held {} for a "
             "person and denied {}. Of those allowed, {} had a person’s approval and {} a standing grant. "
             "Sandboxed commands sent {} bytes out and received {}.{}",
             calls_["total"], calls_["allow"], calls_["ask"], calls_["deny"], calls_["approved"], calls_["granted"],
             figures_["traffic"]["bytes_sent"], figures_["traffic"]["bytes_received"],
             calls_["unjudged"].integer() == 0
                 ? Html()
                 : Html::of(" Another {} ran without being judged, and are not in these charts.", calls_["unjudged"]))),
         verdict_legend(), column_chart(Html::of("Calls per {}", step_name(step)), steps, kChartWidth),
         column_chart("Calls by risk score", scores, kChartWidth),
         footnote("The score, from 0 to 100, is high when private data, untrusted input and a way out meet, or when a "
                  "harmful act follows untrusted input. A rule may also hold or deny a call whatever its score."),
         headed("By agent", ranking_table("Agent", figures_["agents"])),
         headed("By tool", ranking_table("Tool", figures_["tools"]))});
  }

  Html held() const {
    const Json& requests = figures_["requests"];
    return all_of(
        {lead("A held call is not allowed until a person approves it. An agent that asks again while it waits "
              "is held again, under the same request."),
         html_table({"#Requests", "#Approved", "#Refused", "#Expired", "#Made void", "#Unanswered at the end"},
                    {{requests["opened"], requests["approved"], requests["denied"], requests["expired"],
                      requests["void"], requests["unanswered"]}}),
         headed("Rules that held or denied calls", ranking_table("Rule", figures_["rules"])),
         calls_["by_no_rule"].integer() == 0
             ? Html()
             : footnote(Html::of("Held or denied by a setting of the policy, a stop or a person, and by no rule: {}.",
                                 calls_["by_no_rule"])),
         calls_["rule_unrecorded"].integer() == 0
             ? Html()
             : footnote(Html::of("Held or denied under an earlier release, which did not record the deciding rule: {}.",
                                 calls_["rule_unrecorded"])),
         list("Requests put to a person", "held"), list("Denied calls", "denied")});
  }

  Html approvers() const {
    if (figures_["approvers"].items().empty()) return nothing("Nobody voted in the period.");
    std::vector<HtmlRow> rows;
    for (const Json& one : figures_["approvers"].items()) {
      const Json& times = one["time_to_decide"];
      rows.push_back({one["name"], times["count"], one["approved"], one["refused"],
                      html_share(one["refused"].integer(), times["count"].integer()),
                      html_duration(times["median_ms"].integer()), html_duration(times["max_ms"].integer()),
                      one["grants"], one["key_exposed"].integer() == 0 ? "0" : flagged(one["key_exposed"])});
    }
    std::vector<ChartColumn> bands;
    std::string below;
    for (const Json& band : figures_["time_to_decide"]["bands"].items()) {
      const std::string bound = format_duration(band["under_ms"].integer());
      bands.push_back({below.empty()                ? "under " + bound
                       : band["under_ms"].is_null() ? below + " or more"
                                                    : fmt::format("{} to {}", below, bound),
                       {{"votes", band["count"].integer()}}});
      below = bound;
    }
    return all_of(
        {lead("Many votes, few refusals and very short times together suggest approval by habit."),
         html_table({"Approver", "#Votes", "#Approved", "#Refused", "#Refusal rate", "#Median time", "#Longest",
                     "#Grants", "#Key exposed"},
                    rows),
         footnote("“Key exposed” counts votes signed with a key that has no passphrase and that the agent’s own "
                  "user could read. The signature alone does not show that a person cast those."),
         column_chart("Votes by time from request to decision", bands, kChartWidth), list("Grants", "grants")});
  }

  Html changes() const {
    const Json& policy = facts_.opening_policy;
    std::vector<HtmlRow> people;
    for (const Approver& person : facts_.roster.people()) {
      if (person.is_revoked()) continue;
      const auto is_open = [](const ApproverKey& key) { return !key.revoked && !key.passphrase; };
      people.push_back({person.name, join(person.roles, ", "), join(person.groups, ", "),
                        std::ranges::count(person.keys, false, &ApproverKey::revoked),
                        std::ranges::count_if(person.keys, is_open)});
    }
    return all_of({policy.is_null()
                       ? Html()
                       : lead(Html::of("The period began under the policy {}, in {} mode, from record {} of {}.",
                                       short_hash(policy["policy"]), policy["mode"], policy["index"].dump(),
                                       html_time(policy["time"]))),
                   list("Policies", "policies"), list("Changes to people and their keys", "roster"),
                   headed("People at the end of the period",
                          html_table({"Person", "Roles", "Groups", "#Keys", "#Without a passphrase"}, people)),
                   list("Risk labels cleared by an operator", "clears")});
  }

  Html gaps() const {
    const Json& gaps = figures_["gaps"];
    std::vector<HtmlRow> rows;
    for (const Json& gap : gaps["rows"].items()) {
      const std::string& cause = gap["cause"].string();
      rows.push_back(
          {html_time(gap["from"]), html_time(gap["to"]), html_duration(gap["ms"].integer()),
           cause == "stopped" ? "shut down" : flagged(cause == "crash" ? "crashed or was killed" : "no heartbeat")});
    }
    Html down = rows.empty() ? nothing("Never.") : html_table({"From", "To", "#For", "Cause"}, rows);
    if (gaps["count"].integer() > std::ssize(rows)) {
      down +=
          footnote(Html::of("These are the first {} of {}. For all: <code>interlock audit query --kind start{}</code>",
                            std::ssize(rows), gaps["count"], facts_.period));
    }
    const auto share = [&](const char* what, std::string_view key) -> HtmlRow {
      return {what, calls_[key],
              html_share(calls_[key].integer(), calls_["total"].integer() + calls_["unjudged"].integer())};
    };
    return all_of(
        {html_table(
             {"Weaker enforcement", "#Calls", "#Share"},
             {share("Ran without being judged: Interlock heard only of the result", "unjudged"),
              share("Let through by watch mode, but would have been held or denied", "watched"),
              share("Allowed, and carried out by the agent outside the sandbox", "unconfined"),
              share("Sandboxed, but with a resource limit that the host could not enforce", "limits_unenforced")}),
         list("Calls that ran without being judged", "unjudged"),
         list("Calls that only watch mode let through", "watched"), headed("When the daemon was not running", down),
         footnote("No call is judged or recorded then. After a crash the time runs from the daemon’s last "
                  "record, so it may be too long by up to one heartbeat."),
         list("Commands whose outcome is unknown", "unknown_outcomes"),
         list("Commands that wrote files which would run later", "planted"),
         list("When the clock went back", "clock_steps")});
  }

  Html stops() const {
    return all_of(
        {lead("A stop ends an agent’s sandboxed commands and denies its calls until someone resumes it. Times "
              "run from the stop to the record of the last command’s end."),
         report_list("stops", figures_["lists"]["stops"], facts_.period)});
  }

  Html review() const {
    return all_of({lead("Reading arguments or output is recorded, and so is making a bundle. Reading only the records’ "
                        "outlines, as this report does, is not."),
                   list("Who read the log", "readers"), list("Reviews signed off", "signoffs")});
  }

  Html retention() const {
    return all_of({lead("Erasure destroys a session’s arguments and output, and leaves its records and their proofs. A "
                        "legal hold blocks it."),
                   list("Erasures", "erasures"), list("Holds placed and released", "holds"),
                   headed("Holds in force at the end of the period", report_list("holds", facts_.standing_holds, ""))});
  }

  Html integrity() const {
    std::vector<HtmlRow> witnesses;
    for (const Json& one : facts_.verification["witnesses"].items()) {
      const int64_t tail = facts_.verification["records"].integer() - one["size"].integer();
      witnesses.push_back({Html::of("<code>{}</code>", one["key"]), html_time(one["time"]), one["size"], tail});
    }
    Html checkpoint;
    for (const std::string_view line : split(trim(figures_["coverage"]["checkpoint"].string()), '\n'))
      checkpoint += Html::of("{}\n", line);
    return all_of(
        {checks(), exceptions(),
         headed("Witnesses", facts_.verification["witnesses"].is_null() ? nothing("Not checked, since the log failed.")
                             : witnesses.empty()
                                 ? nothing("None. Whoever holds the signing key could have rewritten the log, unless a "
                                           "checkpoint was kept elsewhere.")
                                 : html_table({"Witness", "Last cosigned", "#Records covered", "#Not yet"}, witnesses)),
         list("Alarms", "alarms"), list("Changes of the signing key", "rotations"),
         headed(
             "The checkpoint behind these figures",
             !facts_.damage.empty()
                 ? nothing("None: the log failed, so records may be missing from these figures, or be false.")
                 : Html::of(
                       R"(<p class="lead">Every record of the period was read in order, without an index, and proved )"
                       "against this checkpoint, so none was left out. Keep it: a later log must extend "
                       "it.</p><pre>{}</pre>",
                       checkpoint)),
         headed(
             "To check this independently",
             Html::of(
                 R"(<p class="lead">Ask for a bundle, and verify it on your own machine. Use a key that reached you )"
                 "by another way than this report, which was checked with <code>{}</code>.</p><pre>interlock audit "
                 "bundle{} --output period.bundle\ninterlock audit verify --bundle period.bundle --key KEY{}</pre>",
                 facts_.verification["key"], facts_.period, facts_.period))});
  }

 private:
  Html list(const char* heading, std::string_view name) const {
    return headed(heading, report_list(name, figures_["lists"][name], facts_.period));
  }

  Html checks() const {
    const Json& verified = facts_.verification;
    const Json& again = facts_.recomputation;
    std::vector<HtmlRow> rows = {{"The whole log", flagged(Html::of("FAILED: {}", verified["message"]))}};
    if (verified["ok"].boolean()) {
      rows = {{"Records, in the whole log", Html::of("{} are in one unbroken chain, as signed", verified["records"])},
              {"Arguments and output",
               Html::of("{} payloads {}; {} more were erased, each with a record", verified["payloads"],
                        verified["payloads_opened"].boolean() ? "are unaltered"
                                                              : "are present, but their keys were not at hand",
                        verified["erased"])},
              {"Votes", Html::of("{} have their approver’s signature", verified["votes"])}};
    }
    rows.push_back({"The period’s decisions",
                    again.is_null()
                        ? Html::of("Not made again; <code>--recompute</code> adds that")
                        : Html::of("{} were made again and {} runs matched to them. Exceptions: {}. Not checked "
                                   "because erased: {}",
                                   again["decisions"], again["runs"], again["exceptions"], again["erased"])});
    return html_table({"Checked for this report", "Result"}, rows);
  }

  Html exceptions() const {
    std::vector<HtmlRow> rows;
    for (const Json& row : facts_.recomputation["exceptions_found"]["rows"].items())
      rows.push_back({row["record"].dump(), flagged(row["problem"]), row["message"]});
    if (rows.empty()) return {};
    return all_of({headed("Exceptions", html_table({"#Record", "Problem", "Details"}, rows)),
                   footnote(Html::of("For all: <code>interlock audit recompute{}</code>", facts_.period))});
  }

  const ReportFacts& facts_;
  const Json& figures_;
  const Json& calls_;
};

}  // namespace

std::vector<ReportSection> report_sections(const ReportFacts& facts) {
  const SectionWriter write(facts);
  return {
      {"activity", "Activity and risk", "CC7.2", "AU-2, AU-3, AU-12", "Art. 12", write.activity()},
      {"held", "Held and denied calls", "CC6.1, CC7.3", "AU-3, AU-6", "Art. 12, 14", write.held()},
      {"approvers", "Approvers", "CC6.3", "AU-10", "Art. 14", write.approvers()},
      {"changes", "Changes to policy and people", "CC6.2, CC6.3, CC8.1", "AU-2, AU-9(4)", "Art. 12", write.changes()},
      {"gaps", "Gaps in enforcement", "CC7.2", "AU-5, AU-8, AU-12", "Art. 12", write.gaps()},
      {"stops", "Stops", "CC7.4", "AU-2", "Art. 14", write.stops()},
      {"review", "Reading and review of the log", "CC6.1, CC7.3", "AU-6, AU-7, AU-9", "Art. 14", write.review()},
      {"retention", "Erasures and holds", "C1.1, C1.2", "AU-11", "Art. 12", write.retention()},
      {"integrity", "Integrity", "CC7.2", "AU-9, AU-9(3), AU-10", "Art. 12", write.integrity()}};
}

}  // namespace interlock::review
