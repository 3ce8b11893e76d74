// A period in figures and charts. Each figure leads to the records behind it.

import { el } from "../lib/dom.js";
import { addressOf, choicesOf, go, PERIOD } from "../lib/filters.js";
import { counted, figure } from "../lib/text.js";
import { DAY, duration, inUtc, MINUTE } from "../lib/time.js";
import { barChart, columnChart } from "../parts/charts.js";
import { field, formOf, hint, setChoices } from "../parts/form.js";
import { coverageText, finding, periodText, reviewSheet, workplace } from "../parts/review.js";
import { emptyState } from "../parts/states.js";

const USUAL = { from: "30d" };
const EVERYTHING = { to: "now" };
const PRESETS = { "24 hours": { from: "24h" }, "7 days": { from: "7d" }, "30 days": USUAL, All: EVERYTHING };
const VERDICTS = [
  { title: "Allowed", tone: "calm" },
  { title: "Held", tone: "striped" },
  { title: "Denied", tone: "strong" },
];
const VOTES = [
  { title: "Approved", tone: "calm" },
  { title: "Refused", tone: "strong" },
];

/** @typedef {(filters: Choices) => string} Search the address of those records, in the same period */

/** @param {Verdicts} counts */
const valuesOf = ({ allow, ask, deny }) => [allow, ask, deny];

/**
 * @param {Statistics} figures
 * @param {Search} search
 */
function tiles({ calls }, search) {
  /**
   * @param {string} title
   * @param {number} count
   * @param {Choices} filters
   */
  const tile = (title, count, filters) =>
    el(
      "a",
      { class: "card tile", href: search({ kind: "decision", ...filters }) },
      el("span", {}, title),
      el("strong", {}, figure(count)),
      el("small", {}, filters.verdict ? `${((100 * count) / (calls.total + calls.unjudged)).toFixed(1)}% of calls` : "in the period"),
    );
  return el(
    "div",
    "tiles",
    tile("Calls", calls.total + calls.unjudged, {}),
    tile("Allowed", calls.allow, { verdict: "allow" }),
    tile("Held for a person", calls.ask, { verdict: "ask" }),
    tile("Denied", calls.deny, { verdict: "deny" }),
  );
}

/** @param {Statistics["activity"]} activity */
function activityChart({ start, step_ms: step, steps }) {
  const timeStyle = step >= DAY ? undefined : step >= MINUTE ? "short" : "medium";
  const bars = steps.map((counts, at) => ({
    label: inUtc(Date.parse(start) + at * step, { dateStyle: "medium", timeStyle }),
    values: valuesOf(counts),
  }));
  const lead = `Calls in each ${duration(step)}, in UTC.`;
  return columnChart({ title: "Activity", lead, by: "Time", series: VERDICTS, bars, none: "" });
}

/**
 * @param {Statistics} figures
 * @param {Search} search
 */
function charts({ calls, scores, rules, tools, agents, approvers }, search) {
  /**
   * @param {string} by
   * @param {Ranked[]} rows
   * @param {number} [first] the first verdict that the rows count
   */
  const ranking = (by, rows, first = 0) => ({
    title: `Top ${by.toLowerCase()}s`,
    by,
    series: VERDICTS.slice(first),
    none: "None to show.",
    bars: rows.map(({ name = "", other, ...counts }) => ({
      label: other ? "All others" : name,
      values: valuesOf(counts).slice(first),
      address: other ? undefined : search({ kind: "decision", [by === "Rule" ? "deciding_rule" : by.toLowerCase()]: name }),
    })),
  });
  const risks = scores.map((counts, at) => {
    const [least, most] = [10 * at, at === scores.length - 1 ? 100 : 10 * at + 9];
    return { label: `${least}–${most}`, values: valuesOf(counts), address: search({ score: `${least}-${most}` }) };
  });
  const voters = approvers.map(({ name, approved, refused, time_to_decide: { median_ms: median } }) => ({
    label: name,
    values: [approved, refused],
    address: search({ kind: "approval", approver: name }),
    note: `median ${duration(median ?? 0)} to decide`,
  }));
  const ruleless = calls.by_no_rule > 0 ? ` A setting, a stop or a person decided ${figure(calls.by_no_rule)} more.` : "";
  const unrecorded =
    calls.rule_unrecorded > 0 ? ` An earlier release did not record the rule for ${figure(calls.rule_unrecorded)}.` : "";
  const lead = "Calls by their score, from 0 to 100.";
  return el(
    "div",
    "pairs",
    columnChart({ title: "Risk", lead, by: "Score", series: VERDICTS, bars: risks, none: "" }),
    barChart({ title: "Approvers", by: "Approver", series: VOTES, bars: voters, none: "Nobody voted." }),
    barChart({ ...ranking("Rule", rules, 1), lead: `By the calls that they held or denied.${ruleless}${unrecorded}` }),
    barChart(ranking("Tool", tools)),
    barChart(ranking("Agent", agents)),
  );
}

/**
 * @param {Statistics} figures
 * @param {Search} search
 */
function cautions({ calls, gaps, lists }, search) {
  /** @param {string} verdict */
  const link = (verdict) => el("a", { href: search({ verdict }) }, "List them");
  const verification = el("a", { href: addressOf("verification", {}) }, "See which are still open");
  return [
    lists.alarms.count > 0 && finding("bad", `The period has ${counted(lists.alarms.count, "alarm")}.`, verification),
    calls.unjudged > 0 &&
      finding("bad", `${counted(calls.unjudged, "call")} ran without being judged,`, "which the charts leave out. ", link("unjudged")),
    calls.watched > 0 &&
      finding("warn", `Watch mode let ${counted(calls.watched, "call")} through`, "that the policy would have stopped. ", link("watched")),
    gaps.count > 0 &&
      finding("plain", `The daemon was away for ${duration(gaps.total_ms)} in all.`, "The report lists each gap."),
  ];
}

/** @param {Statistics} figures */
function overview(figures) {
  // The times that were used, since "30d" will have moved on by the next click.
  const period = { ...(figures.from && { from: figures.from }), ...(figures.to && { to: figures.to }) };
  /** @type {Search} */
  const search = (filters) => addressOf("search", { ...period, ...filters });
  return [
    cautions(figures, search),
    figures.calls.total + figures.calls.unjudged === 0
      ? emptyState("chart", "No calls in this period", "Once an agent makes one, it is counted here.")
      : [tiles(figures, search), activityChart(figures.activity), charts(figures, search)],
    hint(
      periodText(figures),
      " ",
      figures.damage ? "These figures prove nothing, since the log is damaged." : coverageText(figures.coverage),
      " They cannot see what an agent did without asking Interlock.",
    ),
  ];
}

/** @type {View} */
export function overviewView({ root, params, signal }) {
  const work = workplace(signal, "There are no figures.");
  const presets = Object.entries(PRESETS).map(([title, period]) =>
    el("a", { href: addressOf("overview", period) }, title),
  );
  const form = formOf(
    (period) => go("overview", Object.keys(period).length > 0 ? period : EVERYTHING, open),
    el(
      "div",
      "actions period",
      el("div", "segments", presets),
      PERIOD.map((name) => field(name)),
      el("button", "button", "Show"),
    ),
  );
  root.append(reviewSheet("Overview", "What agents did, and what was decided.", form, work.element));

  /** @param {string[]} path */
  function open(path) {
    work.start("Reading the period", async (run) => {
      const period = path.length > 0 ? choicesOf(path, PERIOD) : USUAL;
      setChoices(form, period);
      for (const link of presets) link.ariaCurrent = link.hash === addressOf("overview", period) ? "true" : null;
      return overview(await run("statistics", period));
    });
  }

  open(params);
  return open;
}
