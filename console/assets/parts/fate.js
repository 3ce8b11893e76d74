// What became of a call: how it was let through or stopped, and who answered if it was held.

import { el } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { utcMoment } from "../lib/time.js";
import { outcomeBadge } from "./decision.js";

/** @type {Record<string, [string, string]>} for a request that has no vote, and for one that has too few */
const UNSETTLED = {
  pending: ["Waiting for an answer", "Waiting for more approvals"],
  expired: ["Expired unanswered", "Expired short of approvals"],
  void: ["Made void before anyone answered", "Made void short of approvals"],
};

/** @param {Fate} call */
export function verdictBadge({ verdict = "", would, unjudged, grants }) {
  if (unjudged) return el("span", "badge bad", "Ran without being judged");
  if (verdict !== "allow") return outcomeBadge(verdict);
  if (would) return el("span", "badge warn", `Watch mode: would be ${would === "deny" ? "denied" : "held"}`);
  return grants ? el("span", "badge good", "Allowed by a grant") : outcomeBadge(verdict);
}

/** @param {Fate} call */
export function answerList({ answer }) {
  if (!answer) return null;
  const votes = answer.votes.map(({ vote, approver, time, grant, note }) =>
    el(
      "p",
      {},
      el("strong", {}, vote === "approve" ? "Approved" : "Refused", " by ", shown(approver)),
      " on ",
      utcMoment(time),
      !!grant && ", with a grant",
      note && [": “", shown(note), "”"],
    ),
  );
  const lapse = answer.unused && (answer.unused === "void" ? "Made void before it was used" : "Expired unused");
  const end = lapse || UNSETTLED[answer.state]?.[Math.min(votes.length, 1)];
  return el("div", "answered", votes, end && el("p", {}, end));
}
