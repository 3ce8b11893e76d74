// JavaScript rounds long numbers. An approver must see the account number that the agent sent, to its last digit.

class ExactNumber {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context] missing in older browsers, where the doubt is shown instead
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number") return value;
  const digits = context?.source ?? (Number.isSafeInteger(value) ? String(value) : `about ${value}`);
  return digits === String(value) ? value : new ExactNumber(digits);
}

/** @param {string} text */
export const parseExactly = (text) => JSON.parse(text, keepDigits);

/**
 * @param {unknown} value
 * @returns {string} indented JSON
 */
export function writeExactly(value, indent = "") {
  if (value instanceof ExactNumber) return value.digits;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(
    ([key, item]) => `${inner}${isList ? "" : `${JSON.stringify(key)}: `}${writeExactly(item, inner)}`,
  );
  const body = lines.length ? `\n${lines.join(",\n")}\n${indent}` : "";
  return isList ? `[${body}]` : `{${body}}`;
}
