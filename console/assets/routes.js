// Every view, by the first part of its address. The tabs and their keys are made from this table.

import { exportView } from "./views/export.js";
import { grantsView } from "./views/grants.js";
import { overviewView } from "./views/overview.js";
import { peopleView } from "./views/people.js";
import { recordView } from "./views/record.js";
import { requestsView } from "./views/requests.js";
import { searchView } from "./views/search.js";
import { sessionsView } from "./views/sessions.js";
import { timelineView } from "./views/timeline.js";
import { verificationView } from "./views/verification.js";

/** @type {Route[]} */
export const routes = [
  { path: "requests", title: "Requests", view: requestsView, role: "approve", tab: { icon: "inbox", key: "r" } },
  {
    path: "overview",
    title: "Overview",
    view: overviewView,
    role: "review",
    tab: { icon: "chart", key: "v", label: "Review" },
  },
  { path: "search", title: "Search", view: searchView, role: "review", under: "overview" },
  { path: "verification", title: "Verification", view: verificationView, role: "review", under: "overview" },
  { path: "export", title: "Export", view: exportView, role: "review", under: "overview" },
  { path: "sessions", title: "Sessions", view: sessionsView, tab: { icon: "pulse", key: "s" } },
  { path: "timeline", title: "Timeline", view: timelineView, role: "review", under: "sessions" },
  { path: "records", title: "Decision", view: recordView, role: "review", under: "sessions" },
  { path: "grants", title: "Grants", view: grantsView, role: "approve", tab: { icon: "ticket", key: "g" } },
  { path: "people", title: "People", view: peopleView, tab: { icon: "people", key: "p" } },
];
