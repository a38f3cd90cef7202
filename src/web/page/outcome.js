// Says what the person's own answer has done, and what a rule that it added has settled.

import { call, explain } from "./api.js";
import { button, setText, span } from "./dom.js";
import { say } from "./strips.js";
import { endings } from "./waiting.js";
import { decision, plural } from "./words.js";

/** @typedef {{label: string, sentAt: number, saved: Promise<string[]>}} Lasting An answer that adds a rule. */

/** The latest such answer. @type {{rule: string, since: number, count: number, node: HTMLElement} | undefined} */
let latest;

/**
 * @param {Ending} ending
 * @param {number} count How many identical requests it was for.
 * @param {Lasting | undefined} lasting
 */
export function announce(ending, count, lasting) {
  const words = count > 1 ? `${decision(ending)} · all ${count}` : decision(ending);
  if (!lasting || !ending.rule) return say(words, ending.title);

  const [settled, undo] = [span(""), span("")];
  latest = { rule: ending.rule, since: lasting.sentAt, count, node: settled };
  say(span("", "Allowed. ", settled), lasting.label, undo);
  recount();
  lasting.saved.then(
    (names) => names.length > 0 && undo.append(button("Undo", () => forget(names, lasting.label))),
  );
}

/** Other hosts read a saved rule a moment later, so the count can grow. */
export function recount() {
  if (!latest?.node.isConnected) return;
  const others = [...endings.values()].filter(isSettledByOwnRule).length - latest.count;
  const what = others > 0 ? `also settled ${plural(others, "waiting request")}` : "settled nothing else";
  setText(latest.node, `The new rule ${what}.`);
}

/** @param {(Ending & {heardAt: number}) | undefined} ending */
export function isSettledByOwnRule(ending) {
  if (!latest?.node.isConnected || !ending?.isYes || ending.heardAt < latest.since) return false;
  return latest.rule.split(", ").some((name) => ending.rule?.includes(name));
}

/**
 * @param {string[]} names
 * @param {string} label
 */
async function forget(names, label) {
  try {
    for (const name of names) await call("DELETE", `rules/${encodeURIComponent(name)}`);
    say("The rule is forgotten. What it had allowed has gone ahead.", label);
  } catch (error) {
    say(`${explain(error)} See Rules.`, label);
  }
}
