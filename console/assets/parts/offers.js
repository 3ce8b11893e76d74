// The choice between approving one call and giving a grant with it.

import { el } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { DAY, HOUR, now } from "../lib/time.js";
import { section } from "./decision.js";

/** @typedef {{label: string, scope: GrantTerms["scope"], lasts: number}} Terms */

/** @type {Terms[]} */
const GRANT_TERMS = [
  { label: "in this session, for up to a day", scope: "session", lasts: DAY },
  { label: "for this agent, for 1 hour", scope: "agent", lasts: HOUR },
  { label: "for this agent, for 1 day", scope: "agent", lasts: DAY },
  { label: "for this agent, for 7 days", scope: "agent", lasts: 7 * DAY },
];

/** @type {Terms[]} */
const ANSWER_TERMS = [90, 7, 30, 360].map((days) => ({
  label: `for this agent in this workspace, for ${days} days`,
  scope: "workspace",
  lasts: days * DAY,
}));

/**
 * @param {string} lead
 * @param {string} name
 * @param {Terms[]} terms
 */
function termsChooser(lead, name, terms) {
  const select = el(
    "select",
    { "aria-label": name },
    terms.map(({ label }) => el("option", {}, label)),
  );
  const element = el("label", { class: "lasting", hidden: true }, lead, select);
  return { element, chosen: () => terms[select.selectedIndex] };
}

/**
 * @param {HeldCall} held
 * @param {() => void} changed
 */
export function offerChooser({ offers, answers = [], workspace = "" }, changed) {
  const grantTerms = termsChooser("Don’t ask again", "How long the grant lasts", GRANT_TERMS);
  const answerTerms = termsChooser("Remember it", "How long the answer lasts", ANSWER_TERMS);
  const radio = (checked = false) => el("input", { type: "radio", name: "offer", checked });
  const all = [
    ...offers.map((offer) => ({ offer, lead: "Also allow ", terms: grantTerms, input: radio() })),
    ...answers.map((offer) => ({ offer, lead: "", terms: answerTerms, input: radio() })),
  ];
  const picked = () => all.find(({ input }) => input.checked);

  /** @returns {GrantTerms | undefined} */
  function chosen() {
    const choice = picked();
    if (!choice) return undefined;
    const { scope, lasts } = choice.terms.chosen();
    return { kind: choice.offer.kind, scope, until: new Date(now() + lasts).toISOString() };
  }

  function change() {
    for (const terms of [grantTerms, answerTerms]) terms.element.hidden = picked()?.terms !== terms;
    picked()?.terms.element.scrollIntoView({ block: "nearest" });
    changed();
  }

  const rows = all.map(({ offer, lead, input }) =>
    el("label", {}, input, el("span", {}, lead, el("strong", {}, shown(offer.text)))),
  );
  const choices = el(
    "div",
    { class: "card offers", role: "radiogroup", "aria-label": "What to approve", change },
    el("label", {}, radio(true), el("span", {}, "Only this call, once")),
    rows.slice(0, offers.length),
    grantTerms.element,
    answers.length > 0 && el("p", "lead", "Or answer for later sessions in ", el("code", {}, shown(workspace)), " too:"),
    rows.slice(offers.length),
    answerTerms.element,
  );
  return { element: all.length > 0 ? section("What to approve", choices) : null, chosen };
}
