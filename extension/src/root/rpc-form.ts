// Takes an RPC client through any view, one plain dialog at a time.

import type { Dialogs } from "./handler-context.ts";
import type { Filled, Part, View } from "./view.ts";

/** Resolves to undefined if the person dismisses it. */
export async function fill(ui: Dialogs, { parts }: View): Promise<Filled[] | undefined> {
  const answers: Filled[] = [];
  for (let at = 0; ; ) {
    const part = parts[at];
    if (part) {
      const step = parts.length > 1 ? `${at + 1}/${parts.length} ` : "";
      const answer = await fillPart(
        ui,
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
      const choice = await pick(ui, "Send these answers?", ["Send", ...changes]);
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

async function fillPart(ui: Dialogs, title: string, part: Part): Promise<Filled | undefined> {
  const { blocks, choices, field } = part;
  const detail = blocks.map(({ text }) => text);
  const question = [title, ...detail].join("\n");
  if (field?.role === "answer") {
    const text = await (field.isMultiline
      ? ui.editor(question, field.prefill)
      : ui.input(question, field.placeholder || undefined));
    return text === undefined ? undefined : { choices: [], text };
  }
  if (!field && choices.length === 2 && choices[1]?.isRefusal) {
    return { choices: [(await ui.confirm(title, detail.join("\n"))) ? 0 : 1] };
  }
  const filled = await choose(ui, question, part);
  if (!filled || field?.role !== "note") return filled;
  const text = await ui.input(`Add a note to "${words(part, filled)}"`, field.placeholder);
  return text === undefined ? undefined : { ...filled, text };
}

async function choose(
  ui: Dialogs,
  question: string,
  { choices, field, isMultiple }: Part,
): Promise<Filled | undefined> {
  const chosen = new Set<number>();
  const box = (isOn: boolean): string => (isMultiple ? `[${isOn ? "x" : " "}] ` : "");
  let text = "";
  // The field comes before any choice that adds a rule, so that the way to it leads over no yes.
  const fieldRow = field?.role === "alternative" ? choices.filter((it) => !it.isLasting).length : Infinity;
  for (;;) {
    const labels = choices.map(
      ({ label, description }, at) =>
        `${box(chosen.has(at))}${label}${description ? ` (${description})` : ""}`,
    );
    if (field?.role === "alternative")
      labels.splice(fieldRow, 0, box(text !== "") + (text || `${field.placeholder}…`));
    const cursor = await pick(ui, question, isMultiple ? [...labels, "Done"] : labels);
    if (cursor === undefined) return undefined;
    const at = cursor > fieldRow ? cursor - 1 : cursor;
    if (cursor === fieldRow) text = (await ui.input(question))?.trim() ?? text;
    else if (at < choices.length && !chosen.delete(at)) chosen.add(at);

    const isDone = !isMultiple || cursor === labels.length;
    if (isDone && (chosen.size > 0 || text)) return { choices: [...chosen].sort((a, b) => a - b), text };
  }
}

/** The index of the chosen label, or undefined if the dialog is dismissed. */
async function pick(ui: Dialogs, title: string, labels: string[]): Promise<number | undefined> {
  const distinct =
    new Set(labels).size === labels.length ? labels : labels.map((label, at) => `${at + 1}. ${label}`);
  const label = await ui.select(title, distinct);
  return label === undefined ? undefined : distinct.indexOf(label);
}
