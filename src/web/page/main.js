// Pairs the device, and then keeps the page equal to the server's state.

import { call, explain, nextState, pair, Refusal } from "./api.js";
import { isCurrent, setLive, show } from "./cards.js";
import { button, byId, element, say } from "./dom.js";
import { notify, offerToNotify } from "./notify.js";
import { Screen } from "./screen.js";

const RETRY_MS = 1000;

const code = /** @type {HTMLInputElement} */ (byId("code"));
const name = /** @type {HTMLInputElement} */ (byId("name"));
name.value = /iPhone|iPad|Android|Mac|Windows|Linux(?!.*Android)/.exec(navigator.userAgent)?.[0] ?? "Browser";

/** Ends the current round of following. */
let stop = new AbortController();

/** Starts again from a whole snapshot. After a sleep, a connection may be dead without knowing it. */
async function follow() {
  stop.abort();
  const own = new AbortController();
  stop = own;
  setLive(false);
  try {
    for (let seen = 0; ; ) {
      const state = await nextState(seen, own);
      await fetchLargeCards(state, own.signal);
      draw(state, seen > 0);
      seen = state.version;
    }
  } catch (error) {
    if (stop !== own) return;
    const isUnpaired = error instanceof Refusal && error.status === 401;
    setLive(false);
    byId("offline").hidden = isUnpaired;
    if (isUnpaired) showPairing(true);
    else setTimeout(() => stop === own && follow(), RETRY_MS);
  }
}

/**
 * @param {State} state
 * @param {AbortSignal} signal
 */
async function fetchLargeCards({ waiting }, signal) {
  for (const entry of waiting.filter((entry) => !entry.card && !isCurrent(entry))) {
    try {
      entry.card = /** @type {CardData} */ (await call("GET", `requests/${entry.id}`));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 410)) throw error;
    }
  }
  signal.throwIfAborted();
}

/** @param {boolean} isShown */
function showPairing(isShown) {
  [byId("pairing").hidden, byId("inbox").hidden] = [!isShown, isShown];
  if (isShown) document.title = byId("heading").textContent = "pi-bridge";
}

/**
 * @param {State} state
 * @param {boolean} isNews
 */
function draw(state, isNews) {
  const count = state.waiting.length;
  const heading = count > 0 ? `${count} waiting` : "Nothing is waiting";
  showPairing(false);
  document.title = count > 0 ? `(${count}) pi-bridge` : "pi-bridge";
  if (byId("heading").textContent !== heading) byId("heading").textContent = heading;
  [byId("offline").hidden, byId("idle").hidden] = [true, count > 0];
  const [newest] = show(state);
  setLive(true);
  if (newest && isNews) notify(newest.summary).catch(() => {});
  if (state.undriven && performance.now() < Screen.pressedAt + 3000) say(`Not sent: ${state.undriven}.`);

  const small = (/** @type {string} */ text) => element("small", {}, [text]);
  fill("hosts", state.hosts, (host) => [host]);
  fill("recent", state.recent, ({ time, text, by }) => [
    text,
    small(`${new Date(time).toLocaleTimeString()} · ${by ? `decided by ${by}` : "a notification"}`),
  ]);
  fill("devices", state.devices, ({ id, name, paired, isThis }) => {
    const revoke = () =>
      confirm(`Unpair ${name}?`) && call("DELETE", `devices/${id}`).catch((error) => say(explain(error)));
    return [
      element("span", {}, [
        `${name} (${id})${isThis ? ", this device" : ""}`,
        small(`paired ${new Date(paired).toLocaleString()}`),
      ]),
      Object.assign(button("Revoke", revoke, "quiet"), { ariaLabel: `Revoke ${name} (${id})` }),
    ];
  });
}

/** @type {Map<string, string>} */
const filledWith = new Map();

/**
 * A list that hasn't changed is left alone, and keeps the focus.
 * @template Item
 * @param {string} id
 * @param {Item[]} items
 * @param {(item: Item) => (Node | string)[]} row
 */
function fill(id, items, row) {
  const text = JSON.stringify(items);
  if (filledWith.get(id) !== text)
    byId(id).replaceChildren(...items.map((item) => element("li", {}, row(item))));
  filledWith.set(id, text);
}

/** @param {string} typed */
async function pairWith(typed) {
  if (typed)
    await pair(typed.slice(typed.indexOf("#") + 1), name.value).catch((error) => say(explain(error)));
  code.value = "";
  await follow();
}

function pairByLink() {
  const typed = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  void pairWith(typed);
}

byId("pairing").addEventListener("submit", (event) => {
  event.preventDefault();
  void pairWith(code.value);
});
addEventListener("hashchange", pairByLink);
addEventListener("online", follow);
addEventListener("offline", follow);
document.addEventListener("visibilitychange", () => document.hidden || follow());
offerToNotify();
pairByLink();
