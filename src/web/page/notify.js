// The browser's own notifications, while the page is open but not looked at. All its tabs share one record of what
// has been told.

import { byId, inputById, setText } from "./dom.js";
import { waiting } from "./waiting.js";
import { plural, projectName } from "./words.js";

/** More new requests than this share one notification. */
const APART = 5;
const MANY = "many";
const FINISHED = "finished ";

/** The record has the highest number told for each of this many hosts. */
const HOSTS = 100;

const isPossible = "Notification" in window && "serviceWorker" in navigator && "locks" in navigator;

/** @param {"notify" | "notify-finished"} setting */
function isOn(setting) {
  // Requests are on for whoever has given the permission, until they turn them off.
  const stored = localStorage.getItem(setting) ?? (setting === "notify" ? "on" : "off");
  return isPossible && Notification.permission === "granted" && stored === "on";
}

function showSettings() {
  const isBlocked = isPossible && Notification.permission === "denied";
  for (const setting of /** @type {const} */ (["notify", "notify-finished"])) {
    const input = inputById(setting);
    [input.checked, input.disabled] = [isOn(setting), !isPossible || isBlocked];
    input.onchange = async () => {
      for (const id of ["notify", "notify-finished"])
        localStorage.setItem(id, inputById(id).checked ? "on" : "off");
      if (input.checked) await Notification.requestPermission();
      showSettings();
    };
  }
  const lack = isPossible
    ? ""
    : "They need HTTPS or loopback. On an iPhone, add the page to the home screen.";
  const blocked = isBlocked ? "This browser blocks them. Allow them in its settings for this site." : "";
  setText(byId("notify-note"), lack || blocked || "They come while this page is open, but not in front.");
}

/** @param {State} state */
export async function notify(state) {
  const hasNews = state.isWhole || state.waiting.length + state.endings.length + state.notes.length > 0;
  if (!hasNews || !(isOn("notify") || isOn("notify-finished"))) return;
  // A phone shows a notification only through a worker.
  await navigator.serviceWorker.register("worker.js");
  const worker = await navigator.serviceWorker.ready;
  await navigator.locks.request("notify", async () => {
    for (const shown of await worker.getNotifications()) if (hasEnded(shown.tag, state)) shown.close();
    const { requests, finishes } = takeUntold(state);
    if (document.hasFocus()) return;
    const show = (/** @type {string} */ title, /** @type {string} */ body, /** @type {string} */ tag) =>
      worker.showNotification(title, { body, tag, icon: "icon.png" });
    if (isOn("notify") && requests.length > APART)
      await show(`${plural(waiting.size, "request")} wait`, "", MANY);
    else if (isOn("notify")) {
      for (const { id, agent, project, title } of requests)
        await show(`${agent} asks, in ${projectName(project)}`, title, id);
    }
    if (isOn("notify-finished")) {
      for (const { version, text } of finishes)
        await show("An agent has stopped working", text, FINISHED + version);
    }
  });
}

/**
 * A change names what has ended. That a request is missing here may only mean that another tab is ahead.
 * @param {string} tag
 * @param {State} state
 */
function hasEnded(tag, { isWhole, endings }) {
  if (tag === MANY) return waiting.size === 0;
  return !tag.startsWith(FINISHED) && !waiting.has(tag) && (isWhole || endings.some(({ id }) => id === tag));
}

/** @param {State} state */
function takeUntold(state) {
  /** @type {Map<string, number>} */
  const told = new Map(JSON.parse(localStorage.getItem("told") ?? "[]"));
  /** Numbers rise in the order of arrival. @type {(source: string, number: number) => boolean} */
  const take = (source, number) => {
    if (number <= (told.get(source) ?? 0)) return false;
    told.delete(source);
    told.set(source, number);
    return true;
  };
  const requests = state.waiting.filter(({ id }) => {
    const [host = "", number] = id.split("-");
    return take(host, Number(number)) && waiting.has(id);
  });
  const finishes = state.notes
    .toReversed()
    .filter(({ isFinish, version }) => isFinish && take(FINISHED, version));
  localStorage.setItem("told", JSON.stringify([...told].slice(-HOSTS)));
  return { requests, finishes };
}

/** @param {(id: string | undefined) => void} open Called with the request's id, or with none for an agent. */
export function onNotificationTap(open) {
  if (isPossible)
    navigator.serviceWorker.onmessage = ({ data }) => open(data.startsWith(FINISHED) ? undefined : data);
}

showSettings();
addEventListener("storage", showSettings);
