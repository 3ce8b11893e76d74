// The daemon's clock decides when things expire, so the page goes by that one.

import { el } from "./dom.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

let offset = 0;

/** @param {string} daemonTime */
export function setClock(daemonTime) {
  offset = Date.parse(daemonTime) - Date.now();
}

export const now = () => Date.now() + offset;

/** @param {number} span in milliseconds */
export function duration(span) {
  if (span >= 2 * DAY) return `${Math.round(span / DAY)} days`;
  if (span >= 2 * HOUR) return `${Math.round(span / HOUR)} h`;
  if (span >= MINUTE) return `${Math.floor(span / MINUTE)} min`;
  return `${Math.ceil(span / 1000)} s`;
}

/** @param {HTMLTimeElement} element */
function count(element) {
  const left = Date.parse(element.dateTime) - now();
  const text = left > 0 ? `${duration(left)} left` : "Expired";
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("soon", left < MINUTE);
}

setInterval(() => {
  for (const element of document.querySelectorAll("time")) if (element.matches(".countdown")) count(element);
}, 1000);

/** @param {string} time */
export function countdown(time) {
  const element = el("time", { class: "countdown", datetime: time, title: `Until ${inUtc(time)} UTC` });
  count(element);
  return element;
}

/**
 * Times are in UTC, as the periods that reviewers type and the files that they export are.
 * @param {string | number} time
 * @param {Intl.DateTimeFormatOptions} [style]
 */
export const inUtc = (time, style = { dateStyle: "medium", timeStyle: "medium" }) =>
  new Date(time).toLocaleString("en-GB", { ...style, timeZone: "UTC" });

/** @param {string} time */
export const utcMoment = (time) => el("time", { datetime: time }, `${inUtc(time)} UTC`);

/** @param {string} time shown with its date unless that is today */
export function moment(time) {
  const isToday = Math.floor(Date.parse(time) / DAY) === Math.floor(now() / DAY);
  return el("time", { datetime: time, title: time }, `${inUtc(time, isToday ? { timeStyle: "medium" } : undefined)} UTC`);
}
