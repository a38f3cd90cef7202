// Keeps the page equal to the server's state, and shows the view that the address names.

import * as agents from "./agents.js";
import { explain, nextState, statusOf } from "./api.js";
import { byId, element, fill, span } from "./dom.js";
import * as decided from "./history.js";
import { choose, showChanges } from "./inbox.js";
import { notify, onNotificationTap } from "./notify.js";
import { hasUntriedCode, showWhyUnpaired, startPairing } from "./pairing.js";
import * as rules from "./rules.js";
import * as settings from "./settings.js";
import { clearNews, connection, say, setLive } from "./strips.js";
import { apply } from "./waiting.js";
import { date } from "./words.js";

const RETRY_MS = 1000;
const REFRESH_MS = 1500;
const NOTES = 20;

/** By its id, what brings each view up to date. The inbox follows the state. */
const VIEWS = new Map([
  ["inbox", undefined],
  ["agents", agents.refresh],
  ["history", decided.refresh],
  ["rules", rules.refresh],
  ["settings", settings.refresh],
]);

let isPaired = false;
/** Ends the current round of following. */
let stop = new AbortController();
/** @type {Note[]} */
let notes = [];

/** Starts again from a whole snapshot. After a sleep, a connection may be dead without knowing it. */
async function follow() {
  stop.abort();
  const own = new AbortController();
  stop = own;
  setLive(false);
  try {
    for (let seen = 0; ; ) {
      const state = await nextState(seen, own.signal);
      if (stop !== own) return;
      draw(state);
      seen = state.version;
    }
  } catch (error) {
    if (stop !== own) return;
    if (statusOf(error) === 401) return unpair(explain(error));
    setLive(false, `${explain(error)} Trying again…`);
    if (!isPaired && hasUntriedCode()) showView();
    setTimeout(() => stop === own && follow(), RETRY_MS);
  }
}

/** @param {State} state */
function draw(state) {
  if (!isPaired) {
    isPaired = true;
    showView();
  }
  apply(state);
  setLive(true, "");
  showChanges(state);
  settings.showHosts(state.hosts);
  notes = [...state.notes, ...(state.isWhole ? [] : notes)].slice(0, NOTES);
  fill(byId("notes"), notes, () => notes.map(note));
  byId("noted").hidden = notes.length === 0;
  notify(state).catch(() => {});
}

/** @param {Note} note */
function note({ text, time }) {
  return element("li", { className: "row" }, [span("words", span("", text), span("faint", date(time)))]);
}

/** @param {string} why */
function unpair(why) {
  // Nothing that it was shown stays in the page.
  if (isPaired) return location.reload();
  setLive(false, "");
  clearNews();
  showWhyUnpaired(why);
  showView();
}

function currentView() {
  const named = location.hash.slice(2);
  if (!isPaired) return "pairing";
  return VIEWS.has(named) ? named : "inbox";
}

function showView() {
  const current = currentView();
  for (const id of ["pairing", ...VIEWS.keys()]) byId(id).hidden = id !== current;
  byId("views").hidden = !isPaired;
  for (const link of byId("views").querySelectorAll("a"))
    link.ariaCurrent = link.hash === `#/${current}` ? "page" : null;
  void refreshView();
}

/** @type {Set<string>} */
const refreshing = new Set();
let complaint = "";

async function refreshView() {
  const view = currentView();
  if (document.hidden || refreshing.has(view)) return;
  refreshing.add(view);
  try {
    await VIEWS.get(view)?.();
    complaint = "";
  } catch (error) {
    // A lost connection has a strip of its own.
    if (statusOf(error) === 409 && complaint !== explain(error)) say(explain(error));
    complaint = explain(error);
  }
  refreshing.delete(view);
}

addEventListener("hashchange", () => isPaired && showView());
addEventListener("online", follow);
addEventListener("offline", follow);
document.addEventListener("visibilitychange", () => document.hidden || follow());
setInterval(() => connection.isLive && refreshView(), REFRESH_MS);
onNotificationTap((id) => {
  location.hash = id ? "#/inbox" : "#/agents";
  if (id) choose(id);
});
startPairing(follow);
