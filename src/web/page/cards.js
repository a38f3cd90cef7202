// The list of cards. It ignores a tap on a card that has just come under the finger.

import { Card } from "./card.js";
import { byId, say } from "./dom.js";

/** Nobody sees a change and takes back a tap in less. */
const SETTLE_MS = 700;

/** @type {Map<string, Card>} */
const cards = new Map();
const list = byId("cards");
let pressedAt = 0;

list.addEventListener("pointerdown", () => {
  pressedAt = performance.now();
});
list.addEventListener(
  "click",
  (event) => {
    const target = /** @type {Element} */ (event.target);
    const card = [...cards.values()].find(({ node }) => node.contains(target));
    const control = target.closest("button, label");
    if (!card || !control) return;
    // A click from the keyboard goes to what has the focus, wherever that has moved.
    if (event.detail > 0 && pressedAt <= card.movedAt + SETTLE_MS) {
      say("That card had just moved, so the tap was ignored.");
    } else if (!card.wasReadFromStart() && !control.matches(".refusal, .quiet")) {
      card.node.scrollIntoView();
      say("This is where that request starts.");
    } else return;
    // Tapping on and on never gets through.
    card.movedAt = performance.now();
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
setInterval(() => {
  for (const card of cards.values()) card.tick();
}, 1000);

/** @param {Entry} entry */
export function isCurrent({ id, version }) {
  return cards.get(id)?.version === version;
}

/** Nothing can be answered while the page may be out of date. @param {boolean} isLive */
export function setLive(isLive) {
  if (list.hasAttribute("disabled") === isLive)
    for (const card of cards.values()) card.movedAt = performance.now();
  list.toggleAttribute("disabled", !isLive);
}

/**
 * Makes the list match the server's, and returns the cards that are new.
 * @param {State} state
 */
export function show({ waiting, takesSecrets }) {
  const place = (/** @type {Card} */ { node }) => node.getBoundingClientRect().bottom;
  const before = new Map([...cards.values()].map((card) => [card, place(card)]));
  const ids = new Set(waiting.map(({ id }) => id));
  for (const [id, { node, starts }] of cards) {
    if (ids.has(id)) continue;
    starts.disconnect();
    // Never on to the next card's buttons, where a second Enter would answer it.
    if (node.contains(document.activeElement)) byId("heading").focus({ preventScroll: true });
    // The end of the next card must not take the place of this one's.
    const { top, bottom } = node.getBoundingClientRect();
    if (top < 0 && bottom > 0) node.scrollIntoView();
    node.remove();
    cards.delete(id);
  }
  const arrived = [];
  /** @type {Element | null} */
  let next = null;
  for (const entry of waiting.toReversed()) {
    const card = cards.get(entry.id) ?? (entry.card && new Card(entry.id, entry.card, takesSecrets));
    if (!card) continue;
    if (!cards.has(entry.id)) arrived.push(card);
    if (!card.node.isConnected) list.insertBefore(card.node, next);
    cards.set(entry.id, card);
    card.update(entry);
    next = card.node;
  }
  for (const [card, was] of before) if (Math.abs(place(card) - was) > 4) card.movedAt = performance.now();
  for (const card of arrived) card.movedAt = performance.now();
  return arrived;
}
