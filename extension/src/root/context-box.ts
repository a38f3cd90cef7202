// What surrounds a child's dialog in Pi's terminal: who asks and why above it, and a guard on its keys.

import { stripVTControlCharacters } from "node:util";
import { getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  CURSOR_MARKER,
  isKeyRelease,
  Markdown,
  matchesKey,
  type TUI,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import type { Showing } from "./showing.ts";

/** Keys count once the dialog has been up this long with none pressed. */
const QUIET_MS = 300;

/** Rows left to Pi's footer and status lines. */
const RESERVED_ROWS = 7;

const BORDER_ROWS = 2;
const MIN_CONTEXT_ROWS = 3;

/** A longer question scrolls with the context, so that it can't push the choices off the screen. */
const MAX_TITLE_ROWS = 6;

const MAX_MARKDOWN_CHARS = 32_000;
const DEEPLY_NESTED = /^(?: *(?:>|[-*+] |\d+[.)] )){16}/m;

export class ContextBox implements Component {
  /** Without this, PgUp and PgDn would scroll Pi's transcript. */
  readonly capturesViewportInput = true;
  /** The part of the question that the inner component shows. */
  readonly title: string;
  inner: (Component & { focused?: boolean; dispose?(): void }) | undefined;
  readonly #tui: TUI;
  readonly #theme: Theme;
  readonly #showing: Showing;
  readonly #longQuestion: string;
  #text: { width: number; lines: string[]; questionAt: number } | undefined;
  #top: number | undefined;
  #page = 1;
  #isFocused = false;
  /** A key is with the inner component, so a loss of focus now is that dialog closing. */
  #isAnswering = false;
  #quietSince: number | undefined;
  /** The person was writing to Pi, so a pause alone doesn't show that they have looked up. */
  #isLocked: boolean;

  constructor(tui: TUI, theme: Theme, showing: Showing, question: string, hasDraft: boolean) {
    this.#tui = tui;
    this.#theme = theme;
    this.#showing = showing;
    this.#isLocked = hasDraft && !showing.isArmed;
    const isLong = wrapTextWithAnsi(question, Math.max(1, tui.terminal.columns - 2)).length > MAX_TITLE_ROWS;
    this.#longQuestion = isLong ? question : "";
    this.title = isLong ? "The question is above." : question;
    showing.redraw = () => tui.requestRender();
  }

  get focused(): boolean {
    return this.#isFocused;
  }

  set focused(isFocused: boolean) {
    if (this.inner && "focused" in this.inner) this.inner.focused = isFocused;
    this.#isFocused = isFocused;
    // Another dialog has covered this one. Keys meant for that must not fall through.
    if (!isFocused && !this.#isAnswering) this.#showing.isArmed = false;
    this.#quietSince = undefined;
  }

  get wantsKeyRelease(): boolean | undefined {
    return this.inner?.wantsKeyRelease;
  }

  handleInput(data: string): void {
    if (matchesKey(data, "pageUp")) this.#top = Math.max(0, (this.#top ?? 0) - this.#page);
    else if (matchesKey(data, "pageDown")) this.#top = (this.#top ?? 0) + this.#page;
    else if (this.#admits(data)) {
      this.#isAnswering = true;
      this.inner?.handleInput?.(data);
      this.#isAnswering = false;
    }
    this.#tui.requestRender();
  }

  #admits(data: string): boolean {
    if (this.#showing.isArmed || isKeyRelease(data)) return this.#showing.isArmed;
    const now = performance.now();
    if (this.#quietSince === undefined || now - this.#quietSince < QUIET_MS) {
      this.#quietSince &&= now;
      this.#isLocked ||= /^[^\p{Cc}]+$/u.test(data);
      return false;
    }
    if (this.#isLocked && !(["tab", "up", "down"] as const).some((key) => matchesKey(data, key)))
      return false;
    const isUnlocking = this.#isLocked && matchesKey(data, "tab");
    this.#isLocked = false;
    this.#showing.isArmed = true;
    return !isUnlocking;
  }

  render(width: number): string[] {
    this.#quietSince ??= performance.now();
    const { lines, questionAt } = this.#wrapped(width);
    const hint = this.#isLocked
      ? [this.#theme.fg("warning", " You were typing. Press Tab to answer this.")]
      : [];
    const rows = Math.max(6, this.#tui.terminal.rows - RESERVED_ROWS) - hint.length;
    const headRows = lines.length > 0 ? BORDER_ROWS + Math.min(lines.length, MIN_CONTEXT_ROWS) : 1;
    const dialog = clip(this.inner?.render(width) ?? [], Math.max(1, rows - headRows));

    const height = Math.max(1, Math.min(lines.length, rows - dialog.length - BORDER_ROWS));
    const top = Math.max(0, Math.min(this.#top ?? questionAt, lines.length - height));
    this.#top = top;
    this.#page = Math.max(1, height - 1);
    const below = lines.length - top - height;
    const more = [top > 0 && `↑ ${top} more (PgUp)`, below > 0 && `↓ ${below} more (PgDn)`].filter(Boolean);
    const head = this.#head(lines.slice(top, top + height), more.join(" "), width);
    // A line wider than the terminal crashes Pi.
    return [...head, ...dialog, ...hint].map((line) => truncateToWidth(line, width, ""));
  }

  #head(lines: string[], more: string, width: number): string[] {
    const theme = this.#theme;
    const others = this.#showing.others();
    const waiting = others > 0 ? theme.fg("warning", ` · ${others} more waiting`) : "";
    const agent = truncateToWidth(this.#showing.agent, Math.max(8, width - 12 - visibleWidth(waiting)), "…");
    const room = width - 14 - visibleWidth(agent + waiting);
    const task =
      this.#showing.label && room > 1 ? ` · ${truncateToWidth(this.#showing.label, room, "…")}` : "";
    const label = `${theme.fg("accent", theme.bold(agent))} asks${task}${waiting}`;
    if (lines.length === 0) return [` ${label}`];
    const edge = (text: string): string => theme.fg("border", text);
    const rule = (left: string, text: string, right: string): string =>
      edge(left) + text + edge("─".repeat(Math.max(0, width - 2 - visibleWidth(text))) + right);
    const row = (line: string): string =>
      `${edge("│")} ${truncateToWidth(line, Math.max(1, width - 4), "", true)} ${edge("│")}`;
    return [
      rule("╭", ` ${label} `, "╮"),
      ...lines.map(row),
      rule("╰", more && theme.fg("warning", ` ${more} `), "╯"),
    ];
  }

  #wrapped(width: number): { lines: string[]; questionAt: number } {
    if (this.#text?.width !== width) {
      const inner = Math.max(1, width - 4);
      const context = render(this.#showing.lastMessage, inner);
      const question = this.#longQuestion ? wrapTextWithAnsi(this.#longQuestion, inner) : [];
      const lines = [...context, ...question.map((line) => this.#theme.fg("accent", line))];
      this.#text = { width, lines, questionAt: context.length };
      this.#top = undefined;
    }
    return this.#text;
  }

  invalidate(): void {
    this.#text = undefined;
    this.inner?.invalidate?.();
  }

  dispose(): void {
    this.inner?.dispose?.();
  }
}

function render(markdown: string, width: number): readonly string[] {
  if (!markdown) return [];
  // Pi's parser recurses once for each level of nesting, and a large message can freeze it.
  if (markdown.length > MAX_MARKDOWN_CHARS || DEEPLY_NESTED.test(markdown))
    return wrapTextWithAnsi(markdown, width);
  try {
    // Markdown would turn a numeric entity into the very control character that it names.
    return new Markdown(markdown.replaceAll("&#", "&\u200c#"), 0, 0, getMarkdownTheme()).render(width);
  } catch {
    return wrapTextWithAnsi(markdown, width);
  }
}

/** Fits a component into `rows`: first without its blank lines, then as a window around its cursor. */
function clip(lines: readonly string[], rows: number): readonly string[] {
  if (lines.length <= rows) return lines;
  const hasCursor = (line: string): boolean =>
    line.includes(CURSOR_MARKER) || /^\s*[→❯>] /.test(stripVTControlCharacters(line));
  const dense = lines.filter((line) => hasCursor(line) || stripVTControlCharacters(line).trim() !== "");
  const top = Math.max(0, Math.min(dense.findLastIndex(hasCursor) + 2, dense.length) - rows);
  return dense.slice(top, top + rows);
}
