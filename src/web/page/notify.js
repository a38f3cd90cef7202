// The browser's own notifications, while the page is open but not looked at.

import { byId } from "./dom.js";

const isPossible = "Notification" in window && "serviceWorker" in navigator;

export function offerToNotify() {
  const offer = byId("notify");
  offer.hidden = !isPossible || Notification.permission !== "default";
  offer.onclick = () => Notification.requestPermission().then(offerToNotify);
}

/** @param {string} body */
export async function notify(body) {
  if (!isPossible || Notification.permission !== "granted" || document.hasFocus()) return;
  // A phone shows a notification only through a worker.
  await navigator.serviceWorker.register("worker.js");
  await (await navigator.serviceWorker.ready).showNotification("An agent is waiting", {
    body,
    icon: "icon.png",
  });
}
