// The pending requests. They are fetched a page at a time, and after that only what has changed is.

import { call } from "./api.js";
import { Topic } from "./dom.js";
import { onFeed } from "./feed.js";
import { may } from "./me.js";
import { now } from "./time.js";

const PAGE = 100;
const RETRY = 3000;
// After these, any request may have changed.
const UPHEAVALS = ["open", "policy", "enrol", "revoke", "halt", "resume"];

/** @type {Map<string, Summary>} */
const pending = new Map();
/** @type {Set<string>} answered while a page that may still list them was on its way */
const closed = new Set();
/** What is to be fetched: everything, what is new, and requests that got a vote. */
const due = { all: true, tail: false, /** @type {Set<string>} */ voted: new Set() };
/** @type {Topic<void>} */
const changes = new Topic();
let newest = 0;
let fetching = false;
let announcing = false;

export const queue = {
  loaded: false,
  /** @type {unknown} */
  error: null,
  on: changes.on.bind(changes),
  size: () => pending.size,
  /** Oldest first. */
  list: () => [...pending.values()].sort((a, b) => a.record - b.record),
  /** @param {string} id */
  close(id) {
    if (fetching) closed.add(id);
    if (pending.delete(id)) announce();
  },
};

// A burst of changes is drawn once.
function announce() {
  if (announcing) return;
  announcing = true;
  setTimeout(() => {
    announcing = false;
    changes.tell();
  }, 30);
}

/**
 * @param {number} after
 * @param {number} limit
 */
async function fetchPage(after, limit) {
  const page = await call("approvals.list", { after, limit });
  for (const request of page) if (!closed.has(request.id)) pending.set(request.id, request);
  queue.loaded = true;
  queue.error = null;
  announce();
  return page;
}

/** @param {number} after */
async function fetchRest(after) {
  const seen = new Set();
  newest = after;
  for (let full = true; full;) {
    // Everything is about to be fetched again.
    if (due.all) return;
    const page = await fetchPage(newest, PAGE);
    for (const request of page) seen.add(request.id);
    newest = page.at(-1)?.record ?? newest;
    full = page.length === PAGE;
  }
  for (const request of pending.values()) {
    if (request.record > after && !seen.has(request.id)) pending.delete(request.id);
  }
}

async function fetchDue() {
  if (fetching || !may("approve")) return;
  fetching = true;
  try {
    while (due.all || due.tail || due.voted.size) {
      const [after, voted] = [due.all ? 0 : newest, due.all ? [] : [...due.voted]];
      Object.assign(due, { all: false, tail: false, voted: new Set() });
      await fetchRest(after);
      for (const request of voted.map((id) => pending.get(id))) if (request) await fetchPage(request.record - 1, 1);
    }
  } catch (error) {
    queue.error = error;
    due.all = true;
    announce();
  }
  fetching = false;
  closed.clear();
}

/** @param {AbortSignal} signal */
export function followQueue(signal) {
  onFeed(({ kind, approval, state }) => {
    if (kind === "use") return;
    if (kind === "approval" && approval && state !== "pending") return queue.close(approval);
    if (kind === "approval" && approval) due.voted.add(approval);
    if (kind === "decision") due.tail = true;
    if (UPHEAVALS.includes(kind)) due.all = true;
    fetchDue();
  }, signal);
  const timers = [
    setInterval(fetchDue, RETRY),
    setInterval(() => pending.forEach(({ id, expires }) => Date.parse(expires) <= now() && queue.close(id)), 1000),
  ];
  signal.addEventListener("abort", () => timers.forEach(clearInterval));
  fetchDue();
}
