// Sends the `ctx.ui` dialogs of every extension over the bridge.
//
// Pi has no documented way to do this, so all that depends on its internals is in this file: we wrap
// `ExtensionRunner.prototype.setUIContext`. Giving it a UI is also what makes `ctx.hasUI` true.

import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import type { Child } from "./client.ts";

const ORIGINAL = Symbol.for("pi-bridge.setUIContext");

interface Runner {
  setUIContext(ui?: ExtensionUIContext, mode?: string): void;
  getUIContext(): ExtensionUIContext;
  [ORIGINAL]?: Runner["setUIContext"];
}

type Dialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor" | "notify">;

/** False if this Pi lacks the hook. */
export function forwardDialogs(pi: { ExtensionRunner?: { prototype: unknown } }, child: Child): boolean {
  const runner = pi.ExtensionRunner?.prototype as Partial<Runner> | undefined;
  if (!runner?.setUIContext || !runner.getUIContext) return false;
  // Kept under a global key, so that a reload wraps the original and not our wrapper.
  runner[ORIGINAL] ??= runner.setUIContext;
  const original = runner[ORIGINAL];
  const dialogs = bridgedDialogs(child);
  runner.setUIContext = function (this: Runner, ui, mode): void {
    // A person sits in front of a Pi in `tui` mode.
    if (!ui || mode === "tui") original.call(this, ui, mode);
    if (mode !== "tui") original.call(this, { ...(ui ?? this.getUIContext()), ...dialogs }, mode);
  };
  return true;
}

/** A dialog that fails resolves as Pi's own dismissed one does, and never as an answer. */
export function bridgedDialogs(child: Child): Dialogs {
  let lastComplaint = "";
  const complain = (error: Error): void => {
    if (error.name === "AbortError" || error.message === lastComplaint) return;
    lastComplaint = error.message;
    console.error(`pi-bridge: a dialog got no answer: ${error.message}`);
  };
  const ask = async (contentType: string, payload: object, options?: ExtensionUIDialogOptions) => {
    const timeoutMs = options?.timeout && options.timeout > 0 ? options.timeout : Infinity;
    const reply = await child
      .ask({ contentType, payload, signal: options?.signal, timeoutMs })
      .catch(complain);
    const answer = (reply ?? {}) as { value?: unknown; confirmed?: unknown; cancelled?: unknown };
    return answer.cancelled === true ? {} : answer;
  };
  const askText = async (...question: Parameters<typeof ask>): Promise<string | undefined> => {
    const { value } = await ask(...question);
    return typeof value === "string" ? value : undefined;
  };
  return {
    select: async (title, choices, options) => {
      const value = await askText("ui.select", { title, options: choices }, options);
      // Half an emoji comes back mended.
      return choices.find((choice) => choice === value || choice.toWellFormed() === value);
    },
    confirm: async (title, message, options) =>
      (await ask("ui.confirm", { title, message }, options)).confirmed === true,
    input: (title, placeholder, options) => askText("ui.input", { title, placeholder }, options),
    editor: (title, prefill) => askText("ui.editor", { title, prefill }),
    notify: (message, notifyType) => void child.tell("ui.notify", { message, notifyType }).catch(complain),
  };
}
