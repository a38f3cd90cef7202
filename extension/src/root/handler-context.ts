// The context that a handler gets: the root's own, except that its dialogs say who asks and close
// when the request ends. The root's own dialogs are never touched.

import {
  type ExtensionContext,
  ExtensionEditorComponent,
  ExtensionInputComponent,
  ExtensionSelectorComponent,
  type ExtensionUIContext,
  type ExtensionUIDialogOptions,
} from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import { visible, visibleLine } from "../text.ts";
import type { Meta } from "../wire.ts";
import { ContextBox } from "./context-box.ts";
import type { DialogQueue } from "./dialog-queue.ts";
import type { Showing } from "./showing.ts";

export interface HandlerInput<Payload = unknown> {
  /** The root's context. Dialogs opened through it say who asks, and close when the request ends. */
  ctx: ExtensionContext;
  clientId: string;
  contentType: string;
  payload: Payload;
  meta: Meta;
  /** Aborts when the request ends. */
  signal: AbortSignal;
}

/** Resolves to the reply's payload. */
export type Handler = (input: HandlerInput) => unknown;

export interface DialogOptions extends ExtensionUIDialogOptions {
  /** The option to start on. */
  startAt?: number;
}

type Dialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor" | "custom">;
type Factory<T> = Parameters<typeof custom<T>>[0];
declare const custom: ExtensionUIContext["custom"];

/** Shows a dialog in its turn. The signal that it is given aborts when it must close. */
type InTurn = <T>(
  options: ExtensionUIDialogOptions | undefined,
  dialog: (signal: AbortSignal) => Promise<T>,
) => Promise<T | undefined>;

/** A longer delay would make a timer fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function contextFor(ctx: ExtensionContext, showing: Showing, queue: DialogQueue): ExtensionContext {
  const inTurn: InTurn = (options, dialog) => {
    const expiry = new AbortController();
    const signal = AbortSignal.any([showing.signal, expiry.signal, options?.signal ?? []].flat());
    return queue.show(showing, signal, () => {
      // As in Pi, a dialog's own timeout counts from when it appears.
      const timeout = options?.timeout ?? 0;
      if (timeout > 0 && timeout <= MAX_TIMER_MS) setTimeout(() => expiry.abort(), timeout).unref();
      return dialog(signal);
    });
  };
  const dialogs = (ctx.mode === "tui" ? boxed : plain)(ctx.ui, showing, inTurn);
  return Object.create(ctx, { ui: { value: { ...ctx.ui, ...dialogs } } });
}

/** Whether one of Pi's own pickers, such as `/model`, has the keys. Opening a dialog would close it. */
export function isUserBusy(ctx: ExtensionContext): boolean {
  if (ctx.mode !== "tui") return false;
  let focused: object | null | undefined;
  // A widget's factory is the one way to see the TUI without taking the keys.
  ctx.ui.setWidget("pi-bridge", (tui: TUI & { getFocusedComponent?(): object | null }) => {
    focused = tui.getFocusedComponent?.();
    return { render: () => [], invalidate: () => {} };
  });
  ctx.ui.setWidget("pi-bridge", undefined);
  return !!focused && !("getText" in focused);
}

function boxed(ui: ExtensionUIContext, showing: Showing, inTurn: InTurn): Dialogs {
  /** `make` gets the title that there is room for; the box shows a longer question itself. */
  const show = async <T>(
    question: string,
    make: (title: string, ...rest: Parameters<Factory<T>>) => ReturnType<Factory<T>>,
    options?: ExtensionUIDialogOptions,
    placement?: Parameters<typeof custom>[1],
  ): Promise<T | null> => {
    const result = await inTurn(options, async (signal) => {
      const hasDraft = ui.getEditorText().trim() !== "";
      let close = (): void => {};
      try {
        const value = await ui.custom<T | null>(async (tui, theme, keys, done) => {
          close = () => done(null);
          signal.addEventListener("abort", close);
          const box = new ContextBox(tui, theme, showing, visible(question), hasDraft);
          box.inner = await make(box.title, tui, theme, keys, done);
          return box;
        }, placement);
        return { value };
      } finally {
        signal.removeEventListener("abort", close);
      }
    });
    return result ? result.value : null;
  };
  const select = async (question: string, choices: string[], options?: DialogOptions) => {
    const labels = labelsOf(choices);
    const label = await show<string | undefined>(
      question,
      (title, _tui, _theme, _keys, done) => {
        const selector = new ExtensionSelectorComponent(title, labels, done, () => done(undefined));
        for (let step = 0; step < (options?.startAt ?? 0); step++) selector.handleInput("j");
        return selector;
      },
      options,
    );
    return label == null ? undefined : choices[labels.indexOf(label)];
  };
  return {
    select,
    confirm: async (title, message, options) =>
      (await select(`${title}\n${message}`, ["Yes", "No"], { ...options, startAt: 1 })) === "Yes",
    input: async (question, placeholder, options) => {
      const hinted = placeholder ? `${question}\n(${placeholder})` : question;
      const text = await show<string | undefined>(
        hinted,
        (title, _tui, _theme, _keys, done) =>
          new ExtensionInputComponent(title, undefined, done, () => done(undefined)),
        options,
      );
      return text ?? undefined;
    },
    editor: async (question, prefill = "") => {
      const shown = visible(prefill);
      const text = await show<string | undefined>(
        question,
        (title, tui, _theme, keys, done) =>
          new ExtensionEditorComponent(tui, keys, title, shown, done, () => done(undefined)),
      );
      // Text that wasn't edited goes back as it came, control characters included.
      return text?.trim() === shown.trim() ? prefill : (text ?? undefined);
    },
    custom: async <T>(factory: Factory<T>, options?: Parameters<typeof custom>[1]) =>
      (await show<T>("", (_title, ...rest) => factory(...rest), undefined, options)) as T,
  };
}

/** An RPC client draws the dialogs, so the context goes into their titles as text. */
function plain(ui: ExtensionUIContext, showing: Showing, inTurn: InTurn): Dialogs {
  const titled = (title: string): string => {
    const waiting = showing.others() > 0 ? ` (${showing.others()} more waiting)` : "";
    return [
      `${showing.agent} asks${showing.label && ` · ${showing.label}`}${waiting}`,
      showing.lastMessage,
      visible(title),
    ]
      .filter(Boolean)
      .join("\n\n");
  };
  return {
    select: async (title, choices, options) => {
      const labels = labelsOf(choices);
      const label = await inTurn(options, (signal) =>
        ui.select(titled(title), labels, { ...options, signal }),
      );
      return label === undefined ? undefined : choices[labels.indexOf(label)];
    },
    confirm: async (title, message, options) =>
      (await inTurn(options, (signal) =>
        ui.confirm(titled(title), visible(message), { ...options, signal }),
      )) ?? false,
    input: (title, placeholder, options) =>
      inTurn(options, (signal) =>
        ui.input(titled(title), placeholder && visible(placeholder), { ...options, signal }),
      ),
    editor: (title, prefill) =>
      inTurn(undefined, () => ui.editor(titled(title), prefill && visible(prefill))),
    // Pi's own would resolve at once, as if the person had dismissed it.
    custom: () => Promise.reject(new Error("an RPC client can't show a custom dialog")),
  };
}

/** Safe labels, numbered if that is what it takes to tell them apart. */
function labelsOf(choices: string[]): string[] {
  const labels = choices.map(visibleLine);
  const areDistinct = new Set(labels).size === labels.length && !labels.includes("");
  return areDistinct ? labels : labels.map((label, index) => `${index + 1}. ${label}`);
}
