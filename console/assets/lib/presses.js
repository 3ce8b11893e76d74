// One gesture presses one button, once. By the second click of a double click, or the repeat of a held key, the page
// may have put another button in its place.

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedPresses() {
  /** @param {MouseEvent} event */
  const isOnButton = ({ target }) => target instanceof Element && target.closest("button") !== null;
  addEventListener("click", (event) => event.detail > 1 && isOnButton(event) && swallow(event), true);
  /** @param {KeyboardEvent} event */
  const isInText = ({ target }) => target instanceof HTMLTextAreaElement;
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && !isInText(event) && swallow(event), true);
}
