// Finding records. A quick search uses the index and proves nothing; an evidence search reads and checks its period.

import { el, fill } from "../lib/dom.js";
import { addressOf, choicesOf, FILTERS, filtersIn, go, isPrivate } from "../lib/filters.js";
import { counted, figure, shown } from "../lib/text.js";
import { field, filterFields, formOf, hint, setChoices, tick } from "../parts/form.js";
import { resultRow } from "../parts/results.js";
import { blindSpots, coverageText, explained, finding, periodText, reviewSheet, workplace } from "../parts/review.js";
import { emptyState } from "../parts/states.js";
import { table } from "../parts/table.js";

const PAGE = 50;
// An evidence search has no pages, and may match millions.
const MAX_DRAWN = 500;
const KNOWN = [...Object.keys(FILTERS), "count_by", "contents", "evidence"];
const COUNTS = ["day", "agent", "session", "tool", "verdict", "rule", "deciding_rule", "approver", "kind", "file", "destination"];
const COUNT_BY = {
  label: "Show",
  options: { "": "Each record", ...Object.fromEntries(COUNTS.map((name) => [name, `Counts by ${name.replace("_", " ")}`])) },
};

const nothingFound = () => emptyState("search", "No record matches", "Try a longer period, or fewer filters.");

/** @param {number} erased */
const erasedNote = (erased) =>
  erased > 0 &&
  finding("warn", `The contents of ${counted(erased, "record")} are erased or damaged,`, "so they could not be read.");

/**
 * @param {Choices} choices
 * @param {QuerySummary} summary
 */
const caption = (choices, summary) =>
  el(
    "div",
    "caption",
    el("p", "quiet", periodText(summary)),
    summary.matched > 0 && el("a", { href: addressOf("export", filtersIn(choices)) }, "Export these records"),
  );

/** @param {Choices} choices */
const queryOf = (choices) => ({
  ...filtersIn(choices),
  count_by: choices.count_by,
  answers: true,
  payloads: !choices.count_by && ("contents" in choices || isPrivate(choices)),
});

/**
 * @param {Record<string, any>[]} rows
 * @param {string} by
 */
function countTable(rows, by) {
  // The daemon adds whose a session is, since two agents may have one of the same name.
  const owners = ["session", "agent", "user"].filter((name) => name in (rows[0] ?? {}));
  /** @type {Record<string, (row: Record<string, any>) => Child>} */
  const columns = {};
  for (const name of new Set([...by.toLowerCase().replaceAll("-", "_").split(/\s*,\s*/), ...owners])) {
    columns[name.charAt(0).toUpperCase() + name.slice(1).replace("_", " ")] = (row) => shown(String(row[name]));
  }
  return table(rows, { ...columns, Records: (row) => figure(row.count) });
}

/** @param {QuerySummary} summary */
function assurance({ coverage, problem, matched, erased, unseen = [] }) {
  if (!coverage) return finding("bad", "The log failed its check, so this answer proves nothing.", explained(problem));
  const count = `${counted(matched, "record")} matched.`;
  // One blind spot is that of any answer.
  return unseen.length > 1 || erased > 0
    ? finding("warn", `${count} The log does not see everything, so there may have been more.`, coverageText(coverage))
    : finding("good", `Completeness was checked: ${count}`, coverageText(coverage));
}

/**
 * @param {RunTask} run
 * @param {Choices} choices
 */
async function evidence(run, choices) {
  const by = choices.count_by;
  /** @type {any[]} */
  const kept = [];
  let all = 0;
  const summary = await run("query", { ...queryOf(choices), evidence: true }, ({ rows = [] }) => {
    all += rows.length;
    kept.push(...rows.slice(0, MAX_DRAWN - kept.length).map((row) => (by ? row : resultRow(row))));
  });
  const list = by ? countTable(kept, by) : el("ol", "card results", kept);
  return [
    assurance(summary),
    blindSpots(summary.unseen),
    erasedNote(summary.erased),
    caption(choices, summary),
    summary.matched === 0 ? nothingFound() : all > 0 && list,
    all > kept.length && hint(`These are the first ${figure(kept.length)} of ${figure(all)}. An export has all.`),
    !!summary.uncounted && hint(`Not counted, for lack of that field: ${counted(summary.uncounted, "record")}.`),
  ];
}

/** @type {View} */
export function searchView({ root, params, signal }) {
  const work = workplace(signal, "The search did not finish.");
  const older = workplace(signal, "Older records could not be fetched.");
  const form = formOf(
    (choices) => go("search", choices, open),
    filterFields(),
    el(
      "div",
      "actions",
      field("count_by", COUNT_BY),
      tick("contents", "Show contents (this is recorded)"),
      el("button", { type: "button", class: "button", click: () => go("search", {}, open) }, "Clear"),
      el("button", "button primary", "Search"),
    ),
  );
  const lead = "Every call, vote and change is a record in the log.";
  root.append(reviewSheet("Search", lead, el("div", "card panel", form), work.element));

  /**
   * @param {RunTask} first
   * @param {Choices} choices
   */
  async function browse(first, choices) {
    const list = el("ol", "card results");
    const note = el("div", "work");
    const more = el("button", "link more", "Show older");
    let erased = 0;

    /**
     * @param {RunTask} run
     * @param {object} [place]
     */
    async function addPage(run, place) {
      /** @type {HTMLElement[]} */
      const found = [];
      const page = await run("query", { ...queryOf(choices), newest: true, limit: PAGE, ...place }, ({ rows = [] }) =>
        found.push(...rows.map(resultRow)),
      );
      list.append(...found);
      fill(note, erasedNote((erased += page.erased)));
      more.hidden = !page.next;
      more.onclick = () => older.start("Searching", (again) => addPage(again, page.next).then(() => null));
      return page;
    }

    const summary = await addPage(first);
    const click = () => go("search", { ...choices, evidence: "yes" }, open);
    return [
      finding(
        "plain",
        "Completeness was not checked.",
        "This quick search, newest first, could miss a record if somebody tampered with the index. ",
        el("button", { class: "link", click }, "Check it, for use as evidence"),
      ),
      blindSpots(summary.unseen),
      note,
      caption(choices, summary),
      summary.matched === 0 ? nothingFound() : [list, older.element, more],
    ];
  }

  /** @param {string[]} path */
  function open(path) {
    older.start("Searching", async () => null);
    work.start("Searching", async (run) => {
      const choices = choicesOf(path, KNOWN);
      setChoices(form, choices);
      return choices.evidence || choices.count_by ? evidence(run, choices) : browse(run, choices);
    });
  }

  open(params);
  return open;
}
