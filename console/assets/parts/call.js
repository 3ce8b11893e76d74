// A call, whole. Long lines wrap and nothing scrolls on its own, so no part of it can be out of sight by being far right
// or deep inside a box.

import { el } from "../lib/dom.js";
import { writeExactly } from "../lib/json.js";
import { shown, shownLines } from "../lib/text.js";
import { icon } from "./icons.js";

const LINE_KINDS = { " ": "kept", "+": "added", "-": "removed", "@": "gap" };
// An element for each line of a huge file would stall the page, so the rest are drawn as one text.
const MAX_DIFF_ROWS = 3000;
// The parts of a request that the head of the card, or its arguments, stand for.
const SHOWN_ELSEWHERE = ["tool", "args", "cwd", "method", "stream"];

/**
 * @param {string} name
 * @param {unknown} value
 */
function argument(name, value) {
  const isText = typeof value === "string" && value !== "";
  const text = el("pre", isText ? "" : "data", shownLines(isText ? value : writeExactly(value)));
  return el("div", "argument", el("dt", {}, shown(name)), el("dd", {}, text));
}

/**
 * @param {Pick<Diff, "path" | "lines">} diff
 * @param {Child[]} remarks
 */
export function diffOf({ path, lines }, ...remarks) {
  /** @param {string} op */
  const count = (op) => lines.filter((line) => line.op === op).length;
  const rest = lines.slice(MAX_DIFF_ROWS).map(({ op, text }) => `${op} ${text}`);
  return el(
    "div",
    "diff",
    el(
      "div",
      "diff-head",
      el("code", {}, shown(path)),
      remarks,
      lines.length > 0 && el("span", "tally", el("span", "added", `+${count("+")}`), el("span", "removed", `−${count("-")}`)),
    ),
    lines.slice(0, MAX_DIFF_ROWS).map(({ op, text }) => el("pre", `line ${LINE_KINDS[op]}`, shownLines(text))),
    rest.length > 0 && el("pre", "line", shownLines(rest.join("\n"))),
  );
}

/** @param {Decision} view */
export function callCard({ tool, request, diff, cwd, confined, verdict, unjudged }) {
  const [inside, outside] =
    verdict === "allow" || unjudged
      ? ["Runs in the sandbox", "Run by the agent itself"]
      : ["Would run in the sandbox", "Would run outside the sandbox"];
  const inDiff = diff ? ["content", "replaces"] : [];
  const args = Object.entries(request.args ?? {});
  // Whatever else the daemon says was sent is shown too, such as stdin.
  const extras = Object.entries(request).filter(
    ([name, value]) => !SHOWN_ELSEWHERE.includes(name) && !(name === "workspace" && value === cwd),
  );
  const rows = args.filter(([name]) => !inDiff.includes(name)).map(([name, value]) => argument(name, value));
  const whole = el("details", {}, el("summary", {}, "The text as it was sent"));
  whole.addEventListener("toggle", () => whole.append(wholeText()), { once: true });
  const wholeText = () =>
    el(
      "dl",
      {},
      args.filter(([name]) => inDiff.includes(name)).map((pair) => argument(...pair)),
    );
  return el(
    "div",
    "card call",
    el(
      "div",
      "call-head",
      el("code", "tool", shown(tool)),
      cwd && el("span", "cwd", "in ", el("code", {}, shown(cwd))),
      el("span", "where", icon(confined ? "box" : "out"), confined ? inside : outside),
    ),
    rows.length > 0 ? el("dl", {}, rows) : el("p", "none", "No arguments"),
    extras.length > 0 &&
      el(
        "dl",
        "extras",
        extras.map((pair) => argument(...pair)),
      ),
    diff && [diffOf(diff, diff.is_new && el("span", "badge plain", "New file")), whole],
  );
}
