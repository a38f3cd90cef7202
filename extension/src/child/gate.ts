// Our own gate: a tool call becomes an approval, and runs only if that is allowed.

import { readFile, stat } from "node:fs/promises";
import { basename, isAbsolute, relative, sep } from "node:path";
import {
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionContext,
  type ExtensionToolContext,
  generateUnifiedPatch,
  getAgentDir,
  SettingsManager,
  type ToolCallEvent,
} from "@earendil-works/pi-coding-agent";
import type { Verdict } from "../pi-internals/sessions.ts";
import type { Meta } from "../wire.ts";
import type { Client } from "./client.ts";
import { describe } from "./describe.ts";
import { blocked, explain } from "./reasons.ts";

const READ_ONLY = new Set(["read", "grep", "find", "ls"]);

/** Finding the least difference takes quadratic time. Past this, all is shown as replaced. */
const DIFFED_LINES = 4000;

/** More than this could not be sent anyway. */
const READ_BYTES = 10 << 20;

interface Approval {
  tool: string;
  command?: string;
  path?: string;
  diff?: string;
  input?: unknown;
}

type Edit = { oldText: string; newText: string };

/** `isBuiltIn` is false for a tool that an extension has registered, whatever its name. */
export async function gate(
  event: ToolCallEvent,
  ctx: ExtensionContext,
  isBuiltIn: boolean,
  client: Client | undefined,
  about: Meta,
): Promise<Verdict> {
  if (isBuiltIn && READ_ONLY.has(event.toolName)) return undefined;
  const refuse = (reason: string): Verdict => ({ block: true, reason });
  if (!client) return refuse(blocked("Nobody was asked: there is no bridge."));
  try {
    const payload = await approvalOf(event, ctx, isBuiltIn);
    const meta = { ...describe({ history: ctx.sessionManager, cwd: ctx.cwd }), ...about };
    const reply = await client.ask(
      { contentType: "ui.approval", payload, signal: ctx.signal, timeoutMs: Infinity },
      meta,
    );
    const { approved, reason, cancelled } = Object(reply) as Record<string, unknown>;
    if (cancelled === true) return refuse("The request to run this call was dismissed without an answer.");
    if (approved === true) return undefined;
    if (approved !== false) throw new Error("the reply doesn't fit the request");
    return refuse(
      typeof reason === "string" && reason ? `This call was denied: ${reason}` : "This call was denied.",
    );
  } catch (error) {
    return refuse(blocked(explain(error as Error)));
  }
}

async function approvalOf(
  event: ToolCallEvent,
  ctx: ExtensionContext,
  isBuiltIn: boolean,
): Promise<Approval> {
  const [tool, input] = [event.toolName, event.input as Record<string, unknown>];
  const { command, timeout: _, ...others } = input;
  if ((tool === "bash" || tool === "powershell") && typeof command === "string") {
    return {
      tool: tool === "bash" ? shellOf(ctx) : tool,
      command,
      input: Object.keys(others).length > 0 ? others : undefined,
    };
  }
  if (!isBuiltIn || (tool !== "edit" && tool !== "write")) return { tool, input };
  const { file, after } = await rehearse(event, ctx);
  const inside = relative(ctx.cwd, file);
  const path = inside.split(sep)[0] === ".." || isAbsolute(inside) || inside.startsWith("~") ? file : inside;
  // An edit that fails now may still apply, after another call of the same turn.
  const edits = (): string =>
    (input.edits as Edit[]).map((it) => replaced(it.oldText, it.newText)).join("\n");
  return {
    tool,
    path,
    diff: after === undefined ? edits() : diffOf(path, (await contentsOf(file)).toString(), after),
  };
}

const shells = new Map<string, string>();

/** Rules can read a command only if bash or sh will. */
function shellOf(ctx: ExtensionContext): string {
  let shell = shells.get(ctx.cwd);
  if (!shell) {
    const settings = SettingsManager.create(ctx.cwd, getAgentDir(), {
      projectTrusted: ctx.isProjectTrusted(),
    });
    shell = basename(settings.getShellPath() ?? "bash", ".exe");
    shells.set(ctx.cwd, shell);
  }
  return shell;
}

/** Runs Pi's own tool with its writes held back, to learn what it would write and where. */
async function rehearse(
  event: ToolCallEvent,
  ctx: ExtensionContext,
): Promise<{ file: string; after?: string }> {
  let [file, after]: (string | undefined)[] = [];
  const operations = {
    mkdir: async (): Promise<void> => {},
    access: async (path: string): Promise<void> => {
      file = path;
    },
    readFile: contentsOf,
    writeFile: async (path: string, content: string): Promise<void> => {
      [file, after] = [path, content];
    },
  };
  const create = event.toolName === "edit" ? createEditToolDefinition : createWriteToolDefinition;
  const rehearsal = create(ctx.cwd, { operations }).execute(
    event.toolCallId,
    event.input as never,
    undefined,
    undefined,
    ctx as ExtensionToolContext,
  );
  const failure = await rehearsal.then(
    () => undefined,
    (error: unknown) => error,
  );
  if (file === undefined) throw failure;
  return { file, after };
}

/** Nothing, unless it is an ordinary file: reading a pipe could wait for ever. */
async function contentsOf(file: string): Promise<Buffer> {
  const found = await stat(file).catch(() => undefined);
  if (found && found.size > READ_BYTES) throw new Error("the file is too large for its change to be shown");
  return found?.isFile() ? readFile(file) : Buffer.alloc(0);
}

function diffOf(path: string, before: string, after: string): string {
  const [old, now] = [before.split("\n"), after.split("\n")];
  const kept = new Set(old);
  const changed = now.filter((line) => !kept.has(line)).length + Math.abs(old.length - now.length);
  return changed > DIFFED_LINES ? replaced(before, after) : generateUnifiedPatch(path, before, after);
}

function replaced(before: string, after: string): string {
  const marked = (mark: string, text: string): string[] =>
    text ? text.split("\n").map((line) => mark + line) : [];
  return ["@@", ...marked("-", before), ...marked("+", after)].join("\n");
}
