// Sends a screen's frames and its end: only the newest frame, and no faster than anybody could see.

import type { Live, ScreenInput } from "../wire.ts";

const FRAME_MS = 16;
const LINES = 1000;
const BYTES = 256 * 1024;

/** What the log shows for a screen that ran to its end. Its result stays with the extension. */
export const CLOSED = { closed: true };

/** Never cut, since that would hide part of a question. */
export function checked(lines: readonly string[]): readonly string[] {
  if (lines.length > LINES || lines.reduce((bytes, line) => bytes + Buffer.byteLength(line), 0) > BYTES) {
    throw new Error(`a screen is limited to ${LINES} lines and ${BYTES / 1024} KiB`);
  }
  return lines;
}

export class Frames implements Live {
  /** Whether a viewer has pressed anything. */
  hasHadKeys = false;
  readonly #onInput: (input: ScreenInput) => void;
  #tell: Parameters<Live["start"]>[0] | undefined;
  #sent = "";
  #newest: readonly string[] | undefined;
  #reply: object | undefined;
  #isWriting = false;
  #pause: NodeJS.Timeout | undefined;

  constructor(onInput: (input: ScreenInput) => void = () => {}) {
    this.#onInput = onInput;
  }

  start(tell: Parameters<Live["start"]>[0]): void {
    this.#tell = tell;
    if (this.#reply) this.settle(this.#reply);
    else this.#flush();
  }

  input(input: ScreenInput): void {
    if (this.#reply) return;
    this.hasHadKeys ||= input.keys !== "";
    // What a key changes is sent at once.
    clearTimeout(this.#pause);
    this.#pause = undefined;
    this.#onInput(input);
  }

  show(lines: readonly string[]): void {
    this.#newest = [...checked(lines)];
    this.#flush();
  }

  /** Tells the root how it ended here. The root's response says whether that came first. */
  settle(reply: object): void {
    this.#reply = reply;
    void this.#tell?.("ui.settled", { reply });
  }

  #flush(): void {
    const [tell, lines] = [this.#tell, this.#newest];
    if (!tell || !lines || this.#reply || this.#isWriting || this.#pause) return;
    const [sent, text] = [this.#sent, lines.join("\n")];
    [this.#sent, this.#newest] = [text, undefined];
    if (sent === text) return;
    this.#isWriting = true;
    void tell("ui.screen.frame", { lines }).then(() => {
      this.#isWriting = false;
      this.#flush();
    });
    this.#pause = setTimeout(() => {
      this.#pause = undefined;
      this.#flush();
    }, FRAME_MS).unref();
  }
}
