// What one command, tool call or undo changed. Each reading is recorded, so it is fetched only when it is opened.

import { call } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted, sentence, shown } from "../lib/text.js";
import { diffOf } from "./call.js";
import { load } from "./states.js";

// More would stall the page.
const MAX_FILES = 200;
// All that is kept outside the workspace is git's too.
const GITS_OWN = /^\/|(^|\/)\.git\//;
const WORDS = { added: "Added", deleted: "Deleted", modified: "Modified", mode: "Mode" };

/** @param {Child[]} text */
const remark = (...text) => el("p", "quiet", text);

/** @param {ChangedFile} file */
function changedFile({ path, change, folder, mode, diff = [], no_diff: noDiff, not_kept: notKept }) {
  return diffOf(
    { path: folder ? `${path}/` : path, lines: diff },
    el("span", "badge plain", WORDS[change]),
    notKept && el("span", "badge plain", "No copy was kept"),
    [mode, noDiff].map((text) => text && el("span", "quiet", text)),
  );
}

/** @param {Changes} changes */
function changesOf({ steps, problems }) {
  const all = steps.flatMap((step) => step.files);
  const files = all.filter((file) => !GITS_OWN.test(file.path));
  const unlisted = steps.reduce((sum, step) => sum + (step.unlisted ?? 0), 0);
  const [inGit, more] = [all.length - files.length, Math.max(files.length - MAX_FILES, 0) + unlisted];
  const none = "Nothing is kept under this record. A confined agent's changes are under its tool calls.";
  return [
    steps.some((step) => step.unfinished) && remark("This undo was cut short, and may have done only part of this."),
    files.length > 0 && el("div", "card", files.slice(0, MAX_FILES).map(changedFile)),
    more > 0 && remark(sentence(`\`interlock changes\` lists the other ${counted(more, "file")}.`)),
    inGit > 0 && remark(`${counted(inGit, "file")} in git's own folder.`),
    steps.flatMap((step) => step.left_out).map((path) => remark(shown(`${path}/`), " can be rebuilt, and is left out.")),
    problems.map((problem) => remark(sentence(problem))),
    steps.length + problems.length === 0 && remark(none),
  ];
}

/**
 * @param {{agent: string, session: string, user?: number}} name
 * @param {number} record
 */
export function changesUnder({ agent, session, user }, record) {
  const content = el("div");
  const details = el("details", "changes", el("summary", {}, "Changes"), content);
  const fetched = async () => changesOf(await call("changes.list", { agent, session, user, record, diff: true }));
  details.addEventListener("toggle", () => load(content, fetched), { once: true });
  return details;
}
