// The page's copy of what waits, and of how requests have ended.

/** @typedef {Entry & {arrivedAt: number, endsAt: number}} Waiting */

/** How many endings are kept. */
const ENDINGS = 10_000;

/** By id, oldest first. @type {Map<string, Waiting>} */
export const waiting = new Map();

/** By id, oldest first. @type {Map<string, Ending & {heardAt: number}>} */
export const endings = new Map();

/** The requests that this page has sent an answer to, with whatever result. @type {Set<string>} */
export const tried = new Set();

/** What the server says of this device. */
export const device = { id: "", takesSecrets: false };

/** @param {State} state */
export function apply(state) {
  const now = Date.now();
  Object.assign(device, { id: state.device, takesSecrets: state.takesSecrets });
  if (state.isWhole) waiting.clear();
  // These come first: a request whose host was lost and found again has ended, and waits.
  for (const ending of state.endings) {
    waiting.delete(ending.id);
    endings.set(ending.id, { ...ending, heardAt: endings.get(ending.id)?.heardAt ?? now });
  }
  for (const entry of state.waiting) {
    endings.delete(entry.id);
    waiting.set(entry.id, {
      ...entry,
      arrivedAt: now - entry.waitedMs,
      endsAt: now + (entry.leftMs ?? Infinity),
    });
  }
  for (const id of endings.keys()) {
    if (endings.size <= ENDINGS) break;
    endings.delete(id);
  }
}

/** The others that wait and are identical to it. @param {Waiting} request */
export function twinsOf({ id, likeness }) {
  return [...waiting.values()].filter((other) => other.likeness === likeness && other.id !== id);
}
