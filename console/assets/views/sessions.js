import { call } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { shown } from "../lib/text.js";
import { sessionLink } from "../parts/decision.js";
import { levelCell } from "../parts/risk.js";
import { emptyState, heading, load } from "../parts/states.js";
import { table } from "../parts/table.js";

const BATCH = 100;

/** @type {View} */
export function sessionsView({ root }) {
  const list = el("div", "stack");
  root.append(
    el(
      "div",
      "sheet",
      heading("Sessions", "What each run of an agent has been exposed to. These labels only rise."),
      list,
    ),
  );
  let limit = BATCH;

  function more() {
    limit *= 2;
    reload();
  }

  const reload = load(list, async () => {
    const sessions = await call("sessions.list", { limit });
    if (sessions.length === 0) {
      const example = el("code", {}, "interlock run -- ls");
      return emptyState(
        "pulse",
        "No sessions yet",
        "One begins with an agent’s first call. Try ",
        example,
        " in a project’s folder.",
      );
    }
    return [
      table(sessions, {
        Session: (session) => el("strong", {}, sessionLink(session)),
        Agent: ({ agent, user }) => [shown(agent), el("span", "quiet", ` · user ${user}`)],
        "Private data": ({ data }) => levelCell("Private data", data),
        "Untrusted input": ({ untrusted }) => levelCell("Untrusted input", untrusted),
      }),
      sessions.length === limit && el("button", { class: "link more", click: more }, "Show more"),
    ];
  });
}
