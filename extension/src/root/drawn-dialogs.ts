// Opens the dialogs of one request in Pi's terminal, each in its turn, and again after "later".

import type { ExtensionUIContext, ExtensionUIDialogOptions, Theme } from "@earendil-works/pi-coding-agent";
import { isDismissal, plainDialogs } from "../child/dialogs.ts";
import { FROM_INBOX } from "../child/mirror.ts";
import type { Custom } from "../child/screen.ts";
import type { Dialogs } from "./handler-context.ts";
import type { Source } from "./orders.ts";
import { type Ending, type Inner, Panel } from "./panel.ts";
import type { Showing } from "./showing.ts";
import type { Sidecar } from "./sidecar.ts";
import { type Turns, timeLimit } from "./turns.ts";

type Tools = Parameters<Custom[0]>;

interface Opening extends ExtensionUIDialogOptions {
  source: Source;
  /** For Pi's report that it is blocked. */
  title?: string;
  isPermission?: boolean;
  /** Makes a handler's own component. */
  make?(tui: Tools[0], theme: Tools[1], keys: Tools[2]): Inner | Promise<Inner>;
}

export class DrawnDialogs {
  readonly #ui: ExtensionUIContext;
  readonly #sidecar: Sidecar;
  readonly #turns: Turns;
  readonly #showing: Showing;
  #hasRung = false;

  constructor(ui: ExtensionUIContext, sidecar: Sidecar, turns: Turns, showing: Showing) {
    [this.#ui, this.#sidecar, this.#turns, this.#showing] = [ui, sidecar, turns, showing];
  }

  /** For the request's handler. */
  get dialogs(): Dialogs {
    const plain = plainDialogs(async ({ contentType, payload, read, signal, timeoutMs: timeout }) => {
      const [{ title }, isPermission] = [Object(payload), contentType === "ui.confirm"];
      const reply = await this.show({
        source: this.#own(contentType, payload),
        title,
        isPermission,
        signal,
        timeout,
      });
      return reply === undefined || isDismissal(reply) ? undefined : read(Object(reply));
    });
    return { ...plain, custom: <T>(...[factory]: Custom) => this.#custom(factory) as Promise<T> };
  }

  /** Resolves to the reply of a handler's own dialog, or to undefined once the dialog must close. */
  async show(opening: Opening): Promise<unknown> {
    if (!this.#hasRung) process.stdout.write("\x07");
    this.#hasRung = true;
    const limit = timeLimit(opening, this.#showing.signal, this.#sidecar.ended);
    const dialog = this.#sidecar.newDialog();
    try {
      for (;;) {
        const ending = await this.#turns.take(this.#showing, limit.signal, (isWanted) => {
          limit.start();
          return this.#open(dialog, opening, isWanted, limit.signal);
        });
        if (ending?.kind === "failed") throw new Error(ending.reason);
        if (ending?.kind === "answered") this.#showing.always ||= ending.always;
        if (ending?.kind !== "later") return ending?.reply;
        this.#turns.putOff(this.#showing);
      }
    } finally {
      this.#sidecar.order(dialog, "close", [0, 0], 0);
    }
  }

  async #open(
    dialog: number,
    opening: Opening,
    isWanted: boolean,
    signal: AbortSignal,
  ): Promise<Ending | undefined> {
    // A pause alone doesn't show that somebody who was writing to Pi has looked up.
    const isTyping = !isWanted && this.#ui.getEditorText().trim() !== "";
    const [showing, sidecar] = [this.#showing, this.#sidecar];
    const message = showing.summary(opening.title ?? "");
    const blocked = { kind: opening.isPermission ? "permission" : "question", message } as const;
    // Never an overlay, whose rows Pi may cut off where the sidecar can't tell.
    const place = { blocked, [FROM_INBOX]: true };
    let close = (): void => {};
    try {
      return await this.#ui.custom<Ending | undefined>(async (tui, theme, keys, end) => {
        close = () => end(undefined);
        signal.addEventListener("abort", close);
        const inner = await opening.make?.(tui, theme, keys);
        const open = { source: opening.source, isTyping, theme: coloursOf(theme) };
        // Pi drops a component that comes after its dialog has closed.
        if (signal.aborted) return { render: () => [], invalidate: () => {} };
        return new Panel({ tui, sidecar, showing, dialog, inner, end }, { open });
      }, place);
    } finally {
      signal.removeEventListener("abort", close);
    }
  }

  async #custom(factory: Custom[0]): Promise<unknown> {
    const finished = new AbortController();
    let result: unknown = null;
    let inner: Inner | undefined;
    const done = (value: unknown): void => {
      if (!finished.signal.aborted) result = value;
      finished.abort();
    };
    const make = async (...tools: [Tools[0], Tools[1], Tools[2]]): Promise<Inner> => {
      inner ??= await factory(...tools, done);
      return inner;
    };
    try {
      await this.show({ source: this.#own("ui.screen", { lines: [] }), signal: finished.signal, make });
      return result;
    } finally {
      inner?.dispose?.();
    }
  }

  #own(contentType: string, payload: unknown): Source {
    return { own: { contentType, payload, meta: this.#showing.meta } };
  }
}

function coloursOf(theme: Theme): Record<string, string> {
  return {
    accent: theme.getFgAnsi("accent"),
    warning: theme.getFgAnsi("warning"),
    added: theme.getFgAnsi("toolDiffAdded"),
    removed: theme.getFgAnsi("toolDiffRemoved"),
  };
}
