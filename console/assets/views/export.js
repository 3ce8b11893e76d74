// Downloads. A file is handed to the browser only once the daemon has said that it is whole.

import { el, fill } from "../lib/dom.js";
import { addressOf, besidesPeriod, choicesOf, FILTERS, periodIn } from "../lib/filters.js";
import { counted, figure } from "../lib/text.js";
import { MINUTE, now } from "../lib/time.js";
import { choicesIn, filterFields, formOf, hint, setChoices, tick } from "../parts/form.js";
import { icon } from "../parts/icons.js";
import { blindSpots, explained, finding, panel, reviewSheet, workplace } from "../parts/review.js";
import { notice } from "../parts/states.js";

/**
 * @typedef {object} Download
 * @property {string} title
 * @property {string} lead
 * @property {"export" | "bundle" | "report"} task
 * @property {string} [format]
 * @property {string} ending
 * @property {(filters: string) => string} [caution] says what becomes of filters that cannot narrow all of it
 * @property {[string, string, boolean?]} option its parameter, its label, and whether it starts ticked
 */

const WITH_CONTENTS = "With contents, secrets masked (recorded)";

/** @type {Download[]} */
const DOWNLOADS = [
  {
    title: "Report",
    lead: "One page to read or print, with charts and the controls that it is evidence for.",
    task: "report",
    ending: "report.html",
    caution: (filters) => `The report covers the whole period. It is not narrowed by ${filters}.`,
    option: ["recompute", "Also check the decisions (recorded)"],
  },
  {
    title: "Evidence bundle",
    lead: "Proof for an auditor to check elsewhere. It has every record of the period, without its contents.",
    task: "bundle",
    ending: "bundle",
    caution: (filters) => `Only the contents are narrowed by ${filters}, since the proof needs every record.`,
    option: ["payloads", "With the contents of the records that match, secrets not masked"],
  },
  {
    title: "CSV",
    lead: "The matching records, for a spreadsheet. No cell can act as a formula.",
    task: "export",
    format: "csv",
    ending: "csv",
    option: ["payloads", WITH_CONTENTS, true],
  },
  {
    title: "JSON Lines",
    lead: "The matching records with their exact text, for other programs.",
    task: "export",
    format: "jsonl",
    ending: "jsonl",
    option: ["payloads", WITH_CONTENTS],
  },
  {
    title: "OCSF",
    lead: "The matching records as security events, for a SIEM.",
    task: "export",
    format: "ocsf",
    ending: "ocsf.jsonl",
    option: ["payloads", WITH_CONTENTS],
  },
];

/** @param {string} base64 */
function blobOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}

/**
 * @param {Blob[]} parts
 * @param {string} name
 */
async function save(parts, name) {
  // Of no type that a browser would show, since that would be with the console's origin.
  const file = new Blob(parts, { type: "application/octet-stream" });
  // A browser that has run out of room for blobs says so only when one is read.
  await file.slice(-1).arrayBuffer().catch(() => {
    throw new Error("It is too large for this browser. Choose a shorter period, or use the command line.");
  });
  const address = URL.createObjectURL(file);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), MINUTE);
}

/**
 * @param {RunTask} run
 * @param {Download} wanted
 * @param {object} params
 */
async function download(run, { task, ending }, params) {
  /** @type {Blob[]} */
  const parts = [];
  const summary = await run(task, params, ({ data }) => data && parts.push(blobOf(data)));
  const name = `interlock-${new Date(now()).toISOString().slice(0, 10)}.${ending}`;
  await save(parts, name);
  if (summary.ok === false) return finding("bad", `${name} reports a failed check.`, explained(summary.message));
  const count = summary.matched ?? summary.records;
  const saved = finding(
    count === 0 ? "warn" : "good",
    `${name} is saved.`,
    count !== undefined && `It has ${counted(count, "record")}`,
    count !== undefined && (summary.payloads === undefined ? "." : `, ${figure(summary.payloads)} with contents.`),
    !!summary.erased && ` The contents of ${counted(summary.erased, "other record")} are erased, and were not searched.`,
  );
  return [saved, blindSpots(summary.unseen)];
}

/** @type {View} */
export function exportView({ root, params, signal }) {
  const filters = formOf(() => {}, filterFields());
  const problem = el("div", { class: "work", role: "alert" });
  /** @type {HTMLButtonElement[]} */
  const buttons = [];
  /** @type {(() => void)[]} */
  const onChange = [];

  /** @param {Download} wanted */
  function offer(wanted) {
    const { title, lead, task, format, caution, option } = wanted;
    const remark = el("div", "work");
    onChange.push(() => {
      const labels = besidesPeriod(choicesIn(filters)).map((name) => `“${FILTERS[name].label}”`);
      fill(remark, caution && labels.length > 0 && notice("warn", "warning", caution(labels.join(", "))));
    });
    const work = workplace(signal, "Nothing was saved.");
    const button = el("button", { class: "button", "aria-label": `Download ${title}` }, icon("download"), "Download");
    buttons.push(button);

    /** @param {Choices} ticked */
    async function start(ticked) {
      const isNarrowed = task === "export" || "payloads" in ticked;
      const chosen = isNarrowed ? choicesIn(filters) : periodIn(choicesIn(filters));
      // One at a time, so that downloads cannot take every connection that the page has.
      for (const one of buttons) one.disabled = true;
      await work.start("Preparing", (run) =>
        download(run, wanted, { ...chosen, format, [option[0]]: option[0] in ticked }),
      );
      for (const one of buttons) one.disabled = false;
    }

    return panel(title, lead, remark, formOf(start, el("div", "actions", tick(...option), button)), work.element);
  }

  root.append(
    reviewSheet(
      "Export",
      "Files to keep or hand on.",
      problem,
      el("div", "card panel", filters),
      el("div", "pairs", DOWNLOADS.slice(0, 2).map(offer)),
      el("div", "pairs triple", DOWNLOADS.slice(2).map(offer)),
      hint("Stay on this view until a file is saved. A later erasure does not reach it, so keep it with care."),
    ),
  );

  // What the form holds is in the address too, so that a reload or a step back cannot widen a download.
  filters.addEventListener("input", () => {
    for (const tell of onChange) tell();
    if (!problem.hasChildNodes()) history.replaceState(null, "", addressOf("export", choicesIn(filters)));
  });
  try {
    setChoices(filters, choicesOf(params, Object.keys(FILTERS)));
    for (const tell of onChange) tell();
  } catch (error) {
    const afresh = el("a", { href: addressOf("export", {}) }, "Start with no filter");
    fill(problem, finding("bad", "Nothing can be downloaded.", explained(error), " ", afresh));
    for (const one of buttons) one.disabled = true;
  }
}
