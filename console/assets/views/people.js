import { call } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { onFeed } from "../lib/feed.js";
import { may, me } from "../lib/me.js";
import { counted, shown } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { openDialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { heading, load } from "../parts/states.js";
import { toast, toastError } from "../parts/toast.js";

const CHANGES = ["open", "enrol", "revoke"];

/** @param {Consent} consent */
const inWords = ({ grants, approvals }) => `${counted(grants, "grant")} and ${counted(approvals, "unused approval")}`;

/**
 * @param {string} name
 * @param {string} id
 * @param {Child} title
 */
async function askToRevoke(name, id, title) {
  // What the key has signed may have changed since the list was drawn.
  const key = (await call("approvers.list")).flatMap(({ keys }) => keys).find((one) => one.id === id);
  if (!key) throw new Error("That key has been revoked already.");
  const content = [
    el("p", {}, title, " will no longer act as ", shown(name), ". Its past votes stay in the log."),
    el(
      "p",
      {},
      `That ends the ${inWords(key.in_force)} that it signed, and any unused link for `,
      shown(name),
      ". What their other keys signed stays.",
    ),
  ];
  const run = async () => toast(`Revoked. That ended ${inWords((await call("approvers.revoke", { name, key: id })).ended)}.`);
  openDialog("Revoke this key", content, { label: "Revoke key", tone: "danger", run });
}

/**
 * @param {string} name
 * @param {PersonKey} key
 */
function keyRow(name, { id, kind, label, passphrase, enrolled }) {
  const title = () => el("strong", {}, shown(label || kind));
  const click = () => askToRevoke(name, id, [title(), " (", el("code", {}, id), ")"]).catch(toastError);
  return el(
    "li",
    {},
    icon(kind === "browser" ? "globe" : "key"),
    el(
      "div",
      {},
      title(),
      el("p", "quiet", el("code", {}, id), passphrase && " · with a passphrase", " · enrolled ", moment(enrolled)),
    ),
    (may("administer") || name === me.name) && el("button", { class: "button small deny", click }, "Revoke"),
  );
}

/** @param {Person} person */
function personCard({ name, roles, groups, keys }) {
  const tags = [
    roles.map((role) => el("span", "badge plain", role)),
    groups.map((group) => el("span", { class: "badge accent", title: "Group" }, icon("people"), shown(group))),
  ];
  const none = el(
    "li",
    "quiet",
    el("p", {}, "No key yet. ", el("code", {}, `interlock console --as ${name}`), " makes a link."),
  );
  return el(
    "section",
    "card person",
    el(
      "header",
      {},
      el("span", "avatar", name[0]),
      el("h2", {}, shown(name), name === me.name && el("span", "quiet", " (you)")),
      el("div", "chips", tags),
    ),
    el("ul", {}, keys.length > 0 ? keys.map((key) => keyRow(name, key)) : none),
  );
}

/** @type {View} */
export function peopleView({ root, signal }) {
  const list = el("div", "stack");
  const lead = [
    "Who can answer, and with which keys. Add somebody with ",
    el("code", {}, "interlock approvers add"),
    ".",
  ];
  root.append(el("div", "sheet", heading("People", lead), list));
  const reload = load(list, async () => (await call("approvers.list")).map(personCard));
  onFeed(({ kind }) => CHANGES.includes(kind) && reload(), signal);
}
