// Showing text that an agent wrote, so that what is seen is what is there.

import { el } from "./dom.js";

// Controls, format characters (direction overrides among them), spaces, and what fonts leave blank.
const UNSEEN = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
// Next to a Latin letter, one of these is more likely a disguise than a word.
const TWIN = String.raw`[\p{Script=Cyrillic}\p{Script=Greek}\p{Script=Armenian}\p{Script=Cherokee}]`;

/** @param {string} plain the spaces that are shown as they are */
const hiddenBut = (plain) =>
  new RegExp(`((?:(?![${plain}])${UNSEEN}|(?<=[A-Za-z])${TWIN}|${TWIN}(?=[A-Za-z])){1,200})`, "u");

const HIDDEN = hiddenBut(" ");
const HIDDEN_IN_BLOCK = hiddenBut(" \t\n");
// Past this many, escapes are no longer elements of their own, so that no text can stall the page.
const MAX_MARKS = 2000;
/** @type {Record<string, string>} */
const NAMED = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** @param {string} run */
const escaped = (run) => Array.from(run, (one) => NAMED[one] ?? `\\u{${one.codePointAt(0)?.toString(16)}}`).join("");

/**
 * @param {string} text
 * @param {RegExp} hidden
 */
function marked(text, hidden) {
  const pieces = text.split(hidden).map((piece, index) => (index % 2 ? escaped(piece) : piece));
  const marks = pieces
    .slice(0, 2 * MAX_MARKS)
    .map((piece, index) =>
      index % 2 ? el("span", { class: "escape", title: "A hidden or look-alike character" }, piece) : piece,
    );
  return [marks, pieces.slice(2 * MAX_MARKS).join("")];
}

/**
 * One line, set apart so that its direction cannot affect the text around it.
 * @param {string} text
 */
export const shown = (text) => el("bdi", { dir: "ltr" }, marked(text, HIDDEN));

/**
 * One of the daemon's sentences: `quoted` commands are set as code, and citations of records in smaller type.
 * @param {string} text
 */
export const sentence = (text) =>
  text.split(/(`[^`]+`|\(record \d+\))/).map((piece, index) => {
    if (index % 2 === 0) return piece && shown(piece);
    return piece.startsWith("`") ? el("code", "quoted", shown(piece.slice(1, -1))) : el("small", {}, piece);
  });

/**
 * For an element that keeps line breaks and tabs.
 * @param {string} text
 */
export const shownLines = (text) => marked(text, HIDDEN_IN_BLOCK);

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
