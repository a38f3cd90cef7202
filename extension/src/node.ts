// The npm package's client, for any Node program. It runs on Node 20, and imports nothing of Pi's.

import { cutLastMessage } from "./child/about.ts";
import { AGENT, AGENT_PATH, Client, pathIn, UNNAMED } from "./child/client.ts";
import { SECRET, SOCKET, TOKEN } from "./wire.ts";

export interface AskOptions {
  /** Markdown that is shown above the question, such as the agent's last message. */
  lastMessage?: string;
  /** Aborting withdraws the question, and rejects with an error named `AbortError`. */
  signal?: AbortSignal;
  /** It may be `Infinity`. That is the default of the helpers; that of `forwardToRoot` is five minutes. */
  timeoutMs?: number;
}

export interface ForwardRequest extends AskOptions {
  contentType: string;
  payload: unknown;
}

/** A tool call, for the person's rules to judge, or else the person. */
export interface Approval {
  /** Such as `bash`, `read`, `edit` or `write`. */
  tool: string;
  command?: string;
  path?: string;
  url?: string;
  /** A unified diff. */
  diff?: string;
  /** The arguments that the other fields leave out. */
  input?: unknown;
}

export interface Verdict {
  /** True only if a rule or a person has allowed it. */
  approved: boolean;
  outcome: "answered" | "dismissed" | "no_bridge";
  /** Why it was denied, in words for the agent. */
  reason?: string;
}

export interface Question {
  question: string;
  /** A word or two that label it. */
  header?: string;
  options: { label: string; description?: string }[];
  multiSelect?: boolean;
}

/** `undefined` if the person has dismissed the question, and `null` if there is no bridge. */
export type Answer<T> = T | undefined | null;

/** The variables that make a process your child, called `name`. With no bridge there are none. */
export function buildUiBridgeEnv(name: string): Record<string, string> {
  const { [SOCKET]: socket, [TOKEN]: token = "" } = process.env;
  if (!socket) return {};
  const child = name || UNNAMED;
  const path = JSON.stringify([...pathIn(process.env), child]);
  return { [SOCKET]: socket, [TOKEN]: token, [AGENT]: child, [AGENT_PATH]: path };
}

let latest: { key: string; client: Client } | undefined;

function client(): Client | undefined {
  const env = Object.fromEntries([SOCKET, TOKEN, AGENT, AGENT_PATH].map((name) => [name, process.env[name]]));
  if (!env[SOCKET]) return undefined;
  const key = JSON.stringify(env);
  if (latest?.key !== key) latest = { key, client: new Client(env) };
  return latest.client;
}

/**
 * Sends a request of any type to the root, and resolves to its reply; with no bridge, to `null`.
 * It rejects if nobody can be asked, or in time. The error's `code` is then the protocol's, such as `no_handler`.
 */
export async function forwardToRoot(request: ForwardRequest): Promise<{ payload: unknown } | null> {
  const { contentType, payload, signal, timeoutMs, lastMessage } = request;
  const asker = client();
  if (!asker) return null;
  const about = { cwd: process.cwd(), lastMessage: lastMessage && cutLastMessage(lastMessage) };
  return { payload: await asker.ask({ contentType, payload, signal, timeoutMs }, about) };
}

/** `read` gives undefined for a reply that is no answer. */
async function ask<T>(
  contentType: string,
  payload: object,
  { lastMessage, signal, timeoutMs = Infinity }: AskOptions,
  read: (reply: Record<string, unknown>) => T | undefined,
): Promise<Answer<T>> {
  const response = await forwardToRoot({ contentType, payload, lastMessage, signal, timeoutMs });
  if (!response) return null;
  const reply: Record<string, unknown> = Object(response.payload);
  if (response.payload === null || reply.cancelled === true) return undefined;
  const answer = read(reply);
  if (answer === undefined) throw new Error(`the root's reply doesn't fit a ${contentType}`);
  return answer;
}

function text({ value }: Record<string, unknown>): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** Only a yes is truthy. */
export function confirm(
  title: string,
  options: AskOptions & { message?: string } = {},
): Promise<Answer<boolean>> {
  return ask("ui.confirm", { title, message: options.message }, options, ({ confirmed }) =>
    typeof confirmed === "boolean" ? confirmed : undefined,
  );
}

export function select<const Choice extends string>(
  title: string,
  choices: readonly Choice[],
  options: AskOptions = {},
): Promise<Answer<Choice>> {
  return ask("ui.select", { title, options: choices }, options, ({ value }) =>
    // Half an emoji comes back mended.
    choices.find((choice) => choice === value || choice.toWellFormed() === value),
  );
}

export function input(
  title: string,
  options: AskOptions & { placeholder?: string } = {},
): Promise<Answer<string>> {
  return ask("ui.input", { title, placeholder: options.placeholder }, options, text);
}

export function editor(
  title: string,
  options: AskOptions & { prefill?: string } = {},
): Promise<Answer<string>> {
  return ask("ui.editor", { title, prefill: options.prefill }, options, text);
}

/** What is typed is masked, and is kept in no log. */
export function secret(title: string, options: AskOptions = {}): Promise<Answer<string>> {
  return ask(SECRET, { title }, options, text);
}

/** Resolves to each question's answer, by the question's text. */
export function askQuestions(
  questions: Question[],
  options: AskOptions = {},
): Promise<Answer<Record<string, string>>> {
  const whole = questions.map((it) => ({ header: "", multiSelect: false, ...it }));
  return ask("ask_user_question", { questions: whole }, options, ({ answers }) => {
    const isWhole = questions.every(({ question }) => typeof Object(answers)[question] === "string");
    return isWhole ? (answers as Record<string, string>) : undefined;
  });
}

/** It always resolves to an object, so test its `approved`. */
export async function requestApproval(call: Approval, options: AskOptions = {}): Promise<Verdict> {
  const verdict = await ask("ui.approval", call, options, ({ approved, reason }): Verdict | undefined => {
    if (typeof approved !== "boolean") return undefined;
    return { approved, outcome: "answered", ...(typeof reason === "string" && { reason }) };
  });
  return verdict ?? { approved: false, outcome: verdict === null ? "no_bridge" : "dismissed" };
}

/** Resolves once it has left this process. Nobody answers it. */
export async function notify(message: string, level: "info" | "warning" | "error" = "info"): Promise<void> {
  await client()?.tell("ui.notify", { message, notifyType: level }, { cwd: process.cwd() });
}
