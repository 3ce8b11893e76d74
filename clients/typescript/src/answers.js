// The daemon's answers. Reading is strict about what a caller acts on, and passes over fields that it does not know.

/** @import { Decision, Labels, Outcome, Received, Status } from "../index.js" */
import { Unavailable } from "./errors.js";

/** @typedef {Record<string, unknown>} Json */

/** @type {(value: unknown) => value is Json} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @type {(key: string) => never} */
const invalid = (key) => {
  throw new Unavailable(`Interlock's answer has no valid "${key}"; is the daemon much newer than this client?`);
};

/** @type {(answer: Json, key: string) => string} */
export const text = (answer, key) => (typeof answer[key] === "string" ? answer[key] : invalid(key));

/** @type {(answer: Json, key: string) => string | undefined} */
const optionalText = (answer, key) => (key in answer ? text(answer, key) : undefined);

/** @type {(answer: Json, key: string) => number} */
const number = (answer, key) => (typeof answer[key] === "number" ? answer[key] : invalid(key));

/** @type {(answer: Json, key: string) => boolean} */
const flag = (answer, key) => key in answer && (typeof answer[key] === "boolean" ? answer[key] : invalid(key));

/** @type {<T>(answer: Json, key: string) => T[]} */
export const list = (answer, key) => (Array.isArray(answer[key]) ? answer[key] : invalid(key));

/** @type {<const T extends string>(answer: Json, key: string, choices: T[]) => T} */
const oneOf = (answer, key, choices) => choices.find((choice) => choice === answer[key]) ?? invalid(key);

/** @type {(answer: Json) => Labels} */
export const readLabels = (answer) => ({ data: number(answer, "data"), untrusted: number(answer, "untrusted") });

/** @type {(answer: Json) => Received} */
export const readReceived = (answer) => ({
  ...readLabels(answer),
  verified: flag(answer, "verified"),
  problem: optionalText(answer, "problem"),
});

/** @type {(answer: Json) => Status} */
export const readStatus = (answer) => ({
  state: oneOf(answer, "state", ["pending", "approved", "denied", "expired", "void"]),
  note: optionalText(answer, "note"),
});

/** @type {(answer: Json, callId: string) => Decision} */
export const readDecision = (answer, callId) => {
  const verdict = oneOf(answer, "verdict", ["allow", "ask", "deny"]);
  if (answer.call_id !== callId) throw new Unavailable("Interlock's answer is about another call");
  const risk = isObject(answer.risk) ? answer.risk : invalid("risk");
  const replayed = flag(answer, "replayed");
  return {
    allowed: verdict === "allow" && !replayed,
    verdict,
    reason: text(answer, "reason"),
    callId,
    record: number(answer, "record"),
    risk: {
      ...readLabels(risk),
      egress: number(risk, "egress"),
      impact: number(risk, "impact"),
      score: number(risk, "score"),
    },
    rules: list(answer, "rules"),
    approval: (verdict === "ask" ? text : optionalText)(answer, "approval"),
    replayed,
    raw: answer,
  };
};

/** @type {(decision: Decision) => Outcome} */
export const readOutcome = (decision) => {
  const answer = decision.raw;
  const outcome = oneOf(answer, "outcome", ["exited", "signaled", "timeout", "out_of_memory", "stopped", "failed"]);
  const exitCode = number(answer, "exit_code");
  return {
    ok: outcome === "exited" && exitCode === 0,
    outcome,
    exitCode,
    stdout: text(answer, "stdout"),
    stderr: text(answer, "stderr"),
    message: optionalText(answer, "message"),
    truncated: flag(answer, "truncated"),
    held: "held" in answer ? list(answer, "held") : [],
    planted: "planted" in answer ? list(answer, "planted") : [],
    decision,
  };
};
