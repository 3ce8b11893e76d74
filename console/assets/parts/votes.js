// Who has answered a request, how, and what they wrote.

import { el } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { icon } from "./icons.js";

/** @param {HeldCall} held */
export const approvalsOf = ({ votes }) => votes.filter(({ vote }) => vote === "approve");

/** @param {Vote} vote */
const seat = ({ approver, vote }) =>
  vote === "approve"
    ? el("span", "seat taken", icon("check"), shown(approver))
    : el("span", "seat refused", icon("cross"), shown(approver), " denied");

/** @param {Vote} vote */
const remark = ({ approver, vote, time, note }) =>
  el(
    "li",
    {},
    el("p", {}, el("strong", {}, shown(approver)), vote === "approve" ? " approved at " : " denied at ", moment(time)),
    note ? el("blockquote", {}, shown(note)) : null,
  );

/** @param {HeldCall} held */
export function votesCard(held) {
  const { needs, votes, conditions, state } = held;
  if (needs < 2 && conditions.length === 0 && votes.length === 0) return null;
  const given = approvalsOf(held).length;
  const tally = `${given} of ${Math.max(needs, given)} approved`;
  const empty = Array.from({ length: state === "pending" ? Math.max(needs - given, 1) : 0 }, () =>
    el("span", "seat", icon("clock"), "Not yet"),
  );
  return el(
    "div",
    "card quorum",
    el(
      "div",
      {},
      el("strong", {}, state === "denied" ? ["Denied", given > 0 && `, after ${tally}`] : tally),
      conditions.map((text) => el("p", {}, shown(text))),
    ),
    el("div", "chips", votes.map(seat), empty),
    votes.length > 0 && el("ul", "votes", votes.map(remark)),
  );
}
