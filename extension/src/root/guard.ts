// Tells a person who has turned to a dialog from one who is typing at something else.
// The terminal has the same rules, in `guard.rs`, which says what each meaning is.

const QUIET_MS = 300;
const SETTLE_MS = 400;
const LATE_ENTER_MS = 1100;

export type Meaning = "nothing" | "scroll" | "page-on" | "move" | "mark" | "text" | "answer" | "dismiss";

export interface Key {
  /** As the terminal sent it. */
  data: string;
  /** Such as "enter" or "ctrl+r". */
  name: string | undefined;
  /** The character that it types, narrow and in lower case. */
  letter: string | undefined;
}

export const UNLOCKING = new Set<string | undefined>(["tab", "up", "down", "left", "right"]);

/** When a letter or digit answered on each screen, if no key has come since. */
const answeredAt = new WeakMap<object, number>();

export function noteAnswer(screen: object, key: Key, at: number): void {
  if (key.letter) answeredAt.set(screen, at);
}

/** An Enter soon after a letter has answered ends that answer, and isn't meant for the next dialog. */
export function isLateEnter(screen: object, key: Key, at: number): boolean {
  const then = answeredAt.get(screen) ?? -Infinity;
  answeredAt.delete(screen);
  return key.name === "enter" && at < then + LATE_ENTER_MS;
}

export class Guard {
  isLocked = false;
  /** The person has done something that typing doesn't do. */
  isEngaged = false;
  #shownAt: number | undefined;
  #quietUntil = Infinity;
  #held: { key: Key; due: number } | undefined;
  #previous: { meaning: Meaning; at: number } | undefined;

  /** For a dialog that follows the person's answer to another at once. Only a further answer must wait. */
  static continuing(now: number): Guard {
    const guard = new Guard();
    guard.isEngaged = true;
    guard.#shownAt = guard.#quietUntil = now;
    guard.#previous = { meaning: "page-on", at: now };
    return guard;
  }

  isQuietTime(now: number): boolean {
    return now < this.#quietUntil;
  }

  markShown(now: number): void {
    if (this.#shownAt === undefined) [this.#shownAt, this.#quietUntil] = [now, now + QUIET_MS];
  }

  /** When it will change by itself. */
  nextChange(now: number): number | undefined {
    return (
      this.#held?.due ?? (this.isQuietTime(now) && this.#shownAt !== undefined ? this.#quietUntil : undefined)
    );
  }

  /** The key that was held, if its time has come. */
  takeDue(now: number): Key | undefined {
    const held = this.#held;
    if (!held || now < held.due) return undefined;
    [this.#held, this.isEngaged] = [undefined, true];
    return held.key;
  }

  /** Returns the key to act on now, if any. */
  key(key: Key, meaning: Meaning, at: number): Key | undefined {
    const isEnter = key.name === "enter";
    if (this.#held) {
      // Out of habit, people follow `y` with Enter.
      if (isEnter) return this.#held.key.letter ? this.takeDue(Infinity) : undefined;
      return this.#lock(at);
    }
    if (this.#shownAt === undefined) return this.#lock(at);
    if (meaning === "scroll") return key;
    if (this.isQuietTime(at)) {
      this.isLocked ||= !isEnter && meaning !== "move" && meaning !== "dismiss";
      return this.#prolongQuiet(at);
    }
    if (this.isLocked && meaning !== "dismiss") {
      if (!UNLOCKING.has(key.name)) return this.#prolongQuiet(at);
      this.isLocked = false;
      return undefined;
    }
    return this.#admit(key, meaning, at);
  }

  #admit(key: Key, meaning: Meaning, at: number): Key | undefined {
    const previous = this.#previous;
    this.#previous = { meaning, at };
    if (meaning === "nothing") return this.#lock(at);
    if (meaning === "answer" && previous?.meaning === "page-on" && at < previous.at + SETTLE_MS) {
      this.#previous.meaning = "page-on";
      return undefined;
    }
    const isUnproven = !this.isEngaged || this.isLocked;
    if (meaning === "answer" ? key.letter || isUnproven : meaning === "dismiss" && isUnproven) {
      this.#held = { key, due: at + SETTLE_MS };
      return undefined;
    }
    this.isEngaged ||= meaning === "move" || meaning === "text";
    return key;
  }

  #lock(at: number): undefined {
    [this.isLocked, this.#held] = [true, undefined];
    return this.#prolongQuiet(at);
  }

  #prolongQuiet(at: number): undefined {
    this.#quietUntil = Math.max(this.#quietUntil, at + QUIET_MS);
    return undefined;
  }
}
