// The context that a handler gets: the root's own, except that its dialogs say who asks and close
// when the request ends. The root's own dialogs are never touched.

import {
  type ExtensionContext,
  ExtensionEditorComponent,
  type ExtensionUIContext,
  type ExtensionUIDialogOptions,
} from "@earendil-works/pi-coding-agent";
import { Input } from "@earendil-works/pi-tui";
import { FROM_INBOX } from "../child/mirror.ts";
import { visible, visibleLine } from "../text.ts";
import type { Meta } from "../wire.ts";
import { type Body, Choices, Custom, MaskedInput, TextField } from "./bodies.ts";
import { ContextBox, type Question } from "./context-box.ts";
import type { DialogQueue } from "./dialog-queue.ts";
import { RemoteScreen, type Screen } from "./remote-screen.ts";
import type { Showing } from "./showing.ts";
import type { Choice } from "./view.ts";
import { fit } from "./wrap.ts";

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
  /** What a view says of each option. */
  choices?: Partial<Choice>[];
  /** What to draw in place of the title, where there is a terminal to draw it on. */
  question?: Question;
  /** Whether to mask what is typed. */
  isSecret?: boolean;
}

/** Permission gates ask yes or no through a select. */
const LETTERS = new Map([
  ["yes", "y"],
  ["no", "n"],
]);

type Dialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor" | "custom">;
type Boxed = Dialogs & { screen(screen: Screen): Promise<unknown> };
type Factory<T> = Parameters<typeof custom<T>>[0];
declare const custom: ExtensionUIContext["custom"];

/** Shows a dialog in its turn. The signal that it is given aborts when it must close. */
type InTurn = <T>(
  options: ExtensionUIDialogOptions | undefined,
  dialog: (signal: AbortSignal) => Promise<T>,
) => Promise<T | undefined>;

/** About what Pi and the box take, beside a screen. */
const SURROUNDING_ROWS = 9;

/** A longer delay would make a timer fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function contextFor(ctx: ExtensionContext, showing: Showing, queue: DialogQueue): ExtensionContext {
  const dialogs = (ctx.mode === "tui" ? boxed : plain)(ctx.ui, showing, turnsOf(showing, queue));
  return Object.create(ctx, { ui: { value: { ...ctx.ui, ...dialogs } } });
}

/** Resolves once the person has dismissed it, or its request has ended. */
export async function showScreen(
  ctx: ExtensionContext,
  showing: Showing,
  queue: DialogQueue,
  screen: Screen,
): Promise<void> {
  await boxed(ctx.ui, showing, turnsOf(showing, queue)).screen(screen);
}

function turnsOf(showing: Showing, queue: DialogQueue): InTurn {
  return (options, dialog) => {
    const expiry = new AbortController();
    const signal = AbortSignal.any([showing.signal, expiry.signal, options?.signal ?? []].flat());
    return queue.show(showing, signal, () => {
      // As in Pi, a dialog's own timeout counts from when it appears.
      const timeout = options?.timeout ?? 0;
      if (timeout > 0 && timeout <= MAX_TIMER_MS) setTimeout(() => expiry.abort(), timeout).unref();
      return dialog(signal);
    });
  };
}

function boxed(ui: ExtensionUIContext, showing: Showing, inTurn: InTurn): Boxed {
  const show = async <T>(
    title: string,
    make: (...tools: Parameters<Factory<T>>) => Body | Promise<Body>,
    options?: DialogOptions,
    placement?: Parameters<typeof custom>[1],
  ): Promise<T | null> => {
    if (!showing.hasRung) process.stdout.write("\x07");
    showing.hasRung = true;
    const blocks = options?.question?.blocks.map((block) => ({ ...block, text: visible(block.text) })) ?? [];
    const question = { title: visible(options?.question?.title ?? title), blocks };
    const message = fit(`${showing.agent} asks: ${question.title}`, 120);
    const blocked = { kind: options?.blockedKind ?? "question", message };
    const result = await inTurn(options, async (signal) => {
      const hasDraft = ui.getEditorText().trim() !== "";
      let close = (): void => {};
      try {
        const open: Factory<T | null> = async (tui, theme, keys, done) => {
          close = () => done(null);
          signal.addEventListener("abort", close);
          return new ContextBox(tui, theme, showing, question, await make(tui, theme, keys, done), hasDraft);
        };
        // Never an overlay, whose rows Pi may cut off where the box can't tell.
        const place = { blocked: placement?.blocked ?? blocked, [FROM_INBOX]: true };
        return { value: await ui.custom(open, place) };
      } finally {
        signal.removeEventListener("abort", close);
      }
    });
    return result ? result.value : null;
  };
  const select = async (title: string, texts: string[], options?: DialogOptions) => {
    const choices = labelsOf(texts).map((label, at) => ({
      key: LETTERS.get(label.toLowerCase()),
      isRefusal: false,
      isLasting: false,
      ...options?.choices?.[at],
      label,
    }));
    const start = options?.startAt ?? 0;
    const at = await show<number | undefined>(
      title,
      (_tui, theme, _keys, done) => new Choices(choices, start, theme, done),
      options,
    );
    return at == null ? undefined : texts[at];
  };
  return {
    screen: (screen) =>
      show<undefined>("", (tui, _theme, _keys, done) => {
        const rows = (): number => Math.max(1, tui.terminal.rows - SURROUNDING_ROWS);
        return new RemoteScreen(screen, rows, () => done(undefined));
      }),
    select,
    confirm: async (title, message, options) => {
      const choices = [{}, { isRefusal: true }];
      const asked = { blockedKind: "permission" as const, ...options, startAt: 1, choices };
      return (await select(`${title}\n${message}`, ["Yes", "No"], asked)) === "Yes";
    },
    input: async (title, placeholder, options?: DialogOptions) => {
      const text = await show<string | undefined>(
        title,
        (_tui, _theme, _keys, done) => {
          return new TextField(
            Object.assign(options?.isSecret ? new MaskedInput() : new Input(), {
              onSubmit: done,
              onEscape: () => done(undefined),
            }),
            visibleLine(placeholder ?? ""),
          );
        },
        options,
      );
      return text ?? undefined;
    },
    editor: async (title, prefill = "") => {
      const shown = visible(prefill);
      const text = await show<string | undefined>(
        title,
        (tui, _theme, keys, done) =>
          new TextField(new ExtensionEditorComponent(tui, keys, "", shown, done, () => done(undefined))),
      );
      // Text that wasn't edited goes back as it came, control characters included.
      return text?.trim() === shown.trim() ? prefill : (text ?? undefined);
    },
    custom: async <T>(factory: Factory<T>, placement?: Parameters<typeof custom>[1]) =>
      (await show<T>("", async (...tools) => new Custom(await factory(...tools)), undefined, placement)) as T,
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
