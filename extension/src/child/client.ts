// The asking end of the bridge, which all the sessions of a process share.

import { setTimeout as sleep } from "node:timers/promises";
import {
  Busy,
  CONNECT_MS,
  Connection,
  type Live,
  type Meta,
  Refusal,
  SECRET,
  SOCKET,
  TOKEN,
  Unreachable,
} from "../wire.ts";
import { WAITER, type Waits } from "./about.ts";

export const AGENT = "PI_SUBAGENT_CHILD_AGENT";
export const AGENT_PATH = "PI_SUBAGENT_UI_BRIDGE_AGENT_PATH";

/** The root and path that a Pi above this one already goes by. */
const TAKEN_PATH = "PI_BRIDGE_TAKEN_PATH";

export const UNNAMED = "subagent";
const DEFAULT_TIMEOUT_MS = 5 * 60_000;
const FLUSH_MS = 2500;
const BUSY_PAUSE_MS = 20;

/** A longer delay would make `setTimeout` fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A working root times a request out first, and so records a timeout rather than our cancel. */
const ROOTS_HEAD_START_MS = 200;

export interface Question {
  contentType: string;
  payload: unknown;
  signal?: AbortSignal;
  timeoutMs?: number;
  live?: Live;
}

export class Client {
  #connection: Connection | undefined;
  #events: Promise<unknown> = Promise.resolve();
  readonly #endpoint: string;
  readonly #token: string | undefined;
  readonly #path: string[];

  constructor(env: NodeJS.ProcessEnv) {
    this.#endpoint = env[SOCKET] ?? "";
    this.#token = env[TOKEN];
    this.#path = claimPath(env);
  }

  /** What the root announced. */
  async features(): Promise<ReadonlySet<string>> {
    return (await this.#connect()).features;
  }

  /** Resolves to the reply's payload. */
  async ask(
    { contentType, payload, signal, timeoutMs, live }: Question,
    about: Meta & Waits,
  ): Promise<unknown> {
    const limit = timeoutMs !== undefined && timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS;
    const giveUp = new AbortController();
    // Callers look for this name, whatever reason their own signal carries.
    const abort = (): void => giveUp.abort(new DOMException("The request was aborted", "AbortError"));
    if (signal?.aborted) abort();
    giveUp.signal.throwIfAborted();
    signal?.addEventListener("abort", abort);
    let timer: NodeJS.Timeout | undefined;
    const endWait = about[WAITER]?.(questionOf(payload));
    try {
      const connection = await this.#connect();
      if (contentType === SECRET && !connection.features.has("secrets")) {
        throw new Refusal("a root above is the TypeScript bridge, which may log a secret", "no_handler");
      }
      if (limit + ROOTS_HEAD_START_MS <= MAX_TIMER_MS) {
        const timedOut = new Refusal("handler timed out", "timed_out");
        timer = setTimeout(() => giveUp.abort(timedOut), limit + ROOTS_HEAD_START_MS);
      }
      const timeoutMs = limit === Infinity ? "Infinity" : limit;
      return await connection.request(
        { contentType, payload, meta: this.complete(about), timeoutMs },
        giveUp.signal,
        live,
      );
    } finally {
      endWait?.();
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  tell(contentType: string, payload: unknown, about: Meta): Promise<void> {
    const meta = { ...this.complete(about), lastMessage: undefined };
    const sent = this.#connect().then((connection) => connection.send({ contentType, payload, meta }));
    this.#events = Promise.allSettled([this.#events, sent]).then(() => {});
    return sent;
  }

  /** Waits for the events told so far, so that exiting loses none. */
  async flush(): Promise<void> {
    await Promise.race([this.#events, sleep(FLUSH_MS, undefined, { ref: false })]);
  }

  /** This process's own. */
  get name(): string {
    return this.#path.at(-1) ?? UNNAMED;
  }

  /** On first use, since a dialog may come before any session event; and again after a loss. */
  async #connect(giveUpAt = Date.now() + CONNECT_MS): Promise<Connection> {
    if (!this.#token) throw new Unreachable(`${SOCKET} is set but ${TOKEN} is not`);
    const connection = this.#connection?.isOpen
      ? this.#connection
      : new Connection(this.#endpoint, this.#token);
    this.#connection = connection;
    try {
      await connection.ready;
      return connection;
    } catch (error) {
      if (!(error instanceof Busy) || Date.now() > giveUpAt) throw error;
      await sleep(BUSY_PAUSE_MS);
      return this.#connect(giveUpAt);
    }
  }

  /** What is said with a request, with this process's own name added. */
  complete(about: Meta): Meta {
    return { agentName: this.#path.at(-1), agentPath: this.#path, pid: process.pid, ...about };
  }
}

function questionOf(payload: unknown): string {
  const { title, tool, command, path } = (payload ?? {}) as Record<string, unknown>;
  if (typeof tool === "string") return `Allow ${[tool, command ?? path].filter(Boolean).join(": ")}?`;
  return typeof title === "string" ? title : "a question";
}

/** The agent path that these variables give. */
export function pathIn(env: NodeJS.ProcessEnv, name = env[AGENT]): string[] {
  const path = readPath(env[AGENT_PATH]);
  return name && path.at(-1) !== name ? [...path, name] : path;
}

/** Works out this Pi's agent path, and leaves it in `env` for its descendants. */
export function claimPath(env: NodeJS.ProcessEnv): string[] {
  const path = pathIn(env, env[AGENT] || UNNAMED);
  const claim = (): string => JSON.stringify([env[SOCKET], path]);
  // Some launchers pass on their own name unchanged. Their child is still another agent.
  if (env[TAKEN_PATH] === claim()) {
    path.push(UNNAMED);
    if (env[AGENT]) env[AGENT] = UNNAMED;
  }
  env[TAKEN_PATH] = claim();
  env[AGENT_PATH] = JSON.stringify(path);
  return path;
}

/** A path that can't be read costs the outer names, never the question. */
function readPath(json: string | undefined): string[] {
  try {
    const path: unknown = JSON.parse(json ?? "");
    return Array.isArray(path) && path.every((name) => typeof name === "string") ? path : [];
  } catch {
    return [];
  }
}
