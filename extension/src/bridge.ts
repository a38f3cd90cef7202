// This process's part in the bridge: a child's, a root's, or none. It outlasts every session.

import type { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent";
import { Client, type Question } from "./child/client.ts";
import { describe } from "./child/describe.ts";
import { hasUserRules, Judge } from "./child/judge.ts";
import { supervise } from "./child/supervisors.ts";
import {
  type Controls,
  checkedCalls,
  type LifeEvent,
  type PiPackage,
  type Session,
  type Supervisor,
  superviseSessions,
  type Verdict,
} from "./pi-internals/sessions.ts";
import { Roster } from "./presence.ts";
import type { Root } from "./root/root.ts";
import { READY_EVENT, SOCKET } from "./wire.ts";

/** The TypeScript bridge does nothing when it finds this global set. */
export const OTHER_BRIDGE_FLAG = "__avtcPiSubagentUiBridgeWired";

/** A root's options. Each is a flag `--bridge-NAME`, or a variable `PI_BRIDGE_NAME`. */
const OPTIONS = {
  rules: "Answer subagents by the rules in this TOML file",
  "notify-command": "Run this program when a subagent starts to wait for you",
  log: "Log each subagent request to this file",
};

const GATE = "PI_BRIDGE_GATE";

/** What the person's own session is called when it asks. */
const OWN = { agentName: "pi", agentPath: ["pi"], label: undefined };

export function isGateWanted(): boolean {
  return isOn(GATE);
}

function isOn(variable: string): boolean {
  return !/^(0|false|no|off)?$/i.test(process.env[variable] ?? "");
}

export class Bridge {
  /** Which copy of this extension registers the flags, if it is loaded more than once. */
  owner: string | undefined;
  readonly #piPackage: PiPackage;
  /** Read once: a root goes on to set the variables itself. */
  readonly #isChild = !!process.env[SOCKET];
  /** In a root, it is for the subagents that run in this process. */
  #client: Client | undefined;
  #root: Root | undefined;
  /** Whether the process's own session is open, as opposed to a subagent's. */
  #hasOwnSession = false;
  /** The histories of the sessions whose UI, if they have one, is only ours. */
  readonly #headless = new WeakSet<object>();
  readonly #announced = new WeakSet<object>();
  #isGated = isGateWanted();
  #gate: Promise<typeof import("./child/gate.ts")> | undefined;
  readonly #judge: Judge;
  readonly #roster = new Roster();
  #isSupervising = false;
  #lastComplaint = "";

  constructor(piPackage: PiPackage, isLaunched: boolean) {
    this.#piPackage = piPackage;
    this.#judge = new Judge(isLaunched, (message) => this.#complain(message));
    if (!this.#isChild) return;
    this.#client = this.#judge.client = new Client(process.env);
    this.#superviseSessions();
  }

  /** Joins one session. `copy` tells one copy of the extension from another. */
  load(pi: ExtensionAPI, copy: string): void {
    this.#claim(this.owner ?? copy);
    if (this.owner === copy) {
      // A child may be started with its parent's flags, so it accepts them too.
      for (const [name, description] of Object.entries(OPTIONS)) {
        pi.registerFlag(`bridge-${name}`, { type: "string", description });
      }
      pi.registerFlag("bridge-askpass", {
        type: "boolean",
        description: "Show the prompts of git, ssh and sudo -A as dialogs",
      });
      pi.registerFlag("bridge-gate", {
        type: "boolean",
        description: "Ask before every tool call that isn't read-only",
      });
      if (!this.#isChild) {
        const description = "Bring back the subagents' dialogs that you put off";
        const handler = async (): Promise<void> => this.#root?.bringBack();
        pi.registerCommand("inbox", { description, handler });
        pi.registerShortcut("alt+i", { description, handler });
      }
    }
    let isOwn = false;
    let isPromptOpen = false;
    pi.on("ui_prompt_start", () => {
      isPromptOpen = true;
    });
    pi.on("ui_prompt_end", () => {
      isPromptOpen = false;
    });
    pi.on("session_start", async (event, ctx) => {
      if (this.#announced.has(event)) return;
      this.#announced.add(event);
      this.#isGated ||= pi.getFlag("bridge-gate") === true;
      if (this.#isGated) process.env[GATE] = "1";
      const hasPerson = !this.#isChild && ctx.hasUI && !this.#headless.has(ctx.sessionManager);
      isOwn ||= !this.#hasOwnSession && (hasPerson || !this.#root);
      this.#hasOwnSession ||= isOwn;
      if (isOwn && hasPerson) await this.#serve(pi, ctx, () => isPromptOpen);
      else this.#offerToAsk(pi, ctx);
      // A root's first session has started before it could be heard.
      const steer = (text: string): void => pi.sendUserMessage(text, { deliverAs: "steer" });
      this.#hear(event, { ctx, steer });
      // With no bridge too, the user's rules must reach the sessions that load no extension.
      if (this.#isGated || hasUserRules()) this.#superviseSessions();
    });
    pi.on("tool_call", (event, ctx) => {
      if (checkedCalls.has(event)) return undefined;
      const source = pi.getAllTools().find(({ name }) => name === event.toolName)?.sourceInfo.source;
      return this.#check(event, ctx, source === "builtin");
    });
    pi.on("session_shutdown", async () => {
      if (isOwn) {
        isOwn = this.#hasOwnSession = false;
        this.#claim(undefined);
        this.#root?.leave();
      }
      await Promise.all([this.#client?.flush(), this.#roster.flush()]);
    });
  }

  #hear(event: LifeEvent, controls: Controls): void {
    if (this.#client) this.#roster.hear(event, controls, this.#isChild ? this.#client.name : OWN.agentName);
  }

  #claim(owner: string | undefined): void {
    this.owner = owner;
    Object.assign(globalThis, { [OTHER_BRIDGE_FLAG]: owner !== undefined });
  }

  #offerToAsk(pi: ExtensionAPI, { sessionManager: history, cwd }: ExtensionContext): void {
    const client = this.#client;
    if (!client) return;
    const sendAndWait = async (question: Question): Promise<{ payload: unknown }> => ({
      payload: await client.ask(question, describe({ history, cwd })),
    });
    pi.events.emit(READY_EVENT, { sendAndWait });
  }

  async #serve(pi: ExtensionAPI, ctx: ExtensionContext, isPromptOpen: () => boolean): Promise<void> {
    // Imported here, so that a child pays nothing for it.
    const { Root } = await import("./root/root.ts");
    const args = Object.keys(OPTIONS).flatMap((name) => {
      const variable = `PI_BRIDGE_${name.toUpperCase().replaceAll("-", "_")}`;
      const value = pi.getFlag(`bridge-${name}`) || process.env[variable];
      return value ? [`--${name}=${value}`] : [];
    });
    if (pi.getFlag("bridge-askpass") === true || isOn("PI_BRIDGE_ASKPASS")) args.push("--askpass");
    this.#root ??= new Root(args);
    await this.#root.enter({
      ctx,
      isPromptOpen,
      announce: (registerHandler) => pi.events.emit(READY_EVENT, { registerHandler }),
    });
    if (this.#client || !process.env[SOCKET]) return;
    // A copy, since this process's descendants must not inherit a subagent's name.
    this.#client = this.#judge.client = new Client({ ...process.env });
    this.#superviseSessions();
  }

  async #check(event: ToolCallEvent, ctx: ExtensionContext, isBuiltIn: boolean): Promise<Verdict> {
    if (!this.#isGated && !this.#client && !hasUserRules()) return undefined;
    this.#gate ??= import("./child/gate.ts");
    const isPersons = !this.#isChild && !this.#headless.has(ctx.sessionManager);
    return (await this.#gate).gate(
      { event, ctx, isBuiltIn },
      this.#isGated,
      this.#judge,
      isPersons ? OWN : {},
    );
  }

  #superviseSessions(): void {
    if (this.#isSupervising) return;
    this.#isSupervising = true;
    const hooks = {
      adopt: this.#adopt.bind(this),
      check: this.#check.bind(this),
      hear: this.#hear.bind(this),
    };
    if (superviseSessions(this.#piPackage, hooks)) return;
    const message = "dialogs can't be forwarded in this version of Pi; use Pi 1.11, or upgrade pi-bridge";
    this.#complain(message);
    if (this.#isChild)
      this.#client?.tell("ui.notify", { message, notifyType: "warning" }, {}).catch(() => {});
  }

  async #adopt(session: Session): Promise<Supervisor | undefined> {
    if (!this.#client) return undefined;
    if (session.own.mode === "tui") {
      const { Mirrored } = await import("./child/mirror.ts");
      return new Mirrored(session, this.#client, this.#isChild ? {} : OWN);
    }
    if (!this.#isChild && session.own.hasUI) return undefined;
    this.#headless.add(session.history);
    return supervise(session, this.#client, (message) => this.#complain(message));
  }

  #complain(message: string): void {
    if (message === this.#lastComplaint) return;
    this.#lastComplaint = message;
    // In a root, stderr is Pi's screen.
    if (this.#root) this.#root.warn(message);
    else console.error(`pi-bridge: ${message}`);
  }
}
