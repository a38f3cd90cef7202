// Keeps each session on the list that `pi-bridge ps` shows, and carries out `tell` and `stop`.
// `bridge-agents/src/roster` describes the files. No failure here reaches the agent.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WAITER } from "./child/about.ts";
import { describe } from "./child/describe.ts";
import { reportStopped } from "./child/launcher.ts";
import type { Controls, LifeEvent } from "./pi-internals/sessions.ts";

const PARENT = "PI_BRIDGE_PARENT";
const LOOK_MS = 250;
const FLUSH_MS = 500;
const STOP_MS = 3000;
const ACTIVITY_CHARS = 200;
const MESSAGE_CHARS = 16_384;

/** A request that ends sooner was answered by a rule. */
const WAITING_MS = 50;

type State = "working" | "waiting" | "idle" | "ended";
type Ending = "done" | "failed" | "stopped";
type Order = { kind: "tell"; text: string } | { kind: "stop" };

interface Identity {
  agent: string;
  parent: string | undefined;
  isHeadless: boolean;
  isWithin: boolean;
}

/** All the sessions of this process. */
export class Roster {
  readonly #listed = new WeakMap<object, Presence>();
  readonly #parent = process.env[PARENT];
  #own: Presence | undefined;
  #writes: Promise<unknown> = Promise.resolve();

  /** `name` is that of the process's own session. */
  hear(event: LifeEvent, controls: Controls, name: string): void {
    try {
      const presence = this.#listed.get(controls.ctx.sessionManager) ?? this.#add(event, controls, name);
      if (!presence) return;
      if (event.type === "session_start" && !presence.identity.isWithin) this.#own = presence;
      if (event.type === "session_shutdown" && presence === this.#own) this.#own = undefined;
      presence.hear(event, controls);
    } catch {}
  }

  /** Waits for the reports so far, so that exiting loses none. */
  async flush(): Promise<void> {
    await Promise.race([this.#writes, sleep(FLUSH_MS, undefined, { ref: false })]);
  }

  #add({ type }: LifeEvent, controls: Controls, name: string): Presence | undefined {
    if (type !== "session_start" && type !== "agent_start") return undefined;
    const { mode, sessionManager } = controls.ctx;
    const identity = this.#own
      ? { agent: "subagent", parent: this.#own.id, isHeadless: true, isWithin: true }
      : { agent: name, parent: this.#parent, isHeadless: mode !== "tui" && mode !== "rpc", isWithin: false };
    const presence = new Presence(identity, controls, (write) => {
      this.#writes = this.#writes.then(write).catch(() => {});
    });
    this.#listed.set(sessionManager, presence);
    Object.defineProperty(sessionManager, WAITER, {
      value: presence.wait.bind(presence),
      configurable: true,
    });
    if (!this.#own) [this.#own, process.env[PARENT]] = [presence, presence.id];
    return presence;
  }
}

class Presence {
  readonly id = randomUUID().slice(0, 8);
  readonly identity: Identity;
  readonly #path = join(homedir(), ".pi-bridge", "agents", this.id);
  readonly #inTurn: (write: () => Promise<void>) => void;
  #controls: Controls;
  #life: Exclude<State, "waiting"> = "idle";
  #shown: { state: State; since: number } = { state: "idle", since: Date.now() };
  #turnBegan: number | undefined;
  #ending: Ending | undefined;
  /** Pi crashes if it is sent a message after the last turn of a headless run. */
  #isRunning = false;
  readonly #tools = new Map<string, string>();
  readonly #questions = new Map<unknown, string>();
  /** The orders that have been taken, by their files, until they have had their effect. */
  readonly #orders = new Map<string, Order>();
  #latest: string | undefined;
  #looking: NodeJS.Timeout | undefined;

  constructor(identity: Identity, controls: Controls, inTurn: (write: () => Promise<void>) => void) {
    this.identity = identity;
    this.#controls = controls;
    this.#inTurn = inTurn;
  }

  hear(event: LifeEvent, controls: Controls): void {
    this.#controls = controls;
    switch (event.type) {
      case "session_start":
        if (this.#life === "ended") this.#life = "idle";
        break;
      case "agent_start":
        if (this.#life !== "working") this.#turnBegan = Date.now();
        [this.#life, this.#ending, this.#isRunning] = ["working", undefined, true];
        break;
      case "message_start":
        if (event.message?.role !== "user") return;
        this.#noteRead(JSON.stringify(event.message.content));
        // The session has the message only afterwards, and the first gives its label.
        setTimeout(() => this.#publish(), WAITING_MS).unref();
        return;
      case "tool_execution_start":
        this.#tools.set(event.toolCallId ?? "", summarize(event.toolName ?? "", event.args));
        break;
      case "tool_execution_end":
        this.#tools.delete(event.toolCallId ?? "");
        break;
      case "ui_prompt_start":
        this.#questions.set(this, event.title ?? "");
        break;
      case "ui_prompt_end":
        this.#questions.delete(this);
        break;
      case "agent_end":
        this.#isRunning = false;
        this.#ending = event.messages?.at(-1)?.stopReason === "error" ? "failed" : "done";
        return;
      case "agent_settled":
        if (event.aborted) this.#ending = "stopped";
        this.#settle(this.identity.isHeadless ? "ended" : "idle");
        break;
      case "session_shutdown":
        if (this.#life === "working") this.#ending = "stopped";
        this.#settle("ended");
        break;
      default:
        return;
    }
    this.#publish();
  }

  /** Shows it as waiting for an answer, until the result is called. */
  wait(question: string): () => void {
    const timer = setTimeout(() => {
      this.#questions.set(timer, question);
      this.#publish();
    }, WAITING_MS).unref();
    return () => {
      clearTimeout(timer);
      if (this.#questions.delete(timer)) this.#publish();
    };
  }

  #settle(life: "idle" | "ended"): void {
    [this.#life, this.#isRunning] = [life, false];
    this.#tools.clear();
    for (const [file, { kind }] of this.#orders) {
      if (kind === "stop") this.#ending = "stopped";
      this.#close(file, kind === "tell" ? "its turn ended before it read the message" : undefined);
    }
  }

  #noteRead(content: string): void {
    const isRead = ([, order]: [string, Order]): boolean =>
      order.kind === "tell" && content.includes(JSON.stringify(order.text));
    const [file] = [...this.#orders].find(isRead) ?? [];
    if (file) this.#close(file);
  }

  #close(file: string, refusal?: string): void {
    this.#orders.delete(file);
    // After the report that goes with it.
    queueMicrotask(() =>
      this.#inTurn(async () => {
        if (refusal) await writeFile(file.replace(/taken$/, "refused"), refusal);
        await rm(file, { force: true });
      }),
    );
  }

  #publish(): void {
    const isWaiting = this.#life !== "ended" && this.#questions.size > 0;
    const state = isWaiting ? "waiting" : this.#life;
    if (state !== this.#shown.state) this.#shown = { state, since: Date.now() };
    const activity = [...(isWaiting ? this.#questions : this.#tools).values()].at(-1);
    const isQueued = this.#latest !== undefined;
    try {
      const { sessionManager: history, cwd } = this.#controls.ctx;
      const { label, lastMessage } = describe({ history, cwd });
      const record = {
        ...{ version: 1, id: this.id, kind: "pi", ...this.identity, ...this.#shown, label, cwd },
        turnBegan: this.#turnBegan,
        ending: this.#life === "working" ? undefined : this.#ending,
        activity: activity?.slice(0, ACTIVITY_CHARS),
        lastMessage: lastMessage?.slice(-MESSAGE_CHARS),
        processes: [{ pid: process.pid, started: processStart() }],
      };
      // A cut may have split a character, which no reader would take.
      this.#latest = JSON.stringify(record, (_, it) => (typeof it === "string" ? it.toWellFormed() : it));
    } catch {
      return;
    }
    if (!isQueued) this.#inTurn(() => this.#write());
    clearInterval(this.#looking);
    if (state !== "ended") this.#looking = setInterval(() => this.#look().catch(() => {}), LOOK_MS).unref();
  }

  async #write(): Promise<void> {
    const text = this.#latest ?? "";
    this.#latest = undefined;
    await mkdir(join(this.#path, ".."), { recursive: true, mode: 0o700 });
    await writeFile(`${this.#path}.draft`, text, { mode: 0o600 });
    await rename(`${this.#path}.draft`, `${this.#path}.json`);
  }

  async #look(): Promise<void> {
    const mailbox = `${this.#path}.mail`;
    for (const name of (await readdir(mailbox)).filter((name) => name.endsWith(".order")).sort()) {
      const file = join(mailbox, name.replace(/order$/, "taken"));
      await rename(join(mailbox, name), file);
      const order: Order = JSON.parse(await readFile(file, "utf8"));
      this.#orders.set(file, order);
      try {
        const isTooLate =
          order.kind === "stop" ? this.#life !== "working" : this.identity.isHeadless && !this.#isRunning;
        if (isTooLate) this.#close(file, "it is not in a turn");
        else if (order.kind === "stop") this.#stop(file);
        else this.#controls.steer(order.text);
      } catch (error) {
        this.#close(file, `Pi refused it: ${(error as Error).message}`);
      }
    }
  }

  #stop(file: string): void {
    this.#controls.ctx.abort();
    if (!this.identity.isHeadless || this.identity.isWithin) return;
    reportStopped();
    // A tool or a dialog may pay the abort no heed.
    setTimeout(() => this.#orders.has(file) && this.#endProcess(), STOP_MS).unref();
  }

  #endProcess(): void {
    const end = (): void => void process.kill(process.pid, "SIGTERM");
    if (process.platform !== "win32") {
      end();
      return;
    }
    // There the signal leaves no time for a last report.
    this.#settle("ended");
    this.#publish();
    queueMicrotask(() => this.#inTurn(async () => end()));
  }
}

function summarize(tool: string, input: Record<string, unknown> = {}): string {
  const subject = input.command ?? input.path ?? input.url;
  return typeof subject === "string" ? `${tool}: ${subject}` : tool;
}

let started: number | undefined;

/** With its id, this tells the process from every other. */
function processStart(): number {
  started ??=
    process.platform === "linux"
      ? Number(readFileSync("/proc/self/stat", "utf8").split(") ").at(-1)?.split(" ")[19])
      : Math.round(Date.now() / 1000 - process.uptime());
  return started;
}
