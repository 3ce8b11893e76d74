import { Refused, useKey } from "./lib/api.js";
import { followFeed, onFeed } from "./lib/feed.js";
import { loadKey } from "./lib/keystore.js";
import { followMe, me, refreshMe } from "./lib/me.js";
import { ignoreRepeatedPresses } from "./lib/presses.js";
import { followQueue } from "./lib/queue.js";
import { currentPath, startRouter } from "./lib/router.js";
import { showShell } from "./parts/shell.js";
import { applyTheme } from "./parts/theme.js";
import { routes } from "./routes.js";
import { enrol, showLocked, showTrouble } from "./views/gate.js";

async function start() {
  applyTheme();
  ignoreRepeatedPresses();
  if (!isSecureContext) throw new Error("Browsers keep keys only for pages on HTTPS or on loopback. See --public-url.");
  const [first, code] = currentPath();
  if (first === "enrol") await enrol(code ?? "");
  const key = await loadKey();
  if (!key) return showLocked();
  useKey(key);
  await refreshMe();

  const session = new AbortController();
  onFeed((event) => {
    if (event.kind !== "locked") return;
    session.abort();
    showLocked();
  }, session.signal);
  followMe(session.signal);
  followQueue(session.signal);
  // A fleet's database holds requests, and nothing else that a view needs.
  const offered = routes.filter(({ path }) => !me.fleet || path === "requests");
  startRouter(offered, showShell(offered, session.signal), session.signal);
  followFeed(session.signal);
}

start().catch((error) => (error instanceof Refused && error.status === 401 ? showLocked() : showTrouble(error)));
