// The forms of the reviewer's views.

import { el } from "../lib/dom.js";
import { FILTERS, PRIVATE } from "../lib/filters.js";

const FIRST = ["from", "to", "verdict", "kind"];

/**
 * @param {string} name
 * @param {Field} field
 */
export function field(name, { label, example, options } = FILTERS[name]) {
  const placeholder = example && `e.g. ${example}`;
  const control = options
    ? el(
        "select",
        { name },
        Object.entries(options).map(([value, title]) => new Option(title, value)),
      )
    : el("input", { name, placeholder, autocomplete: "off", spellcheck: "false", autocapitalize: "off" });
  control.id = `field-${name}`;
  return el("div", "field", el("label", { for: control.id }, label), control);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean} [checked]
 */
export const tick = (name, label, checked) =>
  el("label", "tick", el("input", { type: "checkbox", name, value: "yes", checked }), label);

/** @param {string[]} names */
export const fieldsOf = (names) =>
  el(
    "div",
    "fields",
    names.map((name) => field(name)),
  );

/** @param {Child[]} text */
export const hint = (...text) => el("p", "footnote", text);

export const filterFields = () => [
  fieldsOf(FIRST),
  el(
    "details",
    {},
    el("summary", {}, "More filters"),
    fieldsOf(Object.keys(FILTERS).filter((name) => ![...FIRST, ...PRIVATE].includes(name))),
    hint("Names must match exactly. Times are in UTC unless you add a zone, as in “yesterday 14:30 Europe/Berlin”."),
  ),
  el(
    "details",
    {},
    el("summary", {}, "Search inside the contents"),
    fieldsOf(PRIVATE),
    hint("That you searched is recorded, but not for what. These four stay in this tab, so a link cannot pass them on."),
  ),
];

/** @param {HTMLFormElement} form */
export function choicesIn(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return /** @type {Choices} */ (Object.fromEntries(entries.filter(([, value]) => value)));
}

/**
 * Every choice that is in force ends up in sight.
 * @param {HTMLFormElement} form
 * @param {Choices} choices
 */
export function setChoices(form, choices) {
  for (const control of [...form.querySelectorAll("input"), ...form.querySelectorAll("select")]) {
    const value = choices[control.name] ?? "";
    if (control instanceof HTMLSelectElement) {
      if (![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
      control.value = value;
    } else if (control.type === "checkbox") control.checked = value !== "";
    else control.value = value;
    if (value) control.closest("details")?.setAttribute("open", "");
  }
}

/**
 * @param {(choices: Choices) => void} submitted
 * @param {Child[]} content
 */
export function formOf(submitted, ...content) {
  const form = el("form", "form", content);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitted(choicesIn(form));
  });
  return form;
}
