// One request, open for an answer. The call is drawn once and never replaced by another: only its state changes.

import { call } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { onFeed } from "../lib/feed.js";
import { me } from "../lib/me.js";
import { href } from "../lib/router.js";
import { shown } from "../lib/text.js";
import { countdown, now } from "../lib/time.js";
import { answerBar } from "./answer.js";
import { heedDamage } from "./damage.js";
import { callSection, decisionHead, outcomeBadge, reasoning } from "./decision.js";
import { icon } from "./icons.js";
import { scoreBadge } from "./risk.js";
import { failedState, loadingState } from "./states.js";
import { votesCard } from "./votes.js";

const CHANGES = ["open", "policy", "enrol", "revoke", "halt", "resume"];
// News can arrive out of order, and a request only ever moves on. `overdue` is this page's guess, by its own clock.
const STAGES = { pending: 0, overdue: 1, closed: 1, approved: 2, used: 3, denied: 3, expired: 3, void: 3 };

/** @typedef {{state: keyof typeof STAGES, votes?: Vote[]}} News */

const backLink = () => el("a", { class: "back", href: href("requests") }, icon("back"), "All requests");

/** @param {Vote[]} votes */
const latest = (votes) => votes.at(-1)?.record ?? 0;

/**
 * @param {HTMLElement} root
 * @param {HeldCall} held
 * @param {(held: HeldCall) => void} answered
 * @param {AbortSignal} signal
 */
function present(root, held, answered, signal) {
  const [status, people] = [el("div", "chips"), el("div")];
  const scroller = el("div", { class: "scroller", tabindex: -1 });
  const bar = answerBar(held, scroller, (result) => answered(update(result)), signal);

  let stage = 0;

  /** @param {News} news */
  function update({ state, votes }) {
    if (STAGES[state] >= stage) [stage, held.state] = [STAGES[state], state === "overdue" ? "expired" : state];
    if (votes && latest(votes) >= latest(held.votes)) held.votes = votes;
    const left = held.state === "pending" && el("span", "left", icon("clock"), countdown(held.expires));
    fill(
      status,
      outcomeBadge(held.state),
      held.risk.score > 0 && scoreBadge(held.risk.score),
      left,
      el("code", "id", shown(held.id)),
    );
    fill(people, votesCard(held));
    bar.draw();
    return held;
  }

  const reveal = () => call("approvals.show", { id: held.id, reveal: true });
  const article = el(
    "article",
    "decision",
    backLink(),
    decisionHead(held, status),
    people,
    callSection(held, reveal, bar.guard),
    reasoning(held, bar.choices),
  );
  scroller.append(article);
  fill(root, scroller, bar.element);
  update(held);
  // So that the space bar and the arrows scroll it; but never away from a field that is being typed in.
  if (!document.activeElement?.matches("input, dialog *")) scroller.focus();
  return { held, update, isVoting: bar.isBusy, isOver: () => stage === STAGES.used };
}

/**
 * @param {HTMLElement} root
 * @param {string} id
 * @param {(held: HeldCall) => void} answered after this person's own vote
 * @param {AbortSignal} signal
 */
export function showRequest(root, id, answered, signal) {
  /** @type {ReturnType<typeof present> | undefined} */
  let open;

  async function fetchIt() {
    try {
      const held = heedDamage(await call("approvals.show", { id }));
      if (signal.aborted) return;
      open ??= present(root, held, answered, signal);
      open.held.cannot_approve = held.cannot_approve;
      open.update(held);
    } catch (error) {
      if (!open && !signal.aborted) fill(root, el("div", "decision", backLink(), failedState(error)));
    }
  }

  onFeed(({ kind, approval, state, approver, index }) => {
    if (approval !== id) {
      const mayHaveChanged = !open || open.held.state === "pending" || (kind === "open" && !open.isOver());
      if (CHANGES.includes(kind) && mayHaveChanged) fetchIt();
    } else if (!open) {
      fetchIt();
    } else if (!approver && state && state !== "pending") {
      open.update({ state });
    } else {
      // Looking at a closed request is recorded, so that is done only for a vote that this page does not have.
      const isKnown = (approver === me.name && open.isVoting()) || latest(open.held.votes) === index;
      if (!isKnown) fetchIt();
    }
  }, signal);
  const expiry = setInterval(() => {
    if (open?.held.state === "pending" && Date.parse(open.held.expires) <= now()) open.update({ state: "overdue" });
  }, 1000);
  signal.addEventListener("abort", () => clearInterval(expiry));
  fill(root, loadingState());
  fetchIt();
}
