// The grants in force. One that ends keeps its row until the view is left, so that no other moves under the pointer.

import { call } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { onFeed } from "../lib/feed.js";
import { href } from "../lib/router.js";
import { figure, shown } from "../lib/text.js";
import { countdown } from "../lib/time.js";
import { sessionLink } from "../parts/decision.js";
import { emptyState, failedState, heading, loadingState } from "../parts/states.js";
import { table } from "../parts/table.js";
import { toast, toastError } from "../parts/toast.js";

const CHANGES = ["open", "grant", "use", "policy", "revoke"];
// A busy agent can use a grant many times a second.
const PAUSE = 250;

/**
 * The cells that change while a grant is shown.
 * @param {Grant} grant
 */
function liveRow(grant) {
  const [uses, lasts] = [el("span"), el("span", {}, countdown(grant.until))];
  const button = el("button", { class: "button small deny", click: revoke }, "Revoke");
  let hasEnded = false;

  async function revoke() {
    button.disabled = true;
    try {
      await call("grants.revoke", { id: grant.id });
      toast("The grant is revoked.");
    } catch (error) {
      button.disabled = hasEnded;
      toastError(error);
    }
  }

  /** @param {Grant} [current] none once it has ended */
  function update(current) {
    if (current) return fill(uses, figure(current.uses));
    hasEnded = button.disabled = true;
    fill(lasts, el("span", "badge plain", "Ended"));
  }

  return { grant, uses, lasts, button, update };
}

/** @param {ReturnType<typeof liveRow>[]} rows */
const grantTable = (rows) =>
  table(rows, {
    Allows: ({ grant }) => el("strong", {}, shown(grant.text)),
    For: ({ grant: { agent, session, user, workspace } }) => [
      shown(agent),
      " · ",
      session ? sessionLink({ agent, session, user }) : "every session",
      workspace !== undefined && [" in ", el("code", {}, shown(workspace))],
    ],
    "Given by": ({ grant }) => el("a", { href: href("requests", grant.request) }, shown(grant.by)),
    Uses: ({ uses }) => uses,
    Lasts: ({ lasts }) => lasts,
    "": ({ button }) => button,
  });

/** @type {View} */
export function grantsView({ root, signal }) {
  const [list, remark] = [el("div"), el("div", {}, loadingState())];
  const lead =
    "What passes for now without a question. A grant never overrides a denial, or a rule that needs several people.";
  root.append(el("div", "sheet", heading("Grants", lead), list, remark));

  /** @type {Map<Grant["id"], ReturnType<typeof liveRow>>} */
  const rows = new Map();
  let [isDue, isFetching] = [false, false];

  /** @param {Grant[]} grants */
  function draw(grants) {
    const fresh = grants.filter(({ id }) => !rows.has(id));
    for (const grant of fresh) rows.set(grant.id, liveRow(grant));
    const inForce = new Map(grants.map((grant) => [grant.id, grant]));
    for (const [id, row] of rows) row.update(inForce.get(id));
    if (fresh.length > 0) fill(list, grantTable([...rows.values()]));
    const help = "When the same question keeps coming, approve its destination or command for the whole session.";
    fill(remark, grants.length === 0 && emptyState("ticket", "No grants are in force", help));
  }

  async function reload() {
    isDue = true;
    if (isFetching) return;
    isFetching = true;
    while (isDue && !signal.aborted) {
      isDue = false;
      await call("grants.list").then(draw, (error) => fill(remark, failedState(error)));
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
    isFetching = false;
  }

  onFeed(({ kind }) => CHANGES.includes(kind) && reload(), signal);
  reload();
}
