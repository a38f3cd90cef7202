// The plain dialogs of `ctx.ui`, as requests.

import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import type { Question } from "./client.ts";

export type PlainDialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor">;

/** A question, and how to read its reply. `read` gives undefined for all that is no answer. */
export interface Dialog<T> extends Question {
  /** Whether it asks for a decision, and not just for text. */
  isChoice: boolean;
  read(reply: { value?: unknown; confirmed?: unknown }): T | undefined;
}

export const DISMISSAL = { cancelled: true };

export function isDismissal(reply: unknown): boolean {
  return Object(reply).cancelled === true;
}

/** Resolves to the answer, or to undefined as Pi's own dismissed dialog does. */
export type Ask = <T>(dialog: Dialog<T>) => Promise<T | undefined>;

export function plainDialogs(ask: Ask): PlainDialogs {
  const limits = (options?: ExtensionUIDialogOptions): Pick<Question, "signal" | "timeoutMs"> => ({
    signal: options?.signal,
    timeoutMs: options?.timeout && options.timeout > 0 ? options.timeout : Infinity,
  });
  const text = (contentType: string, payload: object, options?: ExtensionUIDialogOptions) =>
    ask({
      contentType,
      payload,
      ...limits(options),
      isChoice: false,
      read: ({ value }) => (typeof value === "string" ? value : undefined),
    });
  return {
    select: (title, choices, options) =>
      ask({
        contentType: "ui.select",
        payload: { title, options: choices },
        ...limits(options),
        isChoice: true,
        // Half an emoji comes back mended.
        read: ({ value }) => choices.find((choice) => choice === value || choice.toWellFormed() === value),
      }),
    confirm: async (title, message, options) =>
      (await ask({
        contentType: "ui.confirm",
        payload: { title, message },
        ...limits(options),
        isChoice: true,
        read: ({ confirmed }) => (typeof confirmed === "boolean" ? confirmed : undefined),
      })) ?? false,
    input: (title, placeholder, options) => text("ui.input", { title, placeholder }, options),
    editor: (title, prefill) => text("ui.editor", { title, prefill }),
  };
}
