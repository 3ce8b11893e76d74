// One decision from the log, whatever its verdict.

import { call } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { heedDamage } from "../parts/damage.js";
import { callSection, decisionHead, reasoning, section } from "../parts/decision.js";
import { answerList, verdictBadge } from "../parts/fate.js";
import { scoreBadge } from "../parts/risk.js";
import { load, notice } from "../parts/states.js";

/** @type {View} */
export function recordView({ root, params }) {
  const record = Number(params[0]);
  load(root, async () => {
    const view = heedDamage(await call("records.explain", { record }));
    return el(
      "article",
      "decision",
      decisionHead(view, el("div", "chips", verdictBadge(view), scoreBadge(view.risk.score))),
      view.unjudged &&
        notice("bad", "warning", "Interlock heard of this call only after it had run. The rest is how it was judged then."),
      view.answer && section("The answer", answerList(view)),
      callSection(view, () => call("records.explain", { record, reveal: true })),
      reasoning(view),
    );
  });
}
