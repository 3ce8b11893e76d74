// Signing a vote. The statement is put together here, from the same values that the page shows. The daemon never hands
// the browser a finished text to sign.

import { call, signed } from "./api.js";
import { me } from "./me.js";

/**
 * @param {HeldCall} held
 * @param {"approve" | "deny"} verdict
 * @param {GrantTerms} [grant]
 */
function statement({ id, origin, risk, expires, ballot }, verdict, grant) {
  const lines = [
    "interlock vote v1",
    `origin ${origin ?? me.origin}`,
    `request ${id}`,
    `call ${ballot.call}`,
    `risk ${risk.data} ${risk.untrusted} ${risk.egress} ${risk.impact}`,
    `grant ${grant ? `${grant.kind} ${grant.scope} ${grant.until}` : "none"}`,
    `verdict ${verdict}`,
    `expires ${expires}`,
    `approver ${me.name}`,
  ];
  return lines.map((line) => `${line}\n`).join("");
}

/**
 * @param {HeldCall} held
 * @param {"approve" | "deny"} verdict
 * @param {string} note
 * @param {GrantTerms} [grant]
 */
export async function castVote(held, verdict, note, grant) {
  const proof = await signed(statement(held, verdict, grant));
  return call(`approvals.${verdict}`, { id: held.id, note: note || undefined, grant, ...proof });
}
