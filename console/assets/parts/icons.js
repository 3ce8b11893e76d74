/** @type {Record<string, string>} strokes on a grid of 20 by 20 */
const PATHS = {
  back: "M12 4.5 6.5 10l5.5 5.5",
  box: "M10 2.5l6.5 3.5v8L10 17.5 3.5 14V6zM3.5 6 10 9.5 16.5 6M10 9.5v8",
  chart: "M3 16.5h14M5.5 13.5v-4M10 13.5v-10M14.5 13.5v-7",
  check: "M4.5 10.5l3.7 3.7 7.3-8",
  clock: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.5V10l2.5 1.5",
  cross: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  download: "M10 3v9.5M6 9l4 4 4-4M3.5 16.5h13",
  globe: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM3 10h14M10 3c-3.7 4-3.7 10 0 14M10 3c3.7 4 3.7 10 0 14",
  inbox: "M3 11l2-6.5h10l2 6.5v4.5H3zM3 11h4l1 2h4l1-2h4",
  key: "M7 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM9.5 10.5l7-7M14 6l2.2 2.2",
  keyboard: "M2.5 5.5h15v9h-15zM6 8.5h0M8.7 8.5h0M11.3 8.5h0M14 8.5h0M7 11.7h6",
  lock: "M4.5 9h11v7.5h-11zM7 9V6.5a3 3 0 0 1 6 0V9",
  out: "M5.5 14.5l9-9M7.5 5.5h7v7",
  people:
    "M8 4a2.7 2.7 0 1 0 0 5.4A2.7 2.7 0 0 0 8 4zM2.5 16c.7-5 10.3-5 11 0M13.5 4.5a2.5 2.5 0 0 1 0 4.5M15.5 12.5c1.1.7 1.8 1.9 2 3.5",
  pulse: "M2.5 10h3L8 4.5l4 11 2.5-5.5h3",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4",
  stop: "M7 3h6l4 4v6l-4 4H7l-4-4V7zM7 10h6",
  theme: "M16.5 11.7A6.8 6.8 0 0 1 8.3 3.5a6.8 6.8 0 1 0 8.2 8.2z",
  ticket: "M2.5 5h15v3a2 2 0 0 0 0 4v3h-15v-3a2 2 0 0 0 0-4zM12.5 7.5v.5M12.5 12v.5",
  warning: "M10 3.5l7.5 13h-15zM10 8.5v3.2M10 14.2h0",
};

/** @param {string} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
