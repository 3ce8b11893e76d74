// The list of pending requests. Only the first rows are drawn, more as the list is scrolled, and a row that has not
// changed is left alone.

import { el } from "../lib/dom.js";
import { href } from "../lib/router.js";
import { figure, shown } from "../lib/text.js";
import { countdown } from "../lib/time.js";
import { icon } from "./icons.js";
import { scoreBadge } from "./risk.js";

const BATCH = 40;

/** @param {Summary} request */
function whereTo({ destinations = [], more_destinations: more }) {
  const names = destinations.map((name, index) => [index > 0 && ", ", el("strong", {}, shown(name))]);
  return names.length > 0 && el("div", "row-to", "To ", names, more ? ` and ${figure(more)} more` : null);
}

/** @param {Summary} request */
function row(request) {
  const { id, tool, call, host, agent, session, risk, expires, needs, voters } = request;
  const votes =
    needs > 1 && el("span", { class: "badge plain", title: "Approvals" }, icon("people"), `${voters.length}/${needs}`);
  const whose = [host ? [shown(host), " · "] : null, shown(agent), " · ", shown(session)];
  return el(
    "a",
    { class: "row", href: href("requests", id) },
    el("div", "row-line", el("strong", "clip", shown(tool)), votes, risk.score > 0 && scoreBadge(risk.score)),
    whereTo(request),
    el("code", "row-call", shown(call.startsWith(`${tool} `) && tool !== "shell" ? call.slice(tool.length + 1) : call)),
    el("div", "row-line quiet", el("span", "clip", whose), countdown(expires)),
  );
}

export class Rows {
  #list = el("div");
  #more = el("button", { class: "link more", hidden: true, click: () => this.#extend() });
  element = el("div", "rows", this.#list, this.#more);

  /** @type {Map<string, {votes: number, element: HTMLElement}>} */
  #drawn = new Map();
  /** @type {Summary[]} */
  #requests = [];
  #selected = "";
  #limit = BATCH;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && this.#extend());
    observer.observe(this.#more);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  #extend() {
    this.#limit += BATCH;
    this.draw(this.#requests, this.#selected);
  }

  /**
   * @param {Summary[]} requests
   * @param {string} selected
   */
  draw(requests, selected) {
    const moved = selected !== this.#selected;
    [this.#requests, this.#selected] = [requests, selected];
    this.#limit = Math.max(this.#limit, requests.findIndex(({ id }) => id === selected) + 1);
    const wanted = new Map(requests.slice(0, this.#limit).map((request) => [request.id, request]));
    for (const [id, { votes, element }] of this.#drawn) {
      if (wanted.get(id)?.voters.length === votes) continue;
      element.remove();
      this.#drawn.delete(id);
    }
    let next = this.#list.firstElementChild;
    for (const [id, request] of wanted) {
      const drawn = this.#drawn.get(id) ?? { votes: request.voters.length, element: row(request) };
      this.#drawn.set(id, drawn);
      drawn.element.ariaCurrent = id === selected ? "true" : null;
      if (drawn.element === next) next = next.nextElementSibling;
      else this.#list.insertBefore(drawn.element, next);
    }
    this.#more.hidden = requests.length <= wanted.size;
    this.#more.textContent = `Show more (${(requests.length - wanted.size).toLocaleString("en")} left)`;
    if (moved) this.#drawn.get(selected)?.element.scrollIntoView({ block: "nearest" });
  }
}
