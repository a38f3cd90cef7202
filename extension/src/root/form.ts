// Takes the person through any view, one plain dialog at a time.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { DialogOptions } from "./handler-context.ts";
import type { Filled, Part, View } from "./view.ts";

/** Resolves to undefined if the person dismisses it. */
export async function fill(ctx: ExtensionContext, { parts }: View): Promise<Filled[] | undefined> {
  const answers: Filled[] = [];
  for (let at = 0; ; ) {
    const part = parts[at];
    if (part) {
      const step = parts.length > 1 ? `${at + 1}/${parts.length} ` : "";
      const answer = await fillPart(
        ctx,
        `${step}${part.header ? `[${part.header}] ` : ""}${part.title}`,
        part,
      );
      if (!answer) return undefined;
      answers[at] = answer;
      at = answers.length;
    } else if (parts.length === 1) {
      return answers;
    } else {
      const changes = parts.map(
        (each, at) => `Change ${each.header || each.title}: ${words(each, answers[at])}`,
      );
      const choice = await pick(ctx.ui, "Send these answers?", ["Send", ...changes]);
      if (!choice) return choice === 0 ? answers : undefined;
      at = choice - 1;
    }
  }
}

function words({ choices }: Part, filled: Filled | undefined): string {
  return [...(filled?.choices ?? []).map((at) => choices[at]?.label), filled?.text]
    .filter(Boolean)
    .join(", ");
}

async function fillPart(
  { ui, mode }: ExtensionContext,
  title: string,
  part: Part,
): Promise<Filled | undefined> {
  const { blocks, choices, field } = part;
  const detail = blocks.map(({ text }) => text);
  const question = [title, ...detail].join("\n");
  const drawn = {
    question: { title, blocks },
    blockedKind: choices.some((it) => it.isRefusal) ? "permission" : "question",
  } as const;
  if (field?.role === "answer") {
    const options: DialogOptions = { isSecret: field.isSecret };
    const text = await (field.isMultiline
      ? ui.editor(question, field.prefill)
      : ui.input(question, field.placeholder || undefined, options));
    return text === undefined ? undefined : { choices: [], text };
  }
  // An RPC client has a dialog of its own for yes or no.
  if (mode !== "tui" && !field && choices.length === 2 && choices[1]?.isRefusal) {
    return { choices: [(await ui.confirm(title, detail.join("\n"))) ? 0 : 1] };
  }
  const filled = await choose(ui, question, part, drawn);
  if (!filled || field?.role !== "note") return filled;
  const text = await ui.input(`Add a note to "${words(part, filled)}"`, field.placeholder);
  return text === undefined ? undefined : { ...filled, text };
}

async function choose(
  ui: ExtensionUIContext,
  question: string,
  part: Part,
  drawn: DialogOptions,
): Promise<Filled | undefined> {
  const { choices, field, isMultiple } = part;
  const chosen = new Set<number>();
  const box = (isOn: boolean): string => (isMultiple ? `[${isOn ? "x" : " "}] ` : "");
  let text = "";
  // The field comes before any choice that adds a rule, so that the way to it leads over no yes.
  const fieldRow = field?.role === "alternative" ? choices.filter((it) => !it.isLasting).length : Infinity;
  for (let cursor: number | undefined = part.start; ; ) {
    const rows = choices.map((choice, at) => ({
      ...choice,
      label: `${box(chosen.has(at))}${choice.label}${choice.description ? ` (${choice.description})` : ""}`,
    }));
    if (field?.role === "alternative") {
      rows.splice(fieldRow, 0, {
        label: box(text !== "") + (text || `${field.placeholder}…`),
        isRefusal: false,
        isLasting: false,
      });
    }
    const labels = rows.map(({ label }) => label);
    cursor = await pick(ui, question, isMultiple ? [...labels, "Done"] : labels, {
      ...drawn,
      choices: rows,
      startAt: cursor,
    });
    if (cursor === undefined) return undefined;
    const at = cursor > fieldRow ? cursor - 1 : cursor;
    if (cursor === fieldRow) text = (await ui.input(question, undefined, drawn))?.trim() ?? text;
    else if (at < choices.length && !chosen.delete(at)) chosen.add(at);

    const isDone = !isMultiple || cursor === labels.length;
    if (isDone && (chosen.size > 0 || text)) return { choices: [...chosen].sort((a, b) => a - b), text };
  }
}

/** The index of the chosen label, or undefined if the dialog is dismissed. */
async function pick(
  ui: ExtensionUIContext,
  title: string,
  labels: string[],
  options?: DialogOptions,
): Promise<number | undefined> {
  const distinct =
    new Set(labels).size === labels.length ? labels : labels.map((label, at) => `${at + 1}. ${label}`);
  const label = await ui.select(title, distinct, options);
  return label === undefined ? undefined : distinct.indexOf(label);
}
