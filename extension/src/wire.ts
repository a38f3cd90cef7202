// One connection to a root, as docs/protocol.md describes it.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { connect, type Socket } from "node:net";

export const SOCKET = "PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET";
export const TOKEN = "PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN";

export const SECRET = "ui.secret";

/** Where extensions written for the TypeScript bridge get their interface. */
export const READY_EVENT = "pi-subagent-ui-bridge:ready";

const FRAME_BYTES = 10 * 1024 * 1024;
const CONTENT_TYPE_CHARS = 256;
export const CONNECT_MS = 2500;
const CONNECT_STEPS = 10;

export interface Meta {
  /** The call needs nobody, unless a rule speaks against it. */
  vetting?: "unasked";
  agentName?: string;
  agentPath?: string[];
  label?: string;
  lastMessage?: string;
  sessionFile?: string;
  pid?: number;
  cwd?: string;
  caution?: string;
}

export interface Message {
  id: string;
  type: string;
  contentType: string;
  payload?: unknown;
  meta?: Meta | null;
  timeoutMs?: number | "Infinity";
  error?: string | null;
  errorCode?: string | null;
}

export type Outgoing = Omit<Message, "id" | "type">;

/** What a viewer sends to a screen. */
export interface ScreenInput {
  columns: number;
  rows: number;
  keys: string;
}

/** The asker's end of a request that goes on changing while it waits. */
export interface Live {
  /** Called once the request is sent. `tell` resolves when an event about it has left this process. */
  start(tell: (contentType: string, payload: object) => Promise<void>): void;
  input?(input: ScreenInput): void;
}

/** A failed response. Its message is the response's `error` text. */
export class Refusal extends Error {
  readonly code: string | undefined;

  constructor(message: string, code?: string) {
    super(message);
    this.code = code;
  }
}

/** There is certainly no root to talk to, unlike one that is only slow. */
export class Unreachable extends Error {}

/** The root's backlog may be full. macOS reports that as it does a dead socket, so a root there keeps a lock file. */
export class Busy extends Unreachable {}

/** Checked here, because a root would close the connection and fail every other request on it. */
export function encode(message: Message): Buffer {
  if ([...message.contentType].length > CONTENT_TYPE_CHARS) {
    throw new Refusal(`a content type is limited to ${CONTENT_TYPE_CHARS} characters`, "invalid_request");
  }
  const frame = Buffer.from(`0000${JSON.stringify(message)}`);
  if (frame.length - 4 > FRAME_BYTES) {
    throw new Refusal(`the message is past the frame limit of ${FRAME_BYTES} bytes`, "too_large");
  }
  frame.writeUInt32BE(frame.length - 4);
  return frame;
}

export function decode(body: Buffer): Message {
  const message: Partial<Message> | null = JSON.parse(body.toString());
  const { id, contentType } = message ?? {};
  if (
    typeof id !== "string" ||
    typeof contentType !== "string" ||
    [...contentType].length > CONTENT_TYPE_CHARS
  ) {
    throw new Error("a frame is not a message");
  }
  return message as Message;
}

/** A response's reply. Either error field alone makes it a failure. */
export function replyOf({ payload, error, errorCode }: Message): unknown {
  if (error != null || errorCode != null)
    throw new Refusal(error ?? "no reason given", errorCode ?? undefined);
  return payload ?? null;
}

/** Joins chunks only once a whole frame is there, so that a large one costs linear time. */
export class Deframer {
  #chunks: Buffer[] = [];
  #size = 0;
  #needed = 4;
  readonly #limit: number;

  constructor(limit = FRAME_BYTES) {
    this.#limit = limit;
  }

  *push(chunk: Buffer): Generator<Buffer> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#needed) return;
    let rest = Buffer.concat(this.#chunks);
    for (;;) {
      this.#needed = 4 + (rest.length < 4 ? 0 : rest.readUInt32BE());
      if (this.#needed > 4 + this.#limit) throw new Error("a frame is too large");
      if (rest.length < this.#needed) break;
      yield rest.subarray(4, this.#needed);
      rest = rest.subarray(this.#needed);
    }
    this.#chunks = [rest];
    this.#size = rest.length;
  }
}

interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** Node 20 has no `Promise.withResolvers`. */
function deferred<T>(): Deferred<T> {
  let settlers!: Omit<Deferred<T>, "promise">;
  const promise = new Promise<T>((resolve, reject) => {
    settlers = { resolve, reject };
  });
  return { promise, ...settlers };
}

export class Connection {
  /** What the root announced, once it is ready. This is what one that announces nothing has. */
  features: ReadonlySet<string> = new Set(["dialogs"]);
  onEvent: (event: Message) => void = () => {};
  /** Resolves to the reason, once the connection has ended. */
  readonly closed: Promise<Error>;
  /** Resolves once the root has taken the token. */
  readonly ready: Promise<void>;
  readonly #socket: Socket;
  readonly #calls = new Map<string, Deferred<Message> & { live?: Live }>();

  /** An answerer needs a higher `frameBytes`: it is sent whole requests, with their views. */
  constructor(endpoint: string, token: string, frameBytes = FRAME_BYTES) {
    if (process.platform === "win32" && !endpoint.startsWith("\\\\.\\pipe\\")) {
      throw new Unreachable(`${endpoint} is not a pipe on this machine`);
    }
    const ready = deferred<void>();
    const closed = deferred<Error>();
    const deframer = new Deframer(frameBytes);
    let failure: Error = new Unreachable(`the root at ${endpoint} refused the token`);
    const silent = new Error(`the root at ${endpoint} did not answer within ${CONNECT_MS} ms`);
    // In steps, so that a program that blocks, as in `spawnSync`, doesn't use the root's time up.
    let stepsLeft = CONNECT_STEPS;
    const timer = setInterval(() => {
      if (--stepsLeft === 0) socket.destroy(silent);
    }, CONNECT_MS / CONNECT_STEPS);
    const socket = connect({ path: endpoint });
    socket.write(encode({ id: randomUUID(), type: "event", contentType: "auth", payload: { token } }));
    socket.on("data", (chunk: Buffer) => {
      try {
        for (const body of deframer.push(chunk)) {
          const message = decode(body);
          if (message.type === "response") this.#calls.get(message.id)?.resolve(message);
          else if (message.contentType === "ui.screen.input") {
            const { requestId, input } = message.payload as { requestId: string; input: ScreenInput };
            this.#calls.get(requestId)?.live?.input?.(input);
          } else if (message.contentType !== "auth_ack") this.onEvent(message);
          else {
            clearInterval(timer);
            const { features } = (message.payload ?? {}) as { features?: unknown };
            if (Array.isArray(features)) this.features = new Set(features);
            failure = new Error("lost the connection to the root");
            ready.resolve();
          }
        }
      } catch {
        socket.destroy(new Error(`what listens at ${endpoint} does not speak the bridge's protocol`));
      }
    });
    socket.on("error", (error: NodeJS.ErrnoException) => {
      const isBusy =
        error.code === "EAGAIN" || (error.code === "ECONNREFUSED" && existsSync(`${endpoint}.lock`));
      if (error.syscall === "connect")
        failure = new (isBusy ? Busy : Unreachable)(`no root is listening at ${endpoint} (${error.code})`);
      else if (!error.syscall) failure = error;
    });
    socket.on("close", () => {
      clearInterval(timer);
      for (const waiter of [ready, ...this.#calls.values()]) waiter.reject(failure);
      closed.resolve(failure);
    });
    // Only a waiting request may keep Pi alive.
    this.#socket = socket.unref();
    this.ready = ready.promise;
    this.closed = closed.promise;
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  /** Resolves to the reply's payload. Aborting cancels the request, and rejects with the signal's reason. */
  async request(request: Outgoing, signal?: AbortSignal, live?: Live): Promise<unknown> {
    signal?.throwIfAborted();
    if (!this.isOpen) throw await this.closed;
    const id = randomUUID();
    this.#socket.write(encode({ id, type: "request", ...request }));
    const call = deferred<Message>();
    const cancel = (): void => {
      void this.send({ contentType: "cancel", payload: { cancelledId: id } });
      call.reject(signal?.reason);
    };
    this.#calls.set(id, { ...call, live });
    this.#socket.ref();
    signal?.addEventListener("abort", cancel);
    try {
      live?.start((contentType, payload) =>
        this.send({ contentType, payload: { requestId: id, ...payload } }),
      );
      return replyOf(await call.promise);
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#calls.delete(id);
      if (this.#calls.size === 0) this.#socket.unref();
    }
  }

  /** Resolves once the event has left this process, or never will. */
  send(event: Outgoing): Promise<void> {
    const frame = encode({ id: randomUUID(), type: "event", ...event });
    return new Promise((resolve) => this.#socket.write(frame, () => resolve()));
  }
}
