// The bar under a request: a note, and the two answers; or what became of it.

import { el, fill } from "../lib/dom.js";
import { me } from "../lib/me.js";
import { addShortcuts } from "../lib/shortcuts.js";
import { counted, messageOf, shown } from "../lib/text.js";
import { castVote } from "../lib/vote.js";
import { Guard } from "./guard.js";
import { icon } from "./icons.js";
import { offerChooser } from "./offers.js";
import { notice } from "./states.js";
import { approvalsOf } from "./votes.js";

/** @type {Record<string, Parameters<typeof notice>>} */
const ENDINGS = {
  approved: ["good", "check", "Approved. The agent can make this call once."],
  used: ["good", "check", "Approved, and the agent has made the call."],
  denied: ["bad", "cross", "Denied. The call will not run."],
  closed: ["plain", "inbox", "Closed on its host: it was approved or denied, expired, or became void."],
  void: [
    "plain",
    "cross",
    "Void: it was withdrawn, a grant covers it, its agent was stopped, an approval of it was revoked, or what it showed is no longer true.",
  ],
};

/** @param {HeldCall} held */
function ending({ state, votes }) {
  if (state !== "expired") return notice(...ENDINGS[state]);
  let why = votes.length === 0 ? "Nobody answered in time." : "It did not get all its approvals in time.";
  if (votes.at(-1)?.state === "approved") why = "It was approved, but the agent did not make the call in time.";
  return notice("plain", "clock", why, " If the agent tries again, it is asked anew.");
}

/**
 * @param {HeldCall} held its state and votes may change, after which `draw` must be called
 * @param {HTMLElement} scroller that holds the call
 * @param {(result: Answers["approvals.approve"]) => void} answered
 * @param {AbortSignal} signal
 */
export function answerBar(held, scroller, answered, signal) {
  const guard = new Guard(scroller, draw, signal);
  const offers = offerChooser(held, draw);
  const note = el("input", {
    placeholder: "Note for the agent (optional)",
    "aria-label": "Note for the agent",
    maxlength: 500,
  });
  const label = el("span");
  const deny = el(
    "button",
    { class: "button deny", click: () => vote("deny") },
    "Deny",
    el("kbd", { "aria-hidden": "true" }, "d"),
  );
  const approve = el(
    "button",
    { class: "button primary", click: () => vote("approve") },
    label,
    el("kbd", { "aria-hidden": "true" }, "a"),
  );
  const controls = el("div", "controls", note, deny, approve);
  const remark = el("div", { role: "status" });
  let [busy, problem] = [false, ""];

  function obstacle() {
    const given = approvalsOf(held);
    if (given.some(({ approver }) => approver === me.name)) {
      const missing = counted(Math.max(held.needs - given.length, 1), "more approval");
      return el("p", "hint", icon("check"), `You approved this. It needs ${missing}.`);
    }
    if (held.cannot_approve) return el("p", "hint", icon("lock"), shown(messageOf(held.cannot_approve)));
    return guard.seen ? null : el("p", "hint unseen", icon("warning"), "Scroll to the end of the call to approve it.");
  }

  function draw() {
    const isOpen = held.state === "pending";
    const inTheWay = obstacle();
    deny.disabled = !isOpen || busy || !guard.settled;
    approve.disabled = deny.disabled || inTheWay !== null;
    label.textContent = offers.chosen() ? "Approve and grant" : "Approve";
    controls.hidden = !isOpen;
    if (offers.element) offers.element.hidden = !isOpen || Boolean(held.cannot_approve);
    // Until it has settled, the guard may not yet know whether the end is in view.
    const standing = isOpen
      ? (guard.settled || !inTheWay?.matches(".unseen")) && inTheWay
      : ending(held);
    fill(remark, problem && notice("bad", "warning", shown(problem)), standing);
  }

  /** @param {"approve" | "deny"} verdict */
  async function vote(verdict) {
    [busy, problem] = [true, ""];
    draw();
    try {
      answered(await castVote(held, verdict, note.value.trim(), verdict === "approve" ? offers.chosen() : undefined));
    } catch (error) {
      problem = messageOf(error);
    }
    busy = false;
    draw();
  }

  /** @param {HTMLButtonElement} button */
  const press = (button) => (/** @type {KeyboardEvent} */ event) =>
    guard.settled && !event.repeat ? button.click() : guard.wait();

  addShortcuts(
    [
      { keys: "a", does: "Approve the open request", run: press(approve) },
      { keys: "d", does: "Deny it", run: press(deny) },
      { keys: "n", does: "Write a note; Esc leaves the field", run: () => note.focus() },
    ],
    signal,
  );
  return { element: el("footer", "answer", remark, controls), choices: offers.element, guard, draw, isBusy: () => busy };
}
