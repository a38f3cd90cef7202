// The built-in content types, as handlers. The sidecar has already checked each request's shape.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { visible, visibleLine } from "../text.ts";
import type { Meta } from "../wire.ts";
import type { DialogOptions } from "./handler-context.ts";

export interface HandlerInput<Payload = unknown> {
  /** The root's context. Dialogs opened through it say who asks, and close when the request ends. */
  ctx: ExtensionContext;
  clientId: string;
  contentType: string;
  payload: Payload;
  meta: Meta;
  /** Aborts when the request ends. */
  signal: AbortSignal;
}

/** Resolves to the reply's payload. */
export type Handler = (input: HandlerInput) => unknown;

interface Question {
  question: string;
  header?: string;
  options?: { label: string; description?: string }[];
  multiSelect?: boolean;
}

interface Noted {
  title: string;
  options: { label: string; value?: unknown }[];
  defaultOption?: unknown;
}

const DISMISSED = { cancelled: true };
const OWN_ANSWER = "Type your own answer…";

const valued = (value: string | undefined): object => (value === undefined ? DISMISSED : { value });

function handler<Payload>(
  contentType: string,
  handle: (input: HandlerInput<Payload>) => unknown,
): [string, Handler] {
  return [contentType, handle as Handler];
}

export const BUILT_IN: ReadonlyMap<string, Handler> = new Map([
  handler<{ title: string; message?: string }>("ui.confirm", async ({ ctx, payload: { title, message } }) => {
    if (ctx.mode !== "tui") return { confirmed: await ctx.ui.confirm(title, message ?? "") };
    // Pi's confirm can't tell "no" from Esc.
    const choice = await pick(ctx.ui, message ? `${title}\n${message}` : title, ["Yes", "No"], 1);
    return choice === undefined ? DISMISSED : { confirmed: choice === 0 };
  }),
  handler<{ title: string; options: string[] }>("ui.select", async ({ ctx, payload }) =>
    valued(await ctx.ui.select(payload.title, payload.options)),
  ),
  handler<{ title: string; placeholder?: string }>("ui.input", async ({ ctx, payload }) =>
    valued(await ctx.ui.input(payload.title, payload.placeholder ?? undefined)),
  ),
  handler<{ title: string; prefill?: string }>("ui.editor", async ({ ctx, payload }) =>
    valued(await ctx.ui.editor(payload.title, payload.prefill ?? undefined)),
  ),
  handler<{ message?: unknown; notifyType?: unknown } | null>("ui.notify", ({ ctx, payload, meta }) => {
    if (typeof payload?.message !== "string") return;
    const level = (["warning", "error"] as const).find((known) => known === payload.notifyType) ?? "info";
    const asker = [meta.agentPath?.join("/"), meta.label].filter(Boolean).join(" · ");
    ctx.ui.notify(`${visibleLine(asker)}: ${visible(payload.message)}`, level);
  }),
  handler<{ questions: Question[] }>("ask_user_question", async ({ ctx, payload: { questions } }) => {
    const answers = await askAll(ctx.ui, questions);
    if (!answers) return { questions: [], answers: {}, cancelled: true };
    const byText = Object.fromEntries(questions.map(({ question }, index) => [question, answers[index]]));
    return { questions, answers: byText, cancelled: false };
  }),
  handler<Noted>("select_with_note", async ({ ctx, payload: { title, options, defaultOption } }) => {
    const wanted = JSON.stringify(defaultOption);
    const startAt = options.findIndex((each) =>
      [each, each.value, each.label].some((it) => JSON.stringify(it) === wanted),
    );
    const labels = options.map(({ label }) => label);
    const option = options[(await pick(ctx.ui, title, labels, defaultOption == null ? 0 : startAt)) ?? -1];
    const note = option && (await ctx.ui.input(`Add a note to "${option.label}"`, "optional"));
    return option && note !== undefined ? { value: option.value ?? null, note } : null;
  }),
]);

/** The index of the chosen label, or undefined if the dialog is dismissed. */
async function pick(
  ui: ExtensionUIContext,
  title: string,
  labels: string[],
  startAt = 0,
): Promise<number | undefined> {
  const distinct =
    new Set(labels).size === labels.length ? labels : labels.map((label, at) => `${at + 1}. ${label}`);
  const options: DialogOptions = { startAt };
  const label = await ui.select(title, distinct, options);
  return label === undefined ? undefined : distinct.indexOf(label);
}

async function askAll(ui: ExtensionUIContext, questions: Question[]): Promise<string[] | undefined> {
  const answers: string[] = [];
  for (let at = 0; ; ) {
    const question = questions[at];
    if (question) {
      const step = questions.length > 1 ? `${at + 1}/${questions.length} ` : "";
      const title = `${step}${question.header ? `[${question.header}] ` : ""}${question.question}`;
      const answer = await askOne(ui, title, question);
      if (answer === undefined) return undefined;
      answers[at] = answer;
      at = answers.length;
    } else if (questions.length === 1) {
      return answers;
    } else {
      const changes = questions.map(
        (each, index) => `Change ${each.header || each.question}: ${answers[index]}`,
      );
      const choice = await pick(ui, "Send these answers?", ["Send", ...changes]);
      if (!choice) return choice === 0 ? answers : undefined;
      at = choice - 1;
    }
  }
}

async function askOne(
  ui: ExtensionUIContext,
  title: string,
  question: Question,
): Promise<string | undefined> {
  const { options = [], multiSelect } = question;
  const chosen = new Set<number>();
  let own = "";
  for (let cursor: number | undefined = 0; ; ) {
    const box = (isOn: boolean): string => (multiSelect ? `[${isOn ? "x" : " "}] ` : "");
    const labels = options.map(
      ({ label, description }, at) =>
        `${box(chosen.has(at))}${label}${description ? ` (${description})` : ""}`,
    );
    labels.push(box(own !== "") + (own || OWN_ANSWER), ...(multiSelect ? ["Done"] : []));
    cursor = await pick(ui, title, labels, cursor);
    if (cursor === undefined) return undefined;
    if (cursor === options.length) own = (await ui.input(title))?.trim() ?? own;
    else if (cursor < options.length && !chosen.delete(cursor)) chosen.add(cursor);

    const parts = [
      ...options.filter((_, at) => chosen.has(at)).map(({ label }) => label),
      ...(own ? [own] : []),
    ];
    if (parts.length > 0 && (!multiSelect || cursor > options.length)) return parts.join(", ");
  }
}
