// The dialogs of a root in RPC mode. Its client draws them, so the context goes into their titles as text.

import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { visible, visibleLine } from "../text.ts";
import type { Dialogs } from "./handler-context.ts";
import type { Showing } from "./showing.ts";
import { type Turns, timeLimit } from "./turns.ts";

export function rpcDialogs(ui: ExtensionUIContext, turns: Turns, showing: Showing): Dialogs {
  const inTurn = <T>(
    options: ExtensionUIDialogOptions | undefined,
    dialog: (signal: AbortSignal) => Promise<T>,
  ): Promise<T | undefined> => {
    const limit = timeLimit(options, showing.signal);
    return turns.take(showing, limit.signal, () => {
      limit.start();
      return dialog(limit.signal);
    });
  };
  const titled = (title: string): string => {
    const waiting = showing.others() > 0 ? ` (${showing.others()} more waiting)` : "";
    const label = visibleLine(showing.meta.label ?? "").trim();
    return [
      `${showing.agent} asks${label && ` · ${label}`}${waiting}`,
      visible(showing.meta.lastMessage ?? "").trim(),
      visible(title),
    ]
      .filter(Boolean)
      .join("\n\n");
  };
  return {
    select: async (title, choices, options) => {
      const labels = labelsOf(choices);
      const label = await inTurn(options, (signal) =>
        ui.select(titled(title), labels, { ...options, signal }),
      );
      return label === undefined ? undefined : choices[labels.indexOf(label)];
    },
    confirm: async (title, message, options) =>
      (await inTurn(options, (signal) =>
        ui.confirm(titled(title), visible(message), { ...options, signal }),
      )) ?? false,
    input: (title, placeholder, options) =>
      inTurn(options, (signal) =>
        ui.input(titled(title), placeholder && visible(placeholder), { ...options, signal }),
      ),
    // A prefill must come back as it was, so showing it safely is the client's part.
    editor: (title, prefill) => inTurn(undefined, () => ui.editor(titled(title), prefill)),
    // Pi's own would resolve at once, as if the person had dismissed it.
    custom: () => Promise.reject(new Error("an RPC client can't show a custom dialog")),
  };
}

/** Safe labels, numbered if that is what it takes to tell them apart. */
function labelsOf(choices: string[]): string[] {
  const labels = choices.map(visibleLine);
  const areDistinct = new Set(labels).size === labels.length && !labels.includes("");
  return areDistinct ? labels : labels.map((label, index) => `${index + 1}. ${label}`);
}
