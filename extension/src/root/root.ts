// A root Pi's end of the bridge: an answerer of its sidecar. It lasts for the process, across reloads.

import { once } from "node:events";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isUserBusy } from "../pi-internals/tui.ts";
import { visible, visibleLine } from "../text.ts";
import { Connection, type Message, type Meta, Refusal, SECRET, SOCKET, TOKEN } from "../wire.ts";
import { DrawnDialogs } from "./drawn-dialogs.ts";
import { contextWith, type Handler } from "./handler-context.ts";
import { rpcDialogs } from "./rpc-dialogs.ts";
import { fill } from "./rpc-form.ts";
import { Showing } from "./showing.ts";
import { type Address, Sidecar } from "./sidecar.ts";
import { Turns } from "./turns.ts";
import type { View } from "./view.ts";

/** A sidecar that dies more often than this in a minute stays dead. */
const MAX_RESTARTS = 5;

const SCREEN = "ui.screen";

export interface Session {
  ctx: ExtensionContext;
  isPromptOpen(): boolean;
  /** Offers `registerHandler` to the other extensions. */
  announce(registerHandler: (contentType: string, handler: Handler) => void): void;
}

interface Request {
  id: number;
  contentType: string;
  payload: unknown;
  meta: Meta;
  /** Only a built-in dialog has one. */
  view?: View;
}

interface Notification {
  message?: unknown;
  notifyType?: unknown;
}

export class Root {
  readonly #args: string[];
  /** A copy of the sidecar's queue, oldest first. */
  readonly #waiting = new Map<number, Request>();
  #handlers = new Map<string, Handler>();
  #link: Promise<void> | undefined;
  #sidecar: Sidecar | undefined;
  #connection: Connection | undefined;
  #starting: NodeJS.Timeout | undefined;
  #deaths: number[] = [];
  #session: Session | undefined;
  /** The requests whose handlers have been started in this session. */
  readonly #handling = new Map<number, { withdraw: AbortController; showing: Showing }>();
  readonly #turns = new Turns({
    isFree: (hasAbandoned) => {
      if (!this.#session) return false;
      const { ctx, isPromptOpen } = this.#session;
      // An RPC client's editor can't be withdrawn, and one that is left open must block nobody.
      const isOurs = ctx.mode !== "tui" && hasAbandoned;
      return (isOurs || !isPromptOpen()) && !isUserBusy(ctx);
    },
    remind: (count) => {
      const ui = this.#session?.ctx.ui;
      const text = `${count} waiting for you · /inbox or alt+i brings ${count > 1 ? "them" : "it"} back`;
      ui?.setWidget("pi-bridge-later", count > 0 ? [ui.theme.fg("warning", text)] : undefined);
    },
  });

  constructor(args: string[]) {
    this.#args = args;
  }

  /** A session has started. Requests that were open in the one before come back. */
  async enter(session: Session): Promise<void> {
    this.#session = session;
    this.#link ??= this.#start(undefined);
    await this.#link;
    if (!this.#sidecar) return;
    // The sidecar keeps the old types until the new set is whole, so that a reload refuses nothing.
    const handlers = new Map<string, Handler>();
    this.#handlers = handlers;
    let isWhole = false;
    session.announce((contentType, handler) => {
      handlers.set(contentType, handler);
      if (isWhole) this.#sidecar?.hold(this.#types);
    });
    isWhole = true;
    this.#sidecar.hold(this.#types);
    this.#startHandlers();
  }

  /** Opens again what the person has put off. */
  bringBack(): void {
    if (!this.#turns.bringBack()) this.#session?.ctx.ui.notify("Nothing is waiting.", "info");
  }

  leave(): void {
    this.#session?.ctx.ui.setWidget("pi-bridge-later", undefined);
    this.#session = undefined;
    this.#withdraw(...this.#handling.keys());
  }

  async #start(revive: Address | undefined): Promise<void> {
    try {
      const sidecar = new Sidecar(this.#args, this.#types, revive, (line) => this.warn(line));
      const { endpoint, token, answeringToken, variables } = await sidecar.ready;
      this.#sidecar = sidecar;
      const connection = new Connection(endpoint, answeringToken, Infinity);
      this.#connection = connection;
      connection.onEvent = (event) => this.#receive(event);
      await connection.ready;
      await connection.request({
        contentType: "bridge.watch",
        payload: { views: true, screens: true, secrets: true },
      });
      Object.assign(process.env, variables, { [SOCKET]: endpoint, [TOKEN]: token });
      void connection.closed.then(() => this.#restart({ endpoint, token }));
    } catch (error) {
      this.#giveUp((error as Error).message);
    }
  }

  #restart(address: Address): void {
    this.#sidecar?.kill();
    this.#waiting.clear();
    this.#withdraw(...this.#handling.keys());
    this.#deaths = [...this.#deaths.filter((time) => time > Date.now() - 60_000), Date.now()];
    if (this.#deaths.length > MAX_RESTARTS) {
      this.#giveUp("the host keeps dying");
      return;
    }
    this.warn("the host died, and the questions that waited have failed. Starting it again.");
    this.#link = this.#start(address);
  }

  #giveUp(reason: string): void {
    this.#sidecar?.kill();
    this.#sidecar = undefined;
    delete process.env[SOCKET];
    delete process.env[TOKEN];
    this.warn(`subagents can't ask you anything: ${reason}`);
  }

  warn(message: string): void {
    this.#session?.ctx.ui.notify(`pi-bridge: ${visible(message)}`, "warning");
  }

  #receive({ contentType, payload, meta }: Message): void {
    if (contentType === "bridge.arrived") {
      const request = payload as Request;
      // This Pi's own dialog is on its screen already.
      if (request.meta.caution === "mirrored" && request.meta.pid === process.pid)
        process.stdout.write("\x07");
      else this.#waiting.set(request.id, request);
    } else if (contentType === "bridge.left") {
      const { id } = payload as Request;
      this.#waiting.delete(id);
      this.#withdraw(id);
    } else if (contentType === "ui.notify" && !this.#handlers.has(contentType)) {
      this.#notify(payload as Notification | null, meta ?? {});
    } else if (this.#session && this.#handlers.has(contentType)) {
      const event = { id: 0, contentType, payload, meta: meta ?? {} };
      this.#handle(event, this.#showing(event, new AbortController().signal)).catch((error: Error) =>
        this.warn(`the handler of ${contentType} failed: ${error.message}`),
      );
    }
    for (const { showing } of this.#handling.values()) showing.redraw();
    this.#startHandlers();
  }

  /** Every handler starts at once, and only its dialogs wait their turn. */
  #startHandlers(): void {
    // Not in this tick: at a session's start, other extensions have yet to register theirs.
    this.#starting ??= setTimeout(() => {
      this.#starting = undefined;
      for (const request of this.#waiting.values()) {
        if (this.#session && !this.#handling.has(request.id)) void this.#answer(request);
      }
    }).unref();
  }

  async #answer(request: Request): Promise<void> {
    const withdraw = new AbortController();
    const showing = this.#showing(request, withdraw.signal);
    this.#handling.set(request.id, { withdraw, showing });
    const offer = async (answer: unknown): Promise<void> => {
      // What a closed dialog resolves to is nobody's answer.
      if (withdraw.signal.aborted) return;
      await this.#connection?.request({
        contentType: "bridge.answer",
        payload: { id: request.id, answer, always: showing.always, answerer: "pi" },
      });
    };
    try {
      await offer(await this.#handle(request, showing));
    } catch (error) {
      if (error instanceof Refusal && error.code === "ended") return;
      await offer({ fail: `${request.contentType}: ${error}` }).catch(() => {});
    }
  }

  /** Resolves to the `answer` of `bridge.answer`. */
  async #handle(request: Request, showing: Showing): Promise<unknown> {
    if (!this.#session) throw new Error("the session has ended");
    const { id, contentType, payload, meta, view } = request;
    const own = this.#session.ctx;
    const handler =
      contentType === SECRET || contentType === SCREEN ? undefined : this.#handlers.get(contentType);
    const drawn =
      own.mode === "tui" && this.#sidecar && new DrawnDialogs(own.ui, this.#sidecar, this.#turns, showing);
    if (drawn && !handler && (view || contentType === SCREEN)) {
      const [first] = view?.parts ?? [];
      const isPermission = first?.choices.some(({ isRefusal }) => isRefusal);
      // The sidecar gives the answer itself, and so ends the request.
      await drawn.show({ source: { held: id }, title: first?.title, isPermission });
      return { fail: "the dialog closed with no answer" };
    }
    if (contentType === SECRET) {
      // An RPC client can't mask what is typed.
      this.warn(`${showing.agent} asks for a secret. Answer it with \`pi-bridge attach\`.`);
      return once(showing.signal, "abort");
    }
    const dialogs = drawn ? drawn.dialogs : rpcDialogs(own.ui, this.#turns, showing);
    // An extension's own form needs `ctx.ui.custom`, which only the terminal has.
    if (view && !drawn) {
      const filled = await fill(dialogs, view);
      return filled ? { filled } : "dismiss";
    }
    const ctx = contextWith(own, dialogs);
    if (!handler) throw new Error("no extension handles it any more");
    const clientId = String(meta.pid ?? showing.agent);
    return {
      reply: (await handler({ ctx, clientId, contentType, payload, meta, signal: showing.signal })) ?? null,
    };
  }

  /** What the sidecar holds, besides the built-in dialogs. */
  get #types(): string[] {
    return [...this.#handlers.keys(), ...(this.#session?.ctx.mode === "tui" ? [SCREEN] : [])];
  }

  #notify(payload: Notification | null, meta: Meta): void {
    if (typeof payload?.message !== "string") return;
    const level = (["warning", "error"] as const).find((known) => known === payload.notifyType) ?? "info";
    const asker = [meta.agentPath?.join("/"), meta.label].filter(Boolean).join(" · ");
    this.#session?.ctx.ui.notify(`${visibleLine(asker)}: ${visible(payload.message)}`, level);
  }

  #showing({ id, meta }: Request, signal: AbortSignal): Showing {
    return new Showing(id, meta, signal, () => Math.max(0, this.#waiting.size - 1));
  }

  #withdraw(...ids: number[]): void {
    for (const id of ids) {
      this.#handling.get(id)?.withdraw.abort();
      this.#handling.delete(id);
    }
  }
}
