// Whether the log can be relied on. Nothing is called sound here until a check has run to its end.

import { call } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { PERIOD } from "../lib/filters.js";
import { counted, figure, shown } from "../lib/text.js";
import { now, utcMoment } from "../lib/time.js";
import { lookForDamage } from "../parts/damage.js";
import { field, formOf, hint } from "../parts/form.js";
import { explained, finding, panel, reviewSheet, workplace } from "../parts/review.js";
import { alarmNotice, holdList, witnessList } from "../parts/standing.js";
import { load } from "../parts/states.js";
import { table } from "../parts/table.js";

const MAX_REMARKS = 200;

/** @param {Record<string, number>} counts by their titles */
const tally = (counts) =>
  el(
    "dl",
    "counts",
    Object.entries(counts).map(([title, count]) => el("div", {}, el("dt", {}, title), el("dd", {}, figure(count)))),
  );

const checkedNow = () => ["Checked on ", utcMoment(new Date(now()).toISOString()), "."];

/**
 * @param {RunTask} run
 * @param {Choices} trusted
 */
async function verify(run, { key, since, witnesses }) {
  const result = await run("verify", { key, since: since && `${since}\n`, witnesses: witnesses?.split(/[\s,]+/) });
  lookForDamage();
  if (!result.ok) {
    const where = result.record !== undefined && ` Look first at record ${result.record}.`;
    return finding("bad", "The log failed verification.", explained(result.message), where);
  }
  const { records, payloads, erased, votes } = result;
  return [
    finding("good", "The log is intact.", checkedNow(), since && " It has only grown since your checkpoint."),
    tally({ Records: records, Contents: payloads, "Contents erased": erased, "Signed votes": votes }),
    !result.payloads_opened && hint("The keys to the contents were not at hand, so only their presence was checked."),
    hint(
      key ? "Checked against the key that you gave: " : "This shows that the log agrees with the daemon’s own key: ",
      el("code", {}, shown(key ?? result.key)),
    ),
  ];
}

/**
 * @param {RunTask} run
 * @param {Choices} period
 */
async function recompute(run, period) {
  /** @type {Record<string, Remark[]>} kept apart, so that neither can crowd out the other */
  const { exceptions, unchecked } = { exceptions: [], unchecked: [] };
  let all = 0;
  const result = await run("recompute", period, ({ rows = [] }) => {
    all += rows.length;
    for (const row of rows) {
      const list = row.problem ? exceptions : unchecked;
      if (list.length < MAX_REMARKS) list.push(row);
    }
  });
  const remarks = [...exceptions, ...unchecked];
  const { decisions, runs, approvals, erased } = result;
  return [
    result.ok
      ? finding("good", "No exceptions.", checkedNow(), unchecked.length > 0 && " Some records could not be checked.")
      : finding("bad", `${counted(result.exceptions, "exception")}.`, checkedNow()),
    decisions !== undefined &&
      tally({ "Decisions made again": decisions, Runs: runs, "Approvals used": approvals, Erased: erased }),
    remarks.length > 0 &&
      table(remarks, {
        Record: ({ record }) => String(record),
        Finding: ({ problem }) => el("span", `badge ${problem ? "bad" : "plain"}`, problem ? "Exception" : "Not checked"),
        Why: ({ message }) => explained(message),
      }),
    all > remarks.length && hint(`${figure(all - remarks.length)} more are not listed. Choose a shorter period.`),
  ];
}

/** @param {AbortSignal} signal */
function verifyPanel(signal) {
  const work = workplace(signal, "The log was not verified.");
  const checkpoint = el("textarea", { name: "since", rows: 5, spellcheck: "false" });
  const form = formOf(
    (trusted) => work.start("Verifying", (run) => verify(run, trusted)),
    el(
      "details",
      {},
      el("summary", {}, "Check against keys or a checkpoint that you kept"),
      el("div", "fields", field("key", { label: "The log’s key" }), field("witnesses", { label: "Witnesses’ keys" })),
      el("label", "field", "An earlier checkpoint", checkpoint),
      hint("The daemon does the checking. If you doubt whoever runs it, export a bundle and verify that elsewhere."),
    ),
    el("div", {}, el("button", "button primary", "Verify the log")),
  );
  const lead = "Checks that no record or content was changed, removed or reordered, and that each vote is signed.";
  return panel("Integrity", lead, form, work.element);
}

/** @param {AbortSignal} signal */
function recomputePanel(signal) {
  const work = workplace(signal, "The decisions were not checked.");
  const form = formOf(
    (period) => work.start("Making the decisions again", (run) => recompute(run, period)),
    el(
      "div",
      "actions period",
      PERIOD.map((name) => field(name)),
      el("button", "button primary", "Check the decisions"),
    ),
  );
  const lead =
    "Makes each decision again from its recorded policy and facts, and checks that whatever ran was allowed or " +
    "approved. It reads contents, so it is recorded.";
  return panel("Decisions", lead, form, work.element);
}

/** @type {View} */
export function verificationView({ root, signal }) {
  const [alarms, witnesses, holds] = [el("div", "stack work"), el("div", "stack"), el("div", "stack")];
  root.append(
    reviewSheet(
      "Verification",
      "Whether the log can be relied on.",
      alarms,
      verifyPanel(signal),
      recomputePanel(signal),
      panel("Witnesses", "Others’ servers that cosign the log, so that it cannot be rewritten unnoticed.", witnesses),
      panel("Legal holds", "What a hold keeps cannot be erased, by request or by age.", holds),
    ),
  );
  load(witnesses, async () => {
    const status = await call("log.witnesses");
    fill(alarms, status.alarms.map(alarmNotice));
    return witnessList(status);
  });
  load(holds, async () => holdList(await call("holds.list")));
}
