// One dialog in Pi's terminal: who asks and why, the question, and a body. It knows what has been seen.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  decodeKittyPrintable,
  isKeyRelease,
  parseKey,
  type TUI,
  truncateToWidth,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { rowsLeftFor } from "../pi-internals/tui.ts";
import type { Body, Drawn } from "./bodies.ts";
import { Guard, isLateEnter, type Key, type Meaning, noteAnswer } from "./guard.ts";
import { Scroll } from "./scroll.ts";
import type { Showing } from "./showing.ts";
import type { Block } from "./view.ts";
import { fit, markdownRows, wrap } from "./wrap.ts";

/** With less room nothing can be approved. */
const LEAST_WIDTH = 12;
const LEAST_ROWS = 4;

const DIFF_COLOURS: Record<string, ThemeColor> = {
  "+": "toolDiffAdded",
  "-": "toolDiffRemoved",
  "@": "muted",
};

/** Safe text. */
export interface Question {
  title: string;
  blocks: Block[];
}

export class ContextBox implements Component {
  /** Without this, PgUp and PgDn would scroll Pi's transcript. */
  readonly capturesViewportInput = true;
  readonly #tui: TUI;
  readonly #theme: Theme;
  readonly #showing: Showing;
  readonly #question: Question;
  readonly #text: string;
  readonly #body: Body;
  readonly #contextView = new Scroll(Infinity);
  readonly #questionView = new Scroll();
  readonly #bodyView = new Scroll();
  readonly #seenChoices = new Set<number>();
  #guard: Guard;
  #wrapped: { width: number; context: readonly string[]; question: string[] } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isFocused = false;
  #isLegible = false;
  #hasSeenEnd = false;
  #bodyLength = 0;
  #followsFocus = true;
  /** Where the last message is. With no room for its box, it can take the question's place. */
  #context: "boxed" | "hidden" | "instead" = "hidden";
  /** A key is with the body, so a loss of focus now is this dialog closing. */
  #isAnswering = false;

  /** With `hasDraft` the person was writing to Pi, so a pause alone doesn't show that they have looked up. */
  constructor(tui: TUI, theme: Theme, showing: Showing, question: Question, body: Body, hasDraft: boolean) {
    [this.#tui, this.#theme, this.#showing, this.#question, this.#body] = [
      tui,
      theme,
      showing,
      question,
      body,
    ];
    this.#text = JSON.stringify(question);
    this.#guard = showing.isArmed ? Guard.continuing(performance.now()) : new Guard();
    this.#guard.isLocked = hasDraft && !showing.isArmed;
    showing.redraw = () => tui.requestRender();
  }

  get focused(): boolean {
    return this.#isFocused;
  }

  set focused(isFocused: boolean) {
    const { inner } = this.#body;
    if (inner && "focused" in inner) inner.focused = isFocused;
    // Another dialog has covered this one. Keys meant for that must not fall through.
    if (this.#isFocused && !isFocused && !this.#isAnswering) {
      this.#showing.isArmed = false;
      this.#guard = Object.assign(new Guard(), { isLocked: this.#guard.isLocked });
    }
    this.#isFocused = isFocused;
  }

  get wantsKeyRelease(): boolean | undefined {
    return this.#body.inner?.wantsKeyRelease;
  }

  handleInput(data: string): void {
    const [key, guard] = [keyOf(data), this.#guard];
    if (isKeyRelease(data)) {
      if (guard.isEngaged && !guard.isLocked) this.#body.key(key);
      return;
    }
    if (isLateEnter(this.#tui, key, performance.now())) return;
    const wasLocked = guard.isLocked;
    const admitted = guard.key(key, this.#meaning(key), performance.now());
    this.#showing.always &&= !guard.isLocked;
    if (guard.isLocked) this.#body.moveToLasting?.(false);
    // In a component of unknown keys, nothing else could show that the person has turned to it.
    guard.isEngaged ||= wasLocked && !guard.isLocked && !!this.#body.isQuestion;
    if (admitted) this.#apply(admitted);
    this.#wakeLater();
    this.#tui.requestRender();
  }

  /** Wakes for the guard's first change after `since`, even if a slow write has let that pass. */
  #wakeLater(since = performance.now()): void {
    clearTimeout(this.#timer);
    const at = this.#guard.nextChange(since);
    if (at === undefined) return;
    const wake = (): void => {
      const key = this.#guard.takeDue(performance.now());
      if (key) {
        noteAnswer(this.#tui, key, performance.now());
        this.#apply(key);
      }
      this.#wakeLater();
      this.#tui.requestRender();
    };
    // A timer runs before input is read, and a key that came while Pi was busy must count first.
    this.#timer = setTimeout(() => setImmediate(wake), Math.max(0, at - performance.now()) + 1);
  }

  get #hasSeenQuestion(): boolean {
    return this.#isLegible && this.#hasSeenEnd && this.#context !== "instead";
  }

  #meaning(key: Key): Meaning {
    if (key.name === "pageUp" || key.name === "pageDown") return "scroll";
    if (key.name === "end" && !this.#hasSeenQuestion) return "scroll";
    if (this.#isAlwaysKey(key)) return "mark";
    const meaning = this.#body.meaning(key, this.#guard.isEngaged);
    const choice = this.#body.choiceOf?.(key);
    const commits = meaning === "answer" || (meaning === "text" && this.#body.isQuestion);
    // A choice with a letter of its own says all in that letter.
    const isInformed = this.#hasSeenQuestion && (!choice || choice.key || this.#seenChoices.has(choice.at));
    return commits && !isInformed && !choice?.isRefusal ? "page-on" : meaning;
  }

  #isAlwaysKey({ name, letter }: Key): boolean {
    return !!this.#alwaysKey && (name === "ctrl+r" || letter === this.#alwaysKey);
  }

  get #alwaysKey(): string | undefined {
    return this.#showing.takesAlways ? this.#body.alwaysKey : undefined;
  }

  #apply(key: Key): void {
    const meaning = this.#meaning(key);
    const choice = this.#body.choiceOf?.(key);
    this.#followsFocus = meaning !== "scroll" && meaning !== "page-on";
    if (meaning === "mark") {
      this.#showing.always = !this.#body.moveToLasting?.(true) && !this.#showing.always;
    } else if (this.#followsFocus) {
      this.#showing.isArmed = this.#isAnswering = true;
      this.#body.key(key);
      this.#isAnswering = false;
    } else if (key.name === "end") {
      this.#context = "hidden";
      (this.#body.isQuestion ? this.#bodyView : this.#questionView).top = Infinity;
    } else if (this.#hasSeenQuestion && choice && this.#body.moveTo?.(choice.at)) {
      this.#followsFocus = true;
    } else {
      this.#scroll(key.name !== "pageUp", meaning === "scroll");
    }
  }

  /** Pages through the context, the question and the body as one text. */
  #scroll(isDown: boolean, includesContext: boolean): void {
    const pageContext = (): boolean =>
      includesContext && this.#context !== "hidden" && this.#contextView.page(isDown);
    if (this.#context === "instead") {
      if (!pageContext() && isDown) this.#context = "hidden";
    } else if (isDown) {
      void (pageContext() || this.#questionView.page(true) || this.#bodyView.page(true));
    } else if (!this.#bodyView.page(false) && !this.#questionView.page(false) && !pageContext()) {
      if (this.#context === "hidden" && this.#showing.lastMessage) this.#context = "instead";
    }
  }

  render(width: number): string[] {
    const [guard, drawnAt] = [this.#guard, performance.now()];
    // Once the rows have been written, and the input that was waiting has been read.
    setImmediate(() => {
      if (this.#isFocused) guard.markShown(performance.now());
      this.#wakeLater(drawnAt);
    });
    const room = rowsLeftFor(this.#tui, this, width);
    this.#isLegible = width >= LEAST_WIDTH && room >= LEAST_ROWS;
    const rows = this.#isLegible
      ? this.#rows(width, room - 2)
      : wrap("Too small for a question. Esc dismisses it.", Math.max(1, width)).slice(0, Math.max(1, room));
    // A line wider than the terminal crashes Pi.
    return rows.map((row) => truncateToWidth(row, width, ""));
  }

  /** `room` is what the head's first row and the footer leave. The last message gives way, and then the body. */
  #rows(width: number, room: number): string[] {
    const { context, question } = this.#wrap(width);
    const body = this.#body.draw(width);
    // A component that grows may have gone on to another question.
    if (this.#body.isQuestion && body.rows.length > this.#bodyLength) this.#hasSeenEnd = false;
    this.#bodyLength = body.rows.length;
    const wanted = this.#body.isQuestion ? 0 : question.length;
    const bodyRows = Math.min(
      body.rows.length,
      wanted < room ? room - wanted : Math.max(1, Math.floor(room / 3)),
    );
    const questionRows = Math.min(wanted, room - bodyRows);
    const spare = room - questionRows - bodyRows;
    const gap = spare >= 4 + Math.min(context.length, 4) ? [""] : [];
    const contextRows = Math.min(context.length, spare - 3 * gap.length - 1);
    if (contextRows > 0) this.#context = "boxed";
    else if (this.#context === "boxed") this.#context = "hidden";

    const isInstead = this.#context === "instead";
    const [view, text] = isInstead ? [this.#contextView, context] : [this.#questionView, question];
    const upper = this.#marked(view, text, isInstead && wanted === 0 ? room : questionRows, 2);
    const lower =
      isInstead && wanted === 0
        ? []
        : this.#marked(
            this.#bodyView,
            body.rows,
            bodyRows,
            3,
            this.#followsFocus && (this.#hasSeenEnd || !this.#body.isQuestion) ? body.focus : undefined,
          );
    if (!isInstead) this.#noteSeen(body);
    const isCut = body.rows.length > bodyRows && bodyRows < 3;
    const head = this.#head(contextRows > 0 ? this.#contextView.cut(context, contextRows) : [], width);
    return [
      ...head,
      ...gap,
      ...upper,
      ...(upper.length > 0 ? gap : []),
      ...lower,
      ...gap,
      this.#footer(isCut, width),
    ];
  }

  /** From `least` rows up, one of them says how much is out of view. */
  #marked(
    view: Scroll,
    rows: readonly string[],
    height: number,
    least: number,
    focus?: Drawn["focus"],
  ): string[] {
    const hasMarker = rows.length > height && height >= least;
    const shown = view.cut(rows, height - Number(hasMarker), focus);
    return hasMarker ? [...shown, this.#theme.fg("warning", ` ${view.marker}`)] : shown;
  }

  #noteSeen({ ends = [] }: Drawn): void {
    const { seen } = this.#showing;
    const text = this.#text;
    // A question with several choices comes back after each, and needn't be read again.
    if (!this.#body.isQuestion && this.#questionView.showsEnd) seen.add(text);
    this.#hasSeenEnd ||= this.#body.isQuestion ? this.#bodyView.showsEnd : seen.has(text);
    for (const [choice, end] of ends.entries())
      if (this.#bodyView.shows(end - 1)) this.#seenChoices.add(choice);
  }

  #head(context: string[], width: number): string[] {
    const theme = this.#theme;
    const others = this.#showing.others();
    const waiting = others > 0 ? ` · ${others} more waiting` : "";
    const agent = fit(this.#showing.agent, Math.max(6, width - 12 - waiting.length));
    const isHidden = context.length === 0 && this.#showing.lastMessage;
    const why = isHidden && width > 60 ? " (PgUp: why)" : "";
    const room = width - 14 - visibleWidth(agent + waiting + why);
    const task = this.#showing.label && room > 1 ? ` · ${fit(this.#showing.label, room)}` : "";
    const label = ` ${theme.fg("accent", theme.bold(agent))} asks${task}${theme.fg("warning", waiting)}${theme.fg("dim", why)} `;
    const edge = (text: string): string => theme.fg("border", text);
    const rule = (left: string, text: string, right: string): string =>
      edge(left) + text + edge("─".repeat(Math.max(0, width - 2 - visibleWidth(text))) + right);
    if (context.length === 0) return [rule("─", label, "─")];
    const row = (line: string): string =>
      `${edge("│")} ${truncateToWidth(line, width - 4, "", true)} ${edge("│")}`;
    const { marker } = this.#contextView;
    return [
      rule("╭", label, "╮"),
      ...context.map(row),
      rule("╰", marker && theme.fg("warning", ` ${marker} `), "╯"),
    ];
  }

  #footer(isBodyCut: boolean, width: number): string {
    const warn = (text: string): string => ` ${this.#theme.fg("warning", fit(text, width - 1))}`;
    const isQuiet = this.#guard.isQuietTime(performance.now());
    if (this.#guard.isLocked)
      return warn(`Locked: you were typing${isQuiet ? "…" : ". Press Tab to answer this."}`);
    if (isQuiet) return warn("…");
    const [hints, alwaysKey] = [this.#body.hints, this.#alwaysKey];
    const all = [isBodyCut && "↑↓ more", hints, alwaysKey && `${alwaysKey.replace("+", "-")} always`]
      .filter(Boolean)
      .join(" · ");
    return this.#showing.always
      ? warn(`ALWAYS for this request · ${all}`)
      : ` ${this.#theme.fg("dim", fit(all, width - 1))}`;
  }

  #wrap(width: number): { context: readonly string[]; question: string[] } {
    if (this.#wrapped?.width === width) return this.#wrapped;
    const theme = this.#theme;
    const paint = (text: string, colour: ThemeColor): string[] =>
      wrap(text, width - 2).map((row) => ` ${theme.fg(colour, row)}`);
    const paintBlock = ({ kind, text }: Block): readonly string[] => {
      if (kind === "markdown") return markdownRows(text, width - 2).map((row) => ` ${row}`);
      if (kind !== "diff") return paint(text, kind === "command" ? "warning" : "text");
      return text
        .split("\n")
        .flatMap((line) => paint(line, DIFF_COLOURS[line.charAt(0)] ?? "toolDiffContext"));
    };
    const { title, blocks } = this.#question;
    const { cwd, lastMessage } = this.#showing;
    const showsPlace = cwd && (cwd !== process.cwd() || blocks.some(({ kind }) => kind !== "text"));
    const question = [
      showsPlace ? paint(`in ${cwd}`, "dim") : [],
      paint(title, "accent"),
      blocks.flatMap(paintBlock),
    ].flat();
    this.#questionView.top = 0;
    this.#wrapped = { width, context: lastMessage ? markdownRows(lastMessage, width - 4) : [], question };
    return this.#wrapped;
  }

  invalidate(): void {
    this.#wrapped = undefined;
    this.#body.inner?.invalidate?.();
  }

  dispose(): void {
    this.#guard = new Guard();
    this.#isFocused = false;
    clearTimeout(this.#timer);
    this.#body.inner?.dispose?.();
  }
}

function keyOf(data: string): Key {
  const character = decodeKittyPrintable(data) ?? (/^\P{Cc}+$/u.test(data) ? data : undefined);
  const narrow = character?.replace(/[！-～]/g, (wide) => wide.normalize("NFKC"));
  return { data, name: data === "\n" ? "enter" : parseKey(data), letter: narrow?.toLowerCase() };
}
