// A session that has a terminal of its own: what is asked there while the agent works waits in the inbox too.
//
// The local dialog is Pi's own, and works whatever becomes of the root.

import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import type { Component, TUI } from "@earendil-works/pi-tui";
import type { Session, Supervisor, ToolResult, Verdict } from "../pi-internals/sessions.ts";
import { editorCloser } from "../pi-internals/tui.ts";
import type { Meta } from "../wire.ts";
import { Call, Calls, conclude, DISMISSED, isTurnedDown } from "./calls.ts";
import type { Client, Question } from "./client.ts";
import { describe } from "./describe.ts";
import { DISMISSAL, type Dialog, isDismissal, plainDialogs } from "./dialogs.ts";
import { CLOSED, checked, Frames } from "./frames.ts";
import type { Custom } from "./screen.ts";

/** In the options of `custom`, it marks a dialog that shows somebody else's request. */
export const FROM_INBOX = Symbol.for("pi-bridge.from-inbox");

/** How long an answer given here waits to hear that none came before it. */
const ROOT_MS = 500;

/** A dialog on this terminal. */
interface Local<T> {
  answer: Promise<T>;
  close(): void;
  replyOf(answer: T): object;
}

/**
 * Whose work this is. A command or a shortcut is the person's while it runs. What the agent's work leads to stays
 * the agent's, such as a menu that a timer opens once the turn is over.
 */
const origin = new AsyncLocalStorage<"agent" | { isRunning: boolean }>();

export class Mirrored implements Supervisor {
  readonly #session: Session;
  readonly #client: Client;
  readonly #about: Meta;
  readonly #own: ExtensionUIContext;
  readonly #calls = new Calls();

  constructor(session: Session, client: Client, about: Meta) {
    [this.#session, this.#client, this.#about] = [session, client, about];
    const own = { ...session.own.ui };
    this.#own = own;
    session.changeUI({
      select: (title, choices, options) =>
        this.#plain(
          options,
          (it) => own.select(title, choices, it),
          valueReply,
          (ui) => ui.select(title, choices, options),
        ),
      confirm: async (title, message, options) =>
        (await this.#plain(
          options,
          (it) => own.confirm(title, message, it),
          (confirmed) => ({ confirmed }),
          (ui) => ui.confirm(title, message, options),
        )) ?? false,
      input: (title, placeholder, options) =>
        this.#plain(
          options,
          (it) => own.input(title, placeholder, it),
          valueReply,
          (ui) => ui.input(title, placeholder, options),
        ),
      editor: (title, prefill) => this.#editor(title, prefill),
      custom: <T>(...custom: Custom) => this.#custom(custom) as Promise<T>,
    });
  }

  async gate(handler: () => Promise<Verdict>): Promise<Verdict> {
    const call = new Call();
    const verdict = await this.#forAgent(call, handler);
    return call.isDismissed && !verdict?.block ? { block: true, reason: DISMISSED } : verdict;
  }

  veto<T>(handler: () => Promise<T>): Promise<T> {
    return this.command(handler);
  }

  tool(execute: () => Promise<ToolResult>, replacesBuiltIn: boolean): Promise<ToolResult> {
    const call = new Call(replacesBuiltIn);
    return this.#forAgent(call, execute).catch((error: unknown) => call.excuse(error));
  }

  closing<T>(handler: () => Promise<T>): Promise<T> {
    return origin.run("agent", handler);
  }

  async command<T>(handler: () => Promise<T>): Promise<T> {
    if (origin.getStore() === "agent") return handler();
    const command = { isRunning: true };
    try {
      return await origin.run(command, handler);
    } finally {
      command.isRunning = false;
    }
  }

  #forAgent<T>(call: Call, work: () => Promise<T>): Promise<T> {
    return origin.run("agent", () => this.#calls.run(call, work));
  }

  get #isAgents(): boolean {
    const started = origin.getStore();
    return started === "agent" || (!this.#session.isIdle() && !started?.isRunning);
  }

  #plain<T>(
    options: ExtensionUIDialogOptions | undefined,
    open: (options?: ExtensionUIDialogOptions) => Promise<T>,
    replyOf: (answer: T) => object,
    again: Parameters<typeof dialogOf>[0],
  ): Promise<T | undefined> {
    if (!this.#isAgents) return open(options);
    if (isTurnedDown(this.#calls.opening())) return Promise.resolve(undefined);
    const close = new AbortController();
    const answer = open({
      ...options,
      signal: AbortSignal.any([close.signal, options?.signal ?? []].flat()),
    });
    return this.#race({ answer, close: () => close.abort(), replyOf }, dialogOf<T>(again), new Frames());
  }

  #editor(title: string, prefill?: string): Promise<string | undefined> {
    const answer = this.#own.editor(title, prefill);
    const close = this.#isAgents && editorCloser(this.#own);
    if (!close) return answer;
    const dialog = dialogOf<string | undefined>((ui) => ui.editor(title, prefill));
    return this.#race({ answer, close, replyOf: valueReply }, dialog, new Frames());
  }

  async #custom([factory, options]: Custom): Promise<unknown> {
    if (!this.#isAgents || FROM_INBOX in Object(options)) return this.#own.custom(factory, options);
    const drawn = Promise.withResolvers<[readonly string[], Frames]>();
    const withdraw = new AbortController();
    let close = (): void => {};
    const answer = this.#own.custom(async (tui, theme, keys, done) => {
      close = () => done(undefined);
      const component = await factory(tui, theme, keys, done);
      const frames = follow(
        tui,
        component,
        (lines) => drawn.resolve([lines, frames]),
        () => withdraw.abort(),
      );
      return component;
    }, options);
    const first = await Promise.race([drawn.promise, answer.then(() => undefined)]);
    if (!first) return answer;
    const [lines, frames] = first;
    const dialog = {
      contentType: "ui.screen",
      payload: { lines },
      signal: withdraw.signal,
      timeoutMs: Infinity,
    };
    return this.#race({ answer, close, replyOf: () => CLOSED }, { ...dialog, read: () => undefined }, frames);
  }

  /** The first answer wins, and the root says which that was. */
  async #race<T>(local: Local<T>, dialog: Omit<Dialog<T>, "isChoice">, live: Frames): Promise<T | undefined> {
    const calls = this.#calls.opening();
    const withdraw = new AbortController();
    const signal = AbortSignal.any([withdraw.signal, dialog.signal ?? []].flat());
    const remote = this.#ask({ ...dialog, signal, live }).catch(() => undefined);
    let ownReply: object | undefined;
    const answeredHere = local.answer.then((answer) => {
      ownReply = local.replyOf(answer);
      live.settle(ownReply);
      return sleep(ROOT_MS, undefined);
    });
    try {
      const reply = await Promise.race([remote, answeredHere]);
      const answer = isDismissal(reply) ? undefined : dialog.read(Object(reply));
      const isFromElsewhere = isDismissal(reply) ? ownReply !== DISMISSAL : answer !== undefined;
      if (!isFromElsewhere) return await local.answer;
      local.close();
      const isScreen = dialog.contentType === "ui.screen";
      if (answer === undefined) conclude(calls, { kind: "dismissed", isChoice: true, isScreen });
      return answer;
    } finally {
      withdraw.abort();
    }
  }

  async #ask(question: Question): Promise<unknown> {
    const features = await this.#client.features();
    if (!features.has("mirrors") || (question.contentType === "ui.screen" && !features.has("screens")))
      return;
    return this.#client.ask(question, { ...describe(this.#session), ...this.#about, caution: "mirrored" });
  }
}

function valueReply(value: string | undefined): object {
  return value === undefined ? DISMISSAL : { value };
}

/** The request that a call of `ctx.ui` stands for. */
function dialogOf<T>(call: (ui: ReturnType<typeof plainDialogs>) => unknown): Dialog<T> {
  let found: unknown;
  call(
    plainDialogs(async (dialog) => {
      found = dialog;
      return undefined;
    }),
  );
  return found as Dialog<T>;
}

/** Sends on what `component` draws here, and gives it a viewer's keys. Any trouble leaves it local. */
function follow(
  tui: TUI,
  component: Component,
  onDrawn: (lines: readonly string[]) => void,
  giveUp: () => void,
): Frames {
  const render = component.render.bind(component);
  let [width, viewersWidth] = [0, Infinity];
  const send = (lines: readonly string[]): void => {
    try {
      // Never wider than here: a component that caches its lines would then crash Pi.
      const isNarrower = viewersWidth < width;
      if (isNarrower) component.invalidate?.();
      const shown = checked(isNarrower ? render(viewersWidth) : lines);
      if (isNarrower) component.invalidate?.();
      onDrawn(shown);
      frames.show(shown);
    } catch {
      giveUp();
    }
  };
  const frames = new Frames(({ columns, keys }) => {
    viewersWidth = Math.max(12, columns);
    try {
      if (keys) component.handleInput?.(keys);
      send(render(width));
    } catch {
      giveUp();
    }
    tui.requestRender();
  });
  component.render = (columns): readonly string[] => {
    width = columns;
    const lines = [...render(columns)];
    send(lines);
    return lines;
  };
  return frames;
}
