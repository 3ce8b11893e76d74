// Addresses are #/VIEW/PARAM/…, so that they reach no server's log.

import { el, Topic } from "./dom.js";
import { may } from "./me.js";
import { damageBanner, lookForDamage } from "../parts/damage.js";
import { emptyState } from "../parts/states.js";

/** @type {Topic<Route | undefined>} */
const changes = new Topic();
export const onRoute = changes.on.bind(changes);

/** @param {(string | number)[]} parts */
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function currentPath() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}

/**
 * @param {Route[]} routes
 * @param {HTMLElement} main
 * @param {AbortSignal} signal
 */
export function startRouter(routes, main, signal) {
  /** @type {{route?: Route, leave: AbortController, update?: ReturnType<View>}} */
  let open = { leave: new AbortController() };

  function show() {
    const [path, ...params] = currentPath();
    const route = routes.find((one) => (path ? one.path === path : one.tab && may(one.role)));
    if (open.update && open.route === route) return open.update(params);
    open.leave.abort();
    open = { route, leave: new AbortController() };
    const root = el("div", "view");
    main.replaceChildren(root);
    changes.tell(route);
    lookForDamage();
    if (!route) root.append(emptyState("search", "There is no such page", "Choose one of the tabs above."));
    else if (may(route.role)) open.update = route.view({ root, params, signal: open.leave.signal });
    else root.append(emptyState("lock", `This needs the ${route.role} role`, "An administrator can give it to you."));
  }

  main.before(damageBanner);
  addEventListener("hashchange", show, { signal });
  signal.addEventListener("abort", () => open.leave.abort());
  show();
}
