// The banner that stands over every view while the log is known to be damaged.

import { call } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { me } from "../lib/me.js";
import { sentence } from "../lib/text.js";
import { icon } from "./icons.js";

export const damageBanner = el("div", { class: "banner stopped damage", role: "alert", hidden: true });

// What the daemon knows of the whole log, and what reading this view's records came upon.
let [known, met] = ["", ""];

function draw() {
  const damage = known || met;
  damageBanner.hidden = !damage;
  const headline = el("strong", {}, "The log failed verification.");
  fill(
    damageBanner,
    damage && [icon("warning"), el("p", {}, headline, " Records may be missing or false: ", sentence(damage), ".")],
  );
}

/** For when a view opens, or the log has been verified. */
export async function lookForDamage() {
  met = "";
  // A fleet's console shows no log, and another banner tells of a daemon that cannot be reached.
  const answer = me.fleet ? null : await call("log.damage").catch(() => null);
  if (answer) known = answer.damage ?? "";
  draw();
}

/**
 * @template {{damage?: string}} Answer
 * @param {Answer} answer that came from the log
 */
export function heedDamage(answer) {
  met ||= answer.damage ?? "";
  draw();
  return answer;
}
