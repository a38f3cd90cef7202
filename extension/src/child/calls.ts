// Keeps track of what came of the dialogs that each call of an extension's code opens.

import { AsyncLocalStorage } from "node:async_hooks";

import type { ToolResult } from "../pi-internals/sessions.ts";
import { blocked } from "./reasons.ts";

export const DISMISSED = "The question about this call was dismissed without an answer.";

export type Outcome =
  | { kind: "answered" }
  | { kind: "dismissed"; isChoice: boolean; isScreen?: boolean }
  /** No person or rule decided. `why` is a sentence for the model. */
  | { kind: "failed"; why: string }
  /** It could be shown to nobody. The extension may still fall back to a plain dialog. */
  | { kind: "unshown"; why: string };

/** One run of a handler, a tool or a command. */
export class Call {
  /** Whether a dialog with no answer must throw, since nothing can stop this call afterwards. */
  readonly isStrict: boolean;
  /** Why a dialog failed, if one did. */
  failure: string | undefined;
  /** Why the latest dialog couldn't be shown, unless another has taken its place. */
  unshown: string | undefined;
  isDismissed = false;
  /** A dismissed screen resolves to undefined, which extensions take for "can't be shown". */
  hasDismissedScreen = false;
  #hasAnswer = false;

  constructor(isStrict = false) {
    this.isStrict = isStrict;
  }

  /** Why nobody decided, if that is so. */
  get gap(): string | undefined {
    return this.failure ?? this.unshown;
  }

  /** A tool's result, if it threw because it never expected its dialog to give nothing. */
  excuse(error: unknown): ToolResult {
    if (this.isStrict || !this.isDismissed) throw error;
    if (this.hasDismissedScreen && error instanceof TypeError)
      return { content: [{ type: "text", text: DISMISSED }] };
    throw new Error(`${DISMISSED}\n${error instanceof Error ? error.message : error}`, { cause: error });
  }

  note(outcome: Outcome): void {
    this.hasDismissedScreen ||= outcome.kind === "dismissed" && outcome.isScreen === true;
    this.unshown = outcome.kind === "unshown" ? outcome.why : undefined;
    if (outcome.kind === "answered") this.#hasAnswer = true;
    if (outcome.kind === "failed") this.failure ??= outcome.why;
    // Leaving out a note that follows a decision takes nothing from that decision.
    if (outcome.kind === "dismissed") this.isDismissed ||= outcome.isChoice || !this.#hasAnswer;
  }
}

/** It follows a call through `await`, so it works for an extension that kept `ctx.ui` from earlier. */
const current = new AsyncLocalStorage<Call>();

/** The calls of one session that have yet to return. */
export class Calls {
  readonly #running = new Set<Call>();

  async run<T>(call: Call, work: () => Promise<T>): Promise<T> {
    this.#running.add(call);
    try {
      return await current.run(call, work);
    } finally {
      this.#running.delete(call);
    }
  }

  /** The call that is opening a dialog now; or, if a queue of the extension's hides it, any that could be. */
  opening(): Call[] {
    const call = current.getStore();
    return call && this.#running.has(call) ? [call] : [...this.#running];
  }
}

/** Whether a dialog could only be the fallback for a screen that the person has just dismissed. */
export function isTurnedDown(calls: Call[]): boolean {
  return calls.length === 1 && calls.every((call) => call.hasDismissedScreen);
}

export function conclude(calls: Call[], outcome: Outcome): void {
  // Where several calls could have asked, none may take the answer for its own.
  if (calls.length > 1 && outcome.kind === "answered") return;
  for (const call of calls) call.note(outcome);
  const strict = calls.find((call) => call.isStrict);
  if (strict?.gap) throw new Error(blocked(strict.gap));
  if (strict?.isDismissed) throw new Error(DISMISSED);
}
