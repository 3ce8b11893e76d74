// What views show in place of their content, and beside it.

import { el, fill } from "../lib/dom.js";
import { messageOf, sentence, shown } from "../lib/text.js";
import { icon } from "./icons.js";

/**
 * @param {string} symbol
 * @param {string} title
 * @param {Child[]} help
 */
export const emptyState = (symbol, title, ...help) =>
  el("div", "empty", el("div", "medal", icon(symbol)), el("h2", {}, title), el("p", {}, help));

/** @param {unknown} error */
export const failedState = (error) => emptyState("warning", "This could not be loaded", sentence(messageOf(error)));

export const loadingState = () => el("div", { class: "loading", role: "status" }, "Loading…");

/**
 * @param {"good" | "warn" | "bad" | "plain"} tone
 * @param {string} symbol
 * @param {Child[]} content
 */
export const notice = (tone, symbol, ...content) => el("div", `notice ${tone}`, icon(symbol), el("div", {}, content));

/**
 * @param {string} title
 * @param {Child[]} lead
 */
export const heading = (title, ...lead) => el("header", "heading", el("h1", {}, shown(title)), el("p", {}, lead));

/**
 * Fills `parent` with what `draw` gives, or with why it failed. Returns a function that does so again.
 * @param {Element} parent
 * @param {() => Promise<Child>} draw
 */
export function load(parent, draw) {
  let latest = 0;
  const again = async () => {
    const mine = ++latest;
    const content = await draw().catch(failedState);
    if (mine === latest) fill(parent, content);
  };
  fill(parent, loadingState());
  again();
  return again;
}
