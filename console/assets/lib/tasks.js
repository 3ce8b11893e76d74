// A reviewer's long reads of the log, which the daemon streams.

import { inTurn, linesOf, post } from "./api.js";
import { parseExactly } from "./json.js";

/** @param {[string, unknown]} parameter in which "local" must mean the browser's zone, and not the daemon's */
function inOwnZone([name, value]) {
  const isTime = (name === "from" || name === "to") && typeof value === "string";
  return [name, isTime ? value.replace(/local/i, Intl.DateTimeFormat().resolvedOptions().timeZone) : value];
}

/**
 * Gives the task's summary only if all of its output came. Firing `signal` ends the task in the daemon too.
 * @param {string} task
 * @param {object} params
 * @param {(piece: Piece) => void} take
 * @param {AbortSignal} signal
 */
export const runTask = (task, params, take, signal) =>
  inTurn(async () => {
    const request = { task, params: Object.fromEntries(Object.entries(params).map(inOwnZone)) };
    const lines = linesOf(await post("review.run", request, signal));
    // A broken connection and one that was closed early come to the same.
    const next = async () => (await lines.next().catch(() => null))?.value;
    for (let line = await next(); line && !signal.aborted; line = await next()) {
      const piece = parseExactly(line);
      if (piece.error) throw new Error(piece.error);
      if (piece.summary) return piece.summary;
      take(piece);
    }
    throw new Error("The connection to the daemon was lost before the end.");
  });
