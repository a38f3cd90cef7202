// The two strips under the header. They take room of their own, so nothing is ever hidden under them.

import { box, button, byId, fill, withCode } from "./dom.js";

/** How long news is kept when another request opens. */
const FRESH_MS = 15_000;

let saidAt = 0;

/** Nothing can be answered while the page may be out of date. */
export const connection = Object.assign(new EventTarget(), { isLive: false });

/**
 * @param {boolean} isLive
 * @param {string} [trouble] What is wrong, in place of what was.
 */
export function setLive(isLive, trouble) {
  if (trouble !== undefined) fill(byId("trouble"), trouble, (words) => withCode(words));
  if (connection.isLive === isLive) return;
  connection.isLive = isLive;
  connection.dispatchEvent(new Event("change"));
}

/**
 * It stays until the next news, since a strip that went by itself would move the page under a finger.
 * @param {string | Node} words
 * @param {string | Node} [subject] What they are about.
 * @param {HTMLElement} [action]
 */
export function say(words, subject, action) {
  const close = button("✕", clearNews, { className: "quiet", ariaLabel: "Close this message" });
  const text = box("words", box("", words), subject && box("faint line", subject));
  saidAt = Date.now();
  byId("news").replaceChildren(text, ...(action ? [action] : []), close);
}

/** Old news of another request could pass for news of the one that opens. */
export function clearOldNews() {
  if (Date.now() > saidAt + FRESH_MS) clearNews();
}

export function clearNews() {
  byId("news").replaceChildren();
}
