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
import { ContextBox } from "./context-box.ts";

/** A request while it is on the screen. Its text has been made safe. */
export interface Showing {
  agent: string;
  lastMessage: string;
  others(): number;
  signal: AbortSignal;
  /** Whether the person has turned to it. Its later screens then take keys at once. */
  isArmed: boolean;
  redraw(): void;
}

export interface DialogOptions extends ExtensionUIDialogOptions {
  /** The option to start on. */
  startAt?: number;
}

type Dialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor" | "custom">;
type Factory<T> = Parameters<typeof custom<T>>[0];
declare const custom: ExtensionUIContext["custom"];

export function contextFor(ctx: ExtensionContext, showing: Showing): ExtensionContext {
  const dialogs = ctx.mode === "tui" ? framed(ctx.ui, showing) : plain(ctx.ui, showing);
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

function framed(ui: ExtensionUIContext, showing: Showing): Dialogs {
  /** `make` gets the title that there is room for; the box shows a longer question itself. */
  const show = async <T>(
    question: string,
    make: (title: string, ...rest: Parameters<Factory<T>>) => ReturnType<Factory<T>>,
    options?: Parameters<typeof custom>[1],
  ): Promise<T | null> => {
    if (showing.signal.aborted) return null;
    const hasDraft = ui.getEditorText().trim() !== "";
    let close = (): void => {};
    try {
      return await ui.custom<T | null>(async (tui, theme, keys, done) => {
        close = () => done(null);
        showing.signal.addEventListener("abort", close);
        const box = new ContextBox(tui, theme, showing, visible(question), hasDraft);
        box.inner = await make(box.title, tui, theme, keys, done);
        return box;
      }, options);
    } finally {
      showing.signal.removeEventListener("abort", close);
    }
  };
  const select = async (question: string, choices: string[], options?: DialogOptions) => {
    const labels = labelsOf(choices);
    const label = await show<string | undefined>(question, (title, _tui, _theme, _keys, done) => {
      const selector = new ExtensionSelectorComponent(title, labels, done, () => done(undefined));
      for (let step = 0; step < (options?.startAt ?? 0); step++) selector.handleInput("j");
      return selector;
    });
    return label == null ? undefined : choices[labels.indexOf(label)];
  };
  return {
    select,
    confirm: async (title, message) =>
      (await select(`${title}\n${message}`, ["Yes", "No"], { startAt: 1 })) === "Yes",
    input: async (question, placeholder) => {
      const hinted = placeholder ? `${question}\n(${placeholder})` : question;
      const text = await show<string | undefined>(
        hinted,
        (title, _tui, _theme, _keys, done) =>
          new ExtensionInputComponent(title, undefined, done, () => done(undefined)),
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
      (await show<T>("", (_title, ...rest) => factory(...rest), options)) as T,
  };
}

/** An RPC client draws the dialogs, so the context goes into their titles as text. */
function plain(ui: ExtensionUIContext, showing: Showing): Dialogs {
  const { signal } = showing;
  const titled = (title: string): string => {
    const waiting = showing.others() > 0 ? ` (${showing.others()} more waiting)` : "";
    return [`${showing.agent} asks${waiting}`, showing.lastMessage, visible(title)]
      .filter(Boolean)
      .join("\n\n");
  };
  return {
    select: async (title, choices) => {
      const labels = labelsOf(choices);
      const label = await ui.select(titled(title), labels, { signal });
      return label === undefined ? undefined : choices[labels.indexOf(label)];
    },
    confirm: (title, message) => ui.confirm(titled(title), visible(message), { signal }),
    input: (title, placeholder) => ui.input(titled(title), placeholder && visible(placeholder), { signal }),
    editor: (title, prefill) => ui.editor(titled(title), prefill && visible(prefill)),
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
