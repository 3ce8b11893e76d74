import { el, fill } from "../lib/dom.js";
import { messageOf, shown } from "../lib/text.js";
import { notice } from "./states.js";

/**
 * A modal dialog. With an `action`, it stays open until that has succeeded, and shows why if it has not.
 * @param {string} title
 * @param {Child} content
 * @param {{label: string, tone: string, run: () => Promise<unknown>}} [action]
 */
export function openDialog(title, content, action) {
  // Two presses may both have been waiting for the daemon.
  if (document.querySelector("dialog[open]")) return;
  const dialog = el("dialog", { "aria-label": title });
  const problem = el("div", { role: "alert" });
  const confirm = el("button", `button ${action?.tone}`, action?.label);
  const cancel = el(
    "button",
    { type: "button", class: "button", click: () => dialog.close() },
    action ? "Cancel" : "Close",
  );

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      await action?.run();
      dialog.close();
    } catch (error) {
      fill(problem, notice("bad", "warning", shown(messageOf(error))));
      confirm.disabled = false;
    }
  }

  const buttons = el("div", "buttons", cancel, action && confirm);
  dialog.append(el("form", { submit }, el("h2", {}, title), content, problem, buttons));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
