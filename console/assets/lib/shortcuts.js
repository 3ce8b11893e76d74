// One-key commands. Those that are in force are listed by "?".

/** @typedef {{keys: string, does: string, run: (event: KeyboardEvent) => void}} Shortcut "g r" is g, then r */

/** @type {Set<Shortcut>} */
export const shortcuts = new Set();
let prefix = "";

/**
 * @param {Shortcut[]} added
 * @param {AbortSignal} signal
 */
export function addShortcuts(added, signal) {
  if (signal.aborted) return;
  for (const shortcut of added) shortcuts.add(shortcut);
  signal.addEventListener("abort", () => added.forEach((shortcut) => shortcuts.delete(shortcut)));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target instanceof HTMLElement && event.target.matches("input:not([type=radio]), select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const keys = prefix + event.key;
  const known = [...shortcuts];
  prefix = known.some((shortcut) => shortcut.keys.startsWith(`${keys} `)) ? `${keys} ` : "";
  const chosen = known.find((shortcut) => shortcut.keys === keys);
  if (!chosen) return;
  event.preventDefault();
  chosen.run(event);
});
