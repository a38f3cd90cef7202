// The Rust host that holds a root Pi's queue, rules and log, and draws its dialogs. It exits when its
// stdin closes.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { findBinary } from "./binary.ts";
import type { Frame, Order, Step } from "./orders.ts";

const START_MS = 10_000;

export interface Address {
  endpoint: string;
  token: string;
}

interface Ready extends Address {
  answeringToken: string;
  /** Further variables for all that Pi starts. */
  variables: Record<string, string>;
}

export class Sidecar {
  /** Rejects with the reason if the host can't start. */
  readonly ready: Promise<Ready>;
  onFrame = (_frame: Frame): void => {};
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #end = new AbortController();
  #dialogs = 0;

  /** With `revive`, it takes over the address of one that died, which running children still hold. */
  constructor(args: string[], types: string[], revive: Address | undefined, warn: (line: string) => void) {
    const program = findBinary();
    // It is the person's, and so are its handlers, so it must not pass for an agent's shell.
    const { AI_AGENT: _agent, PI_CODING_AGENT: _pi, PI_SESSION_ID: _session, ...env } = process.env;
    // Detached, so that signals from Pi's terminal don't reach it.
    const host = spawn(program, ["sidecar", ...args], { detached: true, windowsHide: true, env });
    const ready = Promise.withResolvers<Ready>();
    const timer = setTimeout(() => this.kill(), START_MS);
    const complaints: string[] = [];
    let hear = (line: string): void => void complaints.push(line);
    createInterface(host.stderr).on("line", (line) => hear(line.replace(/^pi-bridge: /, "")));
    let take = (first: unknown): void => {
      hear = warn;
      take = (frame) => this.onFrame(frame as Frame);
      ready.resolve(first as Ready);
    };
    createInterface(host.stdout).on("line", (line) => {
      try {
        take(JSON.parse(line));
      } catch {
        this.kill();
      }
    });
    host.on("error", (error: NodeJS.ErrnoException) => {
      const fix = "Install it and run `pi-bridge setup pi`, or set PI_BRIDGE_BIN";
      ready.reject(new Error(`can't run ${program} (${error.code}). ${fix}`));
    });
    host.on("close", () =>
      ready.reject(new Error(complaints.join("\n") || `${program} ended as it started`)),
    );
    // Its death shows as the loss of the connection.
    host.stdin.on("error", () => {});
    this.#process = host;
    this.#write({ types, revive });
    this.ready = ready.promise.finally(() => {
      clearTimeout(timer);
      for (const handle of [host, host.stdin, host.stdout, host.stderr]) (handle as Socket).unref();
    });
  }

  /** Makes the host hold these types, besides the built-in dialogs, and refuse all others. */
  hold(types: string[]): void {
    this.#write({ hold: types });
  }

  newDialog(): number {
    return ++this.#dialogs;
  }

  order(dialog: number, step: Step, size: Order["size"], others: number): void {
    this.#write({
      dialog: { dialog, at: Math.floor(performance.now()), size, others, step } satisfies Order,
    });
  }

  /** Aborts once it can draw no more. */
  get ended(): AbortSignal {
    return this.#end.signal;
  }

  kill(): void {
    this.#process.kill("SIGKILL");
    this.#end.abort();
  }

  #write(order: object): void {
    const mended = (_: string, value: unknown): unknown =>
      typeof value === "string" ? value.toWellFormed() : value;
    this.#process.stdin.write(`${JSON.stringify(order, mended)}\n`);
  }
}
