// What the extension takes from Pi's sessions without Pi documenting it. Each hook is checked before use.
//
// Pi keeps an `ExtensionRunner` for each session, in-process subagents included. Wrapping methods of
// that class reaches every one of them, even a session that didn't load this extension.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type {
  ExtensionContext,
  ExtensionUIContext,
  ToolCallEvent,
  ToolCallEventResult,
} from "@earendil-works/pi-coding-agent";
import { needsTerminal } from "../child/guesses.ts";
import type { Wish } from "../child/wish.ts";

export type Verdict = ToolCallEventResult | undefined;

export interface ToolResult {
  content: { type: string; text?: string }[];
}

/** What an extension's context says about reaching a person. */
export type Surface = Pick<ExtensionContext, "ui" | "hasUI" | "mode">;

export interface Session {
  readonly history: ExtensionContext["sessionManager"];
  readonly cwd: string;
  /** What Pi itself gave the session. */
  readonly own: Surface;
  /** Replaces these members of `ctx.ui` for every extension, which also makes `ctx.hasUI` true. */
  giveUI(members: Partial<ExtensionUIContext>, mode: Surface["mode"]): void;
  /** Replaces members of the UI that it has, even for an extension that kept `ctx.ui` from earlier. */
  changeUI(members: Partial<ExtensionUIContext>): void;
  isIdle(): boolean;
  /** Aborts when the agent's work is interrupted. */
  readonly signal: AbortSignal | undefined;
}

/** Stands between Pi and the extensions of one session. Each method is given the work to wrap. */
export interface Supervisor {
  /** Whether `ctx.ui.custom` reaches a person, though the session has no terminal. */
  readonly hasScreens?: boolean;
  /** One extension's `tool_call` handler. A wish that it is given learns what it wanted of the UI. */
  gate(handler: (wish?: Wish) => Promise<Verdict>): Promise<Verdict>;
  /** One extension's handler of the end of the agent's work. */
  closing?<T>(handler: () => Promise<T>): Promise<T>;
  /** One extension's handler of a `session_before_*` event, and the same with Pi's own surface. */
  veto<T>(handler: () => Promise<T>, unbridged: () => Promise<T>): Promise<T>;
  tool(execute: () => Promise<ToolResult>, replacesBuiltIn: boolean): Promise<ToolResult>;
  /** A command or a shortcut. */
  command(handler: () => Promise<void>): Promise<void>;
}

/** The members that some event of a session's life has. */
export interface LifeEvent {
  type: string;
  message?: { role: string; content?: unknown };
  messages?: { stopReason?: string }[];
  toolCallId?: string;
  toolName?: string;
  args?: Record<string, unknown>;
  title?: string;
  aborted?: boolean;
}

export interface Controls {
  ctx: ExtensionContext;
  /** Starts a turn with this message, or adds it after the current tool. */
  steer(text: string): void;
}

export interface Hooks {
  /** Every event of every session, but for the pieces of a stream. */
  hear(event: LifeEvent, controls: Controls): void;
  /** Called once for each session, before its extensions hear of it. Undefined leaves it alone. */
  adopt(session: Session): Promise<Supervisor | undefined>;
  /** The last word on a call that every extension has let pass, and may have changed. */
  check(event: ToolCallEvent, ctx: ExtensionContext, isBuiltIn: boolean): Promise<Verdict>;
}

export interface PiPackage {
  ExtensionRunner?: { prototype: unknown };
  getPackageDir?(): string;
}

const BUILT_IN_TOOLS = new Set(["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"]);

/**
 * In these events `hasUI` also means that somebody keeps the session open, so that work in the
 * background needn't be waited for. Only an extension with a tool can have started such work.
 */
const CLOSING_EVENTS = new Set(["agent_end", "agent_before_settle", "agent_settled"]);

/** A session is adopted by the first of these that the hooks are in time for. */
const OPENING_EVENTS = new Set(["session_start", "agent_start"]);

const HOOKED = Symbol.for("pi-bridge.hooked");

/** The calls that will reach `Hooks.check`. Any other is in a session that no hook has reached. */
export const checkedCalls = new WeakSet<ToolCallEvent>();

type Handler = (event: unknown, ctx: ExtensionContext) => Promise<unknown>;

interface Extension {
  resolvedPath?: string;
  handlers: Map<string, Handler[]>;
  tools: Map<string, unknown>;
}

interface Tool {
  definition: { name: string; execute(...args: unknown[]): Promise<ToolResult> };
}

interface Command {
  handler(...args: unknown[]): Promise<void>;
}

type Emit = (this: Runner, event: { type: string }, ...rest: unknown[]) => Promise<unknown>;

interface Runner {
  [HOOKED]?: true;
  extensions: Extension[];
  runtime: { sendUserMessage(text: string, options: { deliverAs: string }): void };
  createContext(): ExtensionContext;
  setUIContext(ui: ExtensionUIContext, mode: string): void;
  hasHandlers(type: string): boolean;
  emit: Emit;
  emitBoundary?: Emit;
  emitToolCall(event: ToolCallEvent): Promise<Verdict>;
  getAllRegisteredTools(): Tool[];
  getCommand(name: string): Command | undefined;
  getShortcuts?(...args: unknown[]): Map<string, Command>;
}

const NEEDED = [
  "createContext",
  "setUIContext",
  "hasHandlers",
  "emit",
  "emitToolCall",
  "getAllRegisteredTools",
  "getCommand",
] as const;

/** Offers every session of this process to `hooks`. False if this Pi lacks what that takes. */
export function superviseSessions(pi: PiPackage, hooks: Hooks): boolean {
  let unbundled: Promise<unknown> | undefined;
  // The `pi` command is a bundle, and a package that starts subagents may import Pi's loose files,
  // which have a class of their own. Loading that takes 250 ms, so it waits until one could.
  const beforeExtensionWork = (): Promise<unknown> => {
    const file = join(pi.getPackageDir?.() ?? "", "dist/core/extensions/runner.js");
    unbundled ??= import(pathToFileURL(file).href).then(
      (loose: PiPackage) => hook(loose, hooks, beforeExtensionWork),
      // A compiled Pi has no loose files.
      () => {},
    );
    return unbundled;
  };
  return hook(pi, hooks, beforeExtensionWork);
}

function hook(pi: PiPackage, hooks: Hooks, beforeExtensionWork: () => Promise<unknown>): boolean {
  const prototype = pi.ExtensionRunner?.prototype as Runner | undefined;
  if (!prototype || NEEDED.some((name) => typeof prototype[name] !== "function")) return false;
  if (prototype[HOOKED]) return true;
  prototype[HOOKED] = true;
  const { hasHandlers, emit, emitBoundary, emitToolCall, getAllRegisteredTools, getCommand } = prototype;

  const adoptions = new WeakMap<Runner, Promise<[Supervisor | undefined, Surface]>>();
  const adopted = (runner: Runner): Promise<[Supervisor | undefined, Surface]> => {
    const session = adoptions.has(runner) ? undefined : sessionOf(runner);
    if (session) {
      const adoption = isAsExpected(runner) ? hooks.adopt(session) : Promise.resolve(undefined);
      adoptions.set(runner, Promise.all([adoption, session.own]));
    }
    return adoptions.get(runner) as Promise<[Supervisor | undefined, Surface]>;
  };

  const supervised = (original: Emit): Emit =>
    function (event, ...rest) {
      if (!event.type.endsWith("_update")) {
        const steer = (text: string): void => this.runtime.sendUserMessage(text, { deliverAs: "steer" });
        hooks.hear(event, { ctx: this.createContext(), steer });
      }
      const isVeto = event.type.startsWith("session_before_");
      if (!isVeto && !CLOSING_EVENTS.has(event.type) && !OPENING_EVENTS.has(event.type)) {
        return original.call(this, event, ...rest);
      }
      return adopted(this).then(([supervisor, own]) => {
        if (!supervisor || OPENING_EVENTS.has(event.type)) return original.call(this, event, ...rest);
        const runner = withHandlers(this, event.type, (handler, extension) => (event, ctx) => {
          const unbridged = (): Promise<unknown> => handler(event, withSurface(ctx, own));
          if (isVeto) return supervisor.veto(() => handler(event, ctx), unbridged);
          const work = (): Promise<unknown> => (extension.tools.size > 0 ? unbridged() : handler(event, ctx));
          return supervisor.closing ? supervisor.closing(work) : work();
        });
        return original.call(runner, event, ...rest);
      });
    };
  prototype.emit = supervised(emit);
  if (emitBoundary) prototype.emitBoundary = supervised(emitBoundary);

  prototype.hasHandlers = function (type): boolean {
    return type === "tool_call" || hasHandlers.call(this, type);
  };

  prototype.emitToolCall = async function (event): Promise<Verdict> {
    const [supervisor] = await adopted(this);
    if (!BUILT_IN_TOOLS.has(event.toolName)) await beforeExtensionWork();
    checkedCalls.add(event);
    const gated = (handler: Handler, extension: Extension): Handler => {
      return (event, ctx) => {
        const work = (wish?: Wish): Promise<unknown> =>
          handler(
            event,
            wish
              ? withSurface(ctx, wish.watch(ctx, extension.resolvedPath))
              : contextFor(handler, extension, ctx, supervisor),
          );
        return supervisor?.gate(work as () => Promise<Verdict>) ?? work();
      };
    };
    const verdict = await emitToolCall.call(
      supervisor ? withHandlers(this, "tool_call", gated) : this,
      event,
    );
    if (verdict?.block) return verdict;
    const isBuiltIn = !getAllRegisteredTools
      .call(this)
      .some(({ definition }) => definition.name === event.toolName);
    return (await hooks.check(event, this.createContext(), isBuiltIn)) ?? verdict;
  };

  prototype.getAllRegisteredTools = function (): Tool[] {
    return getAllRegisteredTools.call(this).map((tool) => {
      const { definition } = tool;
      const execute = async (...args: unknown[]): Promise<ToolResult> => {
        const [supervisor] = await adopted(this);
        const extension = this.extensions.find(({ tools }) => tools.has(definition.name));
        if (args[4])
          args[4] = contextFor(definition.execute, extension, args[4] as ExtensionContext, supervisor);
        const work = (): Promise<ToolResult> => definition.execute(...args);
        return supervisor ? supervisor.tool(work, BUILT_IN_TOOLS.has(definition.name)) : work();
      };
      // A proxy, since a package may change its definition after registering it.
      const get = (target: object, key: PropertyKey): unknown =>
        key === "execute" ? execute : Reflect.get(definition, key, target);
      return { ...tool, definition: new Proxy({ ...definition }, { get }) as Tool["definition"] };
    });
  };

  prototype.getCommand = function (name): Command | undefined {
    const command = getCommand.call(this, name);
    if (!command) return undefined;
    const handler = async (...args: unknown[]): Promise<void> => {
      const [[supervisor]] = await Promise.all([adopted(this), beforeExtensionWork()]);
      const work = (): Promise<void> => command.handler(...args);
      return supervisor ? supervisor.command(work) : work();
    };
    return { ...command, handler };
  };

  const { getShortcuts } = prototype;
  if (getShortcuts) {
    prototype.getShortcuts = function (...keys): Map<string, Command> {
      const supervised = ([key, shortcut]: [string, Command]): [string, Command] => {
        const handler = async (...args: unknown[]): Promise<void> => {
          const [supervisor] = await adopted(this);
          const work = async (): Promise<void> => shortcut.handler(...args);
          return supervisor ? supervisor.command(work) : work();
        };
        return [key, { ...shortcut, handler }];
      };
      return new Map([...getShortcuts.apply(this, keys)].map(supervised));
    };
  }
  return true;
}

function isAsExpected({ extensions }: Runner): boolean {
  const isWhole = ({ handlers, tools }: Extension): boolean =>
    handlers instanceof Map && tools instanceof Map;
  return Array.isArray(extensions) && extensions.every(isWhole);
}

function sessionOf(runner: Runner): Session {
  const ctx = runner.createContext();
  const { sessionManager, cwd, ui, hasUI, mode } = ctx;
  return {
    history: sessionManager,
    cwd,
    own: { ui, hasUI, mode },
    giveUI: (members, mode) => runner.setUIContext({ ...ui, ...members }, mode),
    changeUI: (members) => void Object.assign(ui, members),
    isIdle: () => ctx.isIdle(),
    get signal(): AbortSignal | undefined {
      return ctx.signal;
    },
  };
}

/** A view of `runner` for one event, in which each handler is wrapped. The extensions are untouched. */
function withHandlers(
  runner: Runner,
  type: string,
  wrap: (handler: Handler, extension: Extension) => Handler,
): Runner {
  const extensions = runner.extensions.map((extension) => {
    const handlers = extension.handlers.get(type)?.map((handler) => wrap(handler, extension));
    return handlers ? { ...extension, handlers: new Map(extension.handlers).set(type, handlers) } : extension;
  });
  return Object.create(runner, { extensions: { value: extensions } });
}

function contextFor(
  code: object,
  extension: Extension | undefined,
  ctx: ExtensionContext,
  supervisor?: Supervisor,
): ExtensionContext {
  return supervisor?.hasScreens && needsTerminal(code, extension?.resolvedPath)
    ? withSurface(ctx, { mode: "tui" })
    : ctx;
}

function withSurface(ctx: ExtensionContext, surface: Partial<Surface>): ExtensionContext {
  const members = { ...Object.getOwnPropertyDescriptors(ctx), ...Object.getOwnPropertyDescriptors(surface) };
  return Object.defineProperties({} as ExtensionContext, members);
}
