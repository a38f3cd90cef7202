// A dialog in Pi's terminal. The sidecar draws it and judges its keys; this shows lines and passes keys on.

import {
  type Component,
  decodePrintableKey,
  parseKey,
  type TUI,
  truncateToWidth,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { rowsLeftFor } from "../pi-internals/tui.ts";
import type { Answered, Failed, Frame, Order, Step } from "./orders.ts";
import type { Showing } from "./showing.ts";
import type { Sidecar } from "./sidecar.ts";

/** It is ours, and not the sidecar's, so that the prompt comes back even if that has stalled. */
const LATER_KEY = "ctrl+l";

/** A handler's own component. The sidecar treats it as it does a child's screen. */
export type Inner = Component & { focused?: boolean; dispose?(): void };

export type Ending = Answered | Failed | { kind: "later" };

export interface Parts {
  tui: TUI;
  sidecar: Sidecar;
  showing: Showing;
  dialog: number;
  inner: Inner | undefined;
  end(ending: Ending): void;
}

export class Panel implements Component {
  /** Without this, PgUp and PgDn would scroll Pi's transcript. */
  readonly capturesViewportInput = true;
  readonly #parts: Parts;
  #size: Order["size"];
  #lines: string[] = [];
  #innerLines = "";
  #timer: NodeJS.Timeout | undefined;
  /** How many orders have yet to get their frame. */
  #unanswered = 0;
  #hasNewKey = false;
  #isFocused = false;
  #isShown = false;
  #isClosed = false;

  constructor(parts: Parts, open: Step) {
    const { tui, sidecar, showing } = parts;
    this.#parts = parts;
    this.#size = [tui.terminal.columns, rowsLeftFor(tui, this, tui.terminal.columns)];
    sidecar.onFrame = (frame) => frame.dialog === parts.dialog && this.#take(frame);
    showing.redraw = () => this.#send("draw");
    this.#send(open);
  }

  get focused(): boolean {
    return this.#isFocused;
  }

  set focused(isFocused: boolean) {
    const { inner } = this.#parts;
    if (inner && "focused" in inner) inner.focused = isFocused;
    if (this.#isShown && !isFocused) this.#send("covered");
    this.#isShown &&= isFocused;
    this.#isFocused = isFocused;
  }

  handleInput(data: string): void {
    if (parseKey(data) === LATER_KEY) {
      this.#parts.end({ kind: "later" });
      return;
    }
    this.#hasNewKey = true;
    this.#send(stepOf(data));
  }

  render(width: number): string[] {
    const rows = rowsLeftFor(this.#parts.tui, this, width);
    if (width !== this.#size[0] || rows !== this.#size[1]) {
      this.#size = [width, rows];
      this.#send("draw");
    }
    this.#followInner();
    // Once the rows have been written, and the input that was waiting has been read.
    if (this.#unanswered === 0 && !this.#isShown) setImmediate(() => this.#markShown());
    // A line wider than the terminal crashes Pi.
    return this.#lines.slice(0, Math.max(1, rows)).map((line) => truncateToWidth(line, width, ""));
  }

  invalidate(): void {
    this.#parts.inner?.invalidate?.();
  }

  dispose(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #markShown(): void {
    if (this.#isShown || !this.#isFocused) return;
    this.#isShown = true;
    this.#send("shown");
  }

  /** Gives the handler's component any keys, and the sidecar its lines if they have changed. */
  #followInner(keys?: string): void {
    const { inner, end } = this.#parts;
    if (!inner) return;
    try {
      if (keys) inner.handleInput?.(keys);
      if (this.#isClosed) return;
      const lines = inner.render(this.#size[0]);
      if (this.#innerLines !== lines.join("\n")) this.#send({ lines });
      this.#innerLines = lines.join("\n");
    } catch (error) {
      queueMicrotask(() => end({ kind: "failed", reason: String(error) }));
    }
  }

  #send(step: Step): void {
    if (this.#isClosed) return;
    const { sidecar, dialog, showing } = this.#parts;
    this.#unanswered++;
    sidecar.order(dialog, step, [this.#size[0], Math.max(1, this.#size[1])], showing.others());
  }

  #take({ rows, wakeAt, events }: Frame): void {
    if (this.#isClosed) return;
    this.#unanswered = Math.max(0, this.#unanswered - 1);
    this.#lines = rows.map(joined);
    clearTimeout(this.#timer);
    // A timer runs before input is read, and a key that came while Pi was busy must count first.
    const wake = (): void => void setImmediate(() => this.#send("wake"));
    if (wakeAt !== null) this.#timer = setTimeout(wake, Math.max(0, wakeAt - performance.now()));
    for (const event of events) {
      if (event.kind === "pressed") this.#followInner(event.keys);
      else this.#parts.end(event);
    }
    // Pi has just drawn for the key itself, and would make another frame wait its turn.
    if (this.#hasNewKey && this.#unanswered === 0) {
      this.#hasNewKey = false;
      this.#parts.tui.renderNow();
    } else {
      this.#parts.tui.requestRender();
    }
  }
}

function joined(pieces: Frame["rows"][number]): string {
  const pad = (line: string, column: number): string => " ".repeat(Math.max(0, column - visibleWidth(line)));
  return pieces.reduce((line, [column, text]) => line + pad(line, column) + text, "");
}

function stepOf(data: string): Step {
  if (data.startsWith("\x1b[200~")) return { paste: data.slice(6).replace("\x1b[201~", "") };
  const text = decodePrintableKey(data) ?? (/^\P{Cc}+$/u.test(data) ? data : undefined);
  return text ? { text } : { key: data === "\n" ? "enter" : (parseKey(data) ?? "") };
}
