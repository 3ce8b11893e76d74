// What the reviewer's four views share: their frame, a place for long work, and words for what was covered.

import { el, fill } from "../lib/dom.js";
import { withLabels } from "../lib/filters.js";
import { href } from "../lib/router.js";
import { runTask } from "../lib/tasks.js";
import { counted, figure, messageOf, sentence } from "../lib/text.js";
import { utcMoment } from "../lib/time.js";
import { heedDamage } from "./damage.js";
import { heading, notice } from "./states.js";

const VIEWS = ["Overview", "Search", "Verification", "Export"];

/**
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} content
 */
export function reviewSheet(title, lead, ...content) {
  const links = VIEWS.map((view) =>
    el("a", { href: href(view.toLowerCase()), "aria-current": view === title && "page" }, view),
  );
  const nav = el("nav", { class: "segments", "aria-label": "Review" }, links);
  return el("div", "sheet review", el("div", "review-head", heading(title, lead), nav), content);
}

/**
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} content
 */
export const panel = (title, lead, ...content) =>
  el(
    "section",
    { class: "card panel", "aria-label": title },
    el("header", {}, el("h2", {}, title), lead && el("p", "quiet", lead)),
    content,
  );

/**
 * @param {"good" | "warn" | "bad" | "plain"} tone
 * @param {string} headline
 * @param {Child[]} more
 */
export const finding = (tone, headline, ...more) =>
  notice(tone, tone === "good" ? "check" : "warning", el("strong", {}, headline), " ", more);

/** @param {unknown} error or a message of the daemon's */
export const explained = (error) => sentence(withLabels(messageOf(error)).replace(/[^.?]$/, "$&."));

/** @param {Coverage} coverage */
export const coverageText = ({ scanned, checkpoint_size: size }) =>
  `The whole period (${counted(scanned, "record")}) matched the signed checkpoint of ${counted(size, "record")}.`;

/** @param {string[]} [unseen] the daemon's sentences */
export const blindSpots = (unseen = []) =>
  unseen.length > 0 &&
  el(
    "section",
    { class: "unseen", "aria-label": "What this cannot see" },
    el("h2", {}, "What this cannot see"),
    el(
      "ul",
      {},
      unseen.map((text) => el("li", {}, sentence(text))),
    ),
  );

/** @param {{from?: string | null, to?: string | null}} period as the daemon understood it */
export const periodText = ({ from, to }) => [
  "From ",
  from ? utcMoment(from) : "the log’s start",
  " to ",
  to ? utcMoment(to) : "now",
  ".",
];

/**
 * A place that does one job at a time. It shows progress and Cancel, and then what the job drew or why there is nothing.
 * @param {AbortSignal} signal
 * @param {string} unfinished the headline for a job that failed or was cancelled
 */
export function workplace(signal, unfinished) {
  const element = el("div", "stack work");
  let current = new AbortController();
  signal.addEventListener("abort", () => current.abort());

  /**
   * @param {string} doing
   * @param {(run: RunTask) => Promise<Child>} job
   */
  async function start(doing, job) {
    current.abort();
    const mine = (current = new AbortController());
    const bar = el("progress", { "aria-label": doing });
    const count = el("span", "quiet");
    const cancel = el("button", { type: "button", class: "button small", click: () => mine.abort() }, "Cancel");
    fill(element, el("div", "progress", el("p", { role: "status" }, `${doing}…`), count, bar, cancel));

    /** @type {RunTask} */
    const run = (task, params, take) => {
      /** @param {Piece} piece */
      const each = (piece) => {
        if (piece.total > 0) {
          Object.assign(bar, { max: piece.total, value: piece.done });
          count.textContent = `${figure(piece.done)} of ${figure(piece.total)}`;
        }
        take?.(piece);
      };
      return runTask(task, params, each, mine.signal).then(heedDamage);
    };
    const content = await job(run).catch((error) => {
      const why = mine.signal.aborted ? finding("plain", unfinished, "You cancelled it.") : null;
      return el("div", { role: "alert" }, why ?? finding("bad", unfinished, explained(error)));
    });
    mine.abort();
    if (mine === current) fill(element, content);
  }

  return { element, start };
}
