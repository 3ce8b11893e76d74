import { el, fill } from "../lib/dom.js";
import { messageOf, shown } from "../lib/text.js";
import { icon } from "./icons.js";

export const toasts = el("div", { class: "toasts", role: "status" });

/**
 * @param {string} text
 * @param {boolean} [failed]
 */
export function toast(text, failed = false) {
  const element = el("div", failed ? "toast failed" : "toast", icon(failed ? "warning" : "check"), shown(text));
  fill(toasts, element);
  setTimeout(() => element.remove(), failed ? 10_000 : 4000);
}

/** @param {unknown} error */
export const toastError = (error) => toast(messageOf(error), true);
