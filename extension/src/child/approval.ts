// A tool call as an approval: its command, or its path and diff.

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

export const READ_ONLY = new Set(["read", "grep", "find", "ls"]);

/** A longer diff might not fit in a frame. */
const DIFF_CHARS = 2 << 20;

/** Finding the least difference takes quadratic time. Past this, all is shown as replaced. */
const DIFFED_LINES = 4000;

/** More than this could not be sent anyway. */
const READ_BYTES = 10 << 20;

export interface Approval {
  tool: string;
  command?: string;
  path?: string;
  diff?: string;
  input?: unknown;
  isSummarized?: boolean;
}

type Edit = { oldText: string; newText: string };

export async function approvalOf(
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
  if (isBuiltIn && READ_ONLY.has(tool)) {
    // Pi's tools agree on what a path means, and `write` is the one that tells.
    const asWrite = { ...event, toolName: "write", input: { path: input.path || ".", content: "" } };
    const { path: _, ...options } = input;
    const path = shortest((await rehearse(asWrite as ToolCallEvent, ctx)).file, ctx.cwd);
    return { tool, path, input: Object.keys(options).length > 0 ? options : undefined };
  }
  if (!isBuiltIn || (tool !== "edit" && tool !== "write")) return { tool, input };
  const { file, after } = await rehearse(event, ctx);
  const path = shortest(file, ctx.cwd);
  // An edit that fails now may still apply, after another call of the same turn.
  const edits = (): string =>
    (input.edits as Edit[]).map((it) => replaced(it.oldText, it.newText)).join("\n");
  const before = await contentsOf(file).catch(() => undefined);
  const diff = after === undefined ? edits() : before && diffOf(path, before.toString(), after);
  return {
    tool,
    path,
    ...(diff !== undefined && diff.length <= DIFF_CHARS
      ? { diff }
      : { diff: tooLarge(before, after), isSummarized: true }),
  };
}

function shortest(file: string, cwd: string): string {
  const inside = relative(cwd, file) || ".";
  return inside.split(sep)[0] === ".." || isAbsolute(inside) || inside.startsWith("~") ? file : inside;
}

function tooLarge(before: Buffer | undefined, after: string | undefined): string {
  const size = (bytes: number | undefined): string => (bytes === undefined ? "many" : String(bytes));
  return `@@ Too large to show: ${size(before?.length)} bytes become ${size((after && Buffer.byteLength(after)) || undefined)} @@`;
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
