// What goes under a question: its choices, a text field, or an extension's own component.

import { stripVTControlCharacters } from "node:util";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, CURSOR_MARKER, Input } from "@earendil-works/pi-tui";
import { type Key, type Meaning, UNLOCKING } from "./guard.ts";
import type { Choice } from "./view.ts";
import { wrap } from "./wrap.ts";

export type Inner = Component & { focused?: boolean; dispose?(): void };

export interface Drawn {
  rows: readonly string[];
  /** The rows that must be in view. */
  focus?: readonly [number, number];
  /** For each choice, the row after its last. */
  ends?: number[];
}

export interface Body {
  readonly hints: string;
  readonly inner?: Inner;
  /** The key that makes the answer count for always, if it can. */
  readonly alwaysKey?: string;
  /** Whether its rows are the question too, and must all be seen. */
  readonly isQuestion?: boolean;
  draw(width: number): Drawn;
  meaning(key: Key, isEngaged: boolean): Meaning;
  /** The choice that `key` would make. */
  choiceOf?(key: Key): (Choice & { at: number }) | undefined;
  /** Puts the cursor on a choice. False if it was there already. */
  moveTo?(choice: number): boolean;
  /** Puts the cursor on the next choice that adds a rule, or with `false` off any. False if there is none. */
  moveToLasting?(isWanted: boolean): boolean;
  key(key: Key): void;
}

const MOVES = new Set([...UNLOCKING, "home", "end", "shift+tab"]);

const isDismissal = ({ name }: Key): boolean => name === "escape" || name === "ctrl+c";

export class Choices implements Body {
  readonly alwaysKey = "a";
  readonly #choices: Choice[];
  readonly #theme: Theme;
  readonly #done: (choice: number | undefined) => void;
  readonly #start: number;
  #cursor: number;

  constructor(choices: Choice[], start: number, theme: Theme, done: (choice: number | undefined) => void) {
    [this.#choices, this.#cursor, this.#theme, this.#done] = [choices, start, theme, done];
    this.#start = start;
  }

  get hints(): string {
    const letters = this.#choices.flatMap(({ key }) => key ?? []).join("/");
    const keys = ["enter", letters, !letters && this.#choices.length < 10 && "digit"].filter(Boolean);
    return `↑↓ move · ${keys.join(" or ")} choose · esc dismiss`;
  }

  draw(width: number): Drawn {
    const [rows, ends]: [string[], number[]] = [[], []];
    for (const [at, { label }] of this.#choices.entries()) {
      const isOn = at === this.#cursor;
      for (const [index, row] of wrap(label, width - 3).entries()) {
        rows.push(this.#theme.fg(isOn ? "accent" : "text", `${isOn && index === 0 ? " → " : "   "}${row}`));
      }
      ends.push(rows.length);
    }
    return { rows, ends, focus: [ends[this.#cursor - 1] ?? 0, ends[this.#cursor] ?? 0] };
  }

  choiceOf({ name, letter }: Key): (Choice & { at: number }) | undefined {
    const byLetter = this.#choices.findIndex(({ key }) => letter && key === letter);
    // From ten choices up, a digit could be the start of a number.
    const byDigit = /^[1-9]$/.test(letter ?? "") && this.#choices.length < 10 ? Number(letter) - 1 : -1;
    const at = name === "enter" ? this.#cursor : Math.max(byLetter, byDigit);
    const choice = this.#choices[at];
    return choice && { ...choice, at };
  }

  meaning(key: Key): Meaning {
    if (isDismissal(key)) return "dismiss";
    if (this.choiceOf(key)) return "answer";
    return MOVES.has(key.name) ? "move" : "nothing";
  }

  moveTo(choice: number): boolean {
    const before = this.#cursor;
    this.#cursor = Math.max(0, Math.min(this.#choices.length - 1, choice));
    return this.#cursor !== before;
  }

  moveToLasting(isWanted: boolean): boolean {
    const lasting = [...this.#choices.keys()].filter((at) => this.#choices[at]?.isLasting);
    if (isWanted) this.#cursor = lasting.find((at) => at > this.#cursor) ?? lasting[0] ?? this.#cursor;
    else if (lasting.includes(this.#cursor)) this.#cursor = this.#start;
    return lasting.length > 0;
  }

  key(key: Key): void {
    const steps: Record<string, number> = { up: -1, down: 1, home: -Infinity, end: Infinity };
    const choice = this.choiceOf(key);
    if (choice || isDismissal(key)) this.#done(choice?.at);
    else this.moveTo(this.#cursor + (steps[key.name ?? ""] ?? 0));
  }
}

/** One of Pi's own text components, without its frame. */
export class TextField implements Body {
  readonly hints: string;
  readonly alwaysKey = "ctrl+r";
  readonly inner: Inner;

  constructor(inner: Inner, placeholder = "") {
    this.inner = inner;
    this.hints = `${placeholder && `(${placeholder}) `}enter send · esc dismiss`;
  }

  draw(width: number): Drawn {
    const all = this.inner.render(width);
    const hasText = (row: string): boolean =>
      row.includes(CURSOR_MARKER) || /[^\s─]/.test(stripVTControlCharacters(row));
    const rows = all.slice(all.findIndex(hasText), all.findLastIndex(hasText) + 1);
    const caret = Math.max(
      0,
      rows.findIndex((row) => row.includes(CURSOR_MARKER)),
    );
    return { rows, focus: [caret, caret + 1] };
  }

  meaning(key: Key): Meaning {
    if (isDismissal(key)) return "dismiss";
    if (key.name === "enter") return "answer";
    return MOVES.has(key.name) ? "move" : "text";
  }

  key({ data }: Key): void {
    this.inner.handleInput?.(data);
  }
}

export class MaskedInput extends Input {
  override render(width: number): string[] {
    return [
      `> ${"•".repeat(Math.max(0, Math.min([...this.getValue()].length, width - 3)))}${CURSOR_MARKER} `,
    ];
  }
}

/** A component that we know nothing about. Until the person has moved in it, any key may be its answer. */
export class Custom implements Body {
  readonly hints: string;
  readonly isQuestion = true;
  readonly inner: Inner;
  #before: readonly string[] = [];

  constructor(inner: Inner, hints = "") {
    [this.inner, this.hints] = [inner, hints];
  }

  /** What has just changed is where the person's keys act, so that is kept in view. */
  draw(width: number): Drawn {
    const [before, rows] = [this.#before, this.inner.render(width)];
    this.#before = [...rows];
    const differs = (row: string, at: number): boolean => row !== before[at];
    const [first, last] = [rows.findIndex(differs), rows.findLastIndex(differs)];
    return { rows, focus: before.length > 0 && first >= 0 ? [first, last + 1] : undefined };
  }

  meaning(key: Key, isEngaged: boolean): Meaning {
    if (isDismissal(key)) return "dismiss";
    if (MOVES.has(key.name)) return "move";
    if (key.data.startsWith("\x1b[200~") && !isEngaged) return "nothing";
    return isEngaged ? "text" : "answer";
  }

  key({ data }: Key): void {
    this.inner.handleInput?.(data);
  }
}
