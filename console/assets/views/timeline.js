// All that a session did, in order. Each reading is recorded, so it is fetched again only when somebody asks.

import { call } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { may } from "../lib/me.js";
import { href } from "../lib/router.js";
import { sentence, shown } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { changesUnder } from "../parts/changes.js";
import { heedDamage } from "../parts/damage.js";
import { answerList, verdictBadge } from "../parts/fate.js";
import { icon } from "../parts/icons.js";
import { levelCell, scoreBadge } from "../parts/risk.js";
import { emptyState, heading, load } from "../parts/states.js";
import { toastError } from "../parts/toast.js";

const BATCH = 100;

/**
 * @param {Parameters<typeof changesUnder>[0]} name
 * @param {TimelineEvent} event
 */
function entry(name, event) {
  const { record, time, kind, text, verdict, would, risk, reason, approval, changes } = event;
  const isCall = kind === "decision";
  const badge = isCall && verdict ? verdictBadge(event) : el("span", "kind", kind.replaceAll("_", " "));
  const what = isCall
    ? el("a", { href: href("records", record) }, el("code", {}, shown(text)))
    : el("p", {}, shown(text));
  const request = approval && may("approve") && el("a", { href: href("requests", approval) }, "Request");
  return el(
    "li",
    {},
    moment(time),
    el("div", {}, badge),
    el("div", "what", what, reason && (verdict !== "allow" || would) && el("p", "quiet", sentence(reason)), answerList(event)),
    el("div", "chips", request, risk && risk.score > 0 && scoreBadge(risk.score)),
    changes !== undefined && changesUnder(name, changes),
  );
}

/** @type {View} */
export function timelineView({ root, params: [agent = "", session = "", user] }) {
  const name = { agent, session, user: user === undefined ? undefined : Number(user), limit: BATCH };
  /** @param {TimelineEvent[]} events */
  const entries = (events) => events.map((event) => entry(name, event));
  const content = el("div", "stack");
  const back = el("a", { class: "back", href: href("sessions") }, icon("back"), "All sessions");
  root.append(
    el("div", "sheet", back, heading(session, "A session of ", shown(agent), ". Reading it is recorded."), content),
  );

  const reload = load(content, async () => {
    const { events, more, data, untrusted, ...first } = heedDamage(await call("sessions.timeline", name));
    if (events.length === 0 && !more) return emptyState("pulse", "Nothing to show", "The log holds no record of this session.");
    const list = el("ol", "card timeline", entries(events));
    let before = first.before;

    async function showEarlier() {
      earlier.disabled = true;
      const page = await call("sessions.timeline", { ...name, before }).then(heedDamage, toastError);
      earlier.disabled = false;
      if (!page) return;
      list.prepend(...entries(page.events));
      before = page.before;
      earlier.hidden = !page.more;
    }

    const earlier = el("button", { class: "link more", hidden: !more, click: showEarlier }, "Show earlier");
    const labels = el(
      "div",
      "labels",
      el("div", {}, "Private data", levelCell("Private data", data)),
      el("div", {}, "Untrusted input", levelCell("Untrusted input", untrusted)),
      el("button", { class: "button small", click: () => reload() }, "Refresh"),
    );
    return [labels, earlier, list];
  });
}
