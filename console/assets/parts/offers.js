// The choice between approving one call and giving a grant with it.

import { el } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { DAY, HOUR, now } from "../lib/time.js";
import { section } from "./decision.js";

/** @type {{label: string, scope: GrantTerms["scope"], lasts: number}[]} */
const TERMS = [
  { label: "in this session, for up to a day", scope: "session", lasts: DAY },
  { label: "for this agent, for 1 hour", scope: "agent", lasts: HOUR },
  { label: "for this agent, for 1 day", scope: "agent", lasts: DAY },
  { label: "for this agent, for 7 days", scope: "agent", lasts: 7 * DAY },
];

/**
 * @param {Offer[]} offers
 * @param {() => void} changed
 */
export function offerChooser(offers, changed) {
  const radios = [null, ...offers].map((offer) => el("input", { type: "radio", name: "offer", checked: !offer }));
  const terms = el(
    "select",
    { "aria-label": "How long the grant lasts" },
    TERMS.map(({ label }) => el("option", {}, label)),
  );
  const lasting = el("label", { class: "lasting", hidden: true }, "Don’t ask again", terms);

  /** @returns {GrantTerms | undefined} */
  function chosen() {
    const offer = offers[radios.findIndex((radio) => radio.checked) - 1];
    const { scope, lasts } = TERMS[terms.selectedIndex];
    return offer && { kind: offer.kind, scope, until: new Date(now() + lasts).toISOString() };
  }

  function change() {
    lasting.hidden = !chosen();
    lasting.scrollIntoView({ block: "nearest" });
    changed();
  }

  const choices = el(
    "div",
    { class: "card offers", role: "radiogroup", "aria-label": "What to approve", change },
    el("label", {}, radios[0], el("span", {}, "Only this call, once")),
    offers.map(({ text }, index) =>
      el("label", {}, radios[index + 1], el("span", {}, "Also allow ", el("strong", {}, shown(text)))),
    ),
    lasting,
  );
  return { element: offers.length > 0 ? section("What to approve", choices) : null, chosen };
}
