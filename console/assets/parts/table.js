import { el } from "../lib/dom.js";

/**
 * On a narrow screen each row becomes a card, with its cells labelled.
 * @template Item
 * @param {Item[]} items
 * @param {Record<string, (item: Item) => Child>} columns by their titles
 */
export function table(items, columns) {
  const cells = Object.entries(columns);
  const head = el(
    "tr",
    {},
    cells.map(([title]) => el("th", { scope: "col" }, title)),
  );
  const rows = items.map((item) =>
    el(
      "tr",
      {},
      cells.map(([title, cell]) => el("td", { "data-label": title }, el("div", {}, cell(item)))),
    ),
  );
  return el("div", "card", el("table", {}, el("thead", {}, head), el("tbody", {}, rows)));
}
