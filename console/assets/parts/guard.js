// Keeps an answer from landing on a request that its giver has not had the chance to see.

// Longer than a double click, and than it takes to notice that the page has changed.
const SETTLE = 800;

export class Guard {
  /** It has been in view, and left alone, for a moment. */
  settled = false;
  /** The end of the call has been on the screen. */
  seen = false;
  /** To be placed right after the call. */
  marker = document.createElement("div");

  #timer = 0;
  #changed;
  #observer;

  /**
   * @param {HTMLElement} scroller that holds the call
   * @param {() => void} changed
   * @param {AbortSignal} signal
   */
  constructor(scroller, changed, signal) {
    this.#changed = changed;
    /** @param {IntersectionObserverEntry[]} entries */
    const look = (entries) => {
      this.seen ||= entries.some((entry) => entry.isIntersecting);
      changed();
    };
    // What is above the screen counts too, since one turn of the wheel can carry the marker across it.
    this.#observer = new IntersectionObserver(look, { root: scroller, rootMargin: "100000px 0px 0px" });
    this.marker.className = "marker";
    document.addEventListener("visibilitychange", () => this.wait(), { signal });
    signal.addEventListener("abort", () => {
      clearTimeout(this.#timer);
      this.#observer.disconnect();
    });
  }

  /** The call was drawn, or drawn anew. */
  start() {
    this.seen = false;
    this.#observer.disconnect();
    this.#observer.observe(this.marker);
    this.wait();
  }

  /** Starts the moment again. A key that comes too early does this, so that hammering on one never gets through. */
  wait() {
    this.settled = false;
    clearTimeout(this.#timer);
    this.#changed();
    if (document.hidden) return;
    this.#timer = setTimeout(() => {
      this.settled = true;
      this.#changed();
    }, SETTLE);
  }
}
