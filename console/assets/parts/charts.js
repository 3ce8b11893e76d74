// Stacked columns and bars. Each chart has a table of the same numbers, and no series is told by its colour alone.

import { el } from "../lib/dom.js";
import { figure, shown } from "../lib/text.js";
import { panel } from "./review.js";
import { table } from "./table.js";

/** @typedef {{title: string, lead?: string, by: string, series: Series[], bars: Bar[], none: string}} Chart */

/** @param {Bar} bar */
const totalOf = (bar) => bar.values.reduce((sum, value) => sum + value, 0);

/** @param {number} most an axis ends at this round number, whose half is whole too */
function axisEnd(most) {
  const unit = 10 ** Math.max(Math.floor(Math.log10(most / 2)), 0);
  return 2 * unit * Math.ceil(most / 2 / unit);
}

/**
 * @param {Bar} bar
 * @param {Series[]} series
 * @param {"width" | "height"} along
 * @param {number} full
 */
function pile(bar, series, along, full) {
  const parts = series.map(({ tone }, at) => {
    const part = el("span", `ink ${tone}`);
    part.style.flexGrow = String(bar.values[at]);
    return bar.values[at] > 0 && part;
  });
  const title = series.map((one, at) => `${one.title}: ${figure(bar.values[at])}`).join(", ");
  const element = el("span", { class: "pile", title: along === "height" ? `${bar.label}\n${title}` : title }, parts);
  element.style[along] = `${(100 * totalOf(bar)) / full}%`;
  return element;
}

/** @param {Bar} bar */
const labelOf = ({ label, address }) => (address ? el("a", { href: address }, shown(label)) : shown(label));

/**
 * @param {Chart} chart
 * @param {(most: number) => Child} draw
 */
function framed({ title, lead = "", by, series, bars, none }, draw) {
  const most = Math.max(0, ...bars.map(totalOf));
  if (most === 0) return panel(title, lead, el("p", "nothing", none));
  /** @type {Record<string, (bar: Bar) => Child>} */
  const columns = { [by]: labelOf };
  series.forEach((one, at) => (columns[one.title] = (bar) => figure(bar.values[at])));
  const legend = series.map((one) => el("span", {}, el("span", `ink ${one.tone}`), one.title));
  return panel(
    title,
    lead,
    draw(most),
    el(
      "div",
      "chart-foot",
      el("p", { class: "legend", "aria-hidden": "true" }, legend),
      el("details", {}, el("summary", {}, "Show as a table"), table(bars, columns)),
    ),
  );
}

/** @param {Chart} chart */
export const columnChart = (chart) =>
  framed(chart, (most) => {
    const { title, by, bars, series } = chart;
    const end = axisEnd(most);
    const peak = bars.find((bar) => totalOf(bar) === most);
    const label = `${title}. The most is ${figure(most)}, at ${by} ${peak?.label}. A table of all follows.`;
    /** @param {string[]} texts */
    const marks = (texts) => texts.map((text) => el("span", {}, text));
    return el(
      "div",
      { class: "column-chart", role: "img", "aria-label": label },
      el("div", "scale", marks([end, end / 2, 0].map(figure))),
      el(
        "div",
        "plot",
        bars.map((bar) => el("div", {}, pile(bar, series, "height", end))),
      ),
      el("div", "span", marks([...new Set([bars[0].label, bars[bars.length - 1].label])])),
    );
  });

/** @param {Chart} chart */
export const barChart = (chart) =>
  framed(chart, (most) =>
    el(
      "ol",
      "bar-chart",
      chart.bars.map((bar) =>
        el(
          "li",
          {},
          el("span", "name", labelOf(bar), bar.note && el("small", "quiet", ` · ${bar.note}`)),
          el("strong", {}, figure(totalOf(bar))),
          pile(bar, chart.series, "width", most),
        ),
      ),
    ),
  );
