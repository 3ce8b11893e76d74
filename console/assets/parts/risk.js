// The four scores, and the steps by which a session came to them.

import { el } from "../lib/dom.js";
import { sentence } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { icon } from "./icons.js";

/** @type {[ScoreName, string, string][]} with what to say when nothing raised it */
const SCORES = [
  ["data", "Private data", "Nothing private was read"],
  ["untrusted", "Untrusted input", "No stranger’s text was read"],
  ["egress", "Way out", "Sends nothing out"],
  ["impact", "Impact", "Does no known harm"],
];

const STEPS = {
  untrusted: { symbol: "globe", title: "Took in a stranger’s text" },
  data: { symbol: "key", title: "Saw private data" },
  call: { symbol: "out", title: "This call" },
};

/** @param {number} level */
const toneOf = (level) => (level >= 80 ? "bad" : level >= 50 ? "warn" : "plain");

/** @param {number} score */
export const scoreBadge = (score) =>
  el("span", { class: `badge ${toneOf(score)}`, title: "Risk, from 0 to 100" }, `Risk ${score}`);

/**
 * @param {string} name
 * @param {number} level
 */
function meter(name, level) {
  const bar = el("span");
  bar.style.width = `${level}%`;
  return el(
    "span",
    { class: `meter ${toneOf(level)}`, role: "meter", "aria-label": name, "aria-valuenow": level },
    bar,
  );
}

/** @param {Decision} view */
export function scores({ risk, decision }) {
  const tiles = SCORES.map(([name, title, otherwise]) =>
    el(
      "div",
      { class: "score", title: name },
      el("div", "score-head", el("span", {}, title), el("strong", {}, String(risk[name]))),
      meter(title, risk[name]),
      el("p", {}, risk[name] === 0 ? otherwise : sentence(decision[name].cause ?? "")),
    ),
  );
  return el("div", "scores", tiles);
}

/** @param {Step[]} steps */
export function stepList(steps) {
  const items = steps.map(({ kind, text, time }) =>
    el(
      "li",
      kind === "call" ? "now" : "",
      el("span", "dot", icon(STEPS[kind].symbol)),
      el(
        "div",
        {},
        el("div", "step-head", el("strong", {}, STEPS[kind].title), moment(time)),
        el("p", {}, sentence(text)),
      ),
    ),
  );
  return el("ol", "steps", items);
}

/**
 * @param {string} name
 * @param {number} level
 */
export const levelCell = (name, level) => el("span", "level", el("strong", {}, String(level)), meter(name, level));
