// What the model is told when no person or rule decided.

import { Refusal, Unreachable } from "../wire.ts";

export const NO_ANSWERER = "the bridge's root has no person, rule or handler that answers it";

export function blocked(why: string): string {
  return `This call was blocked. ${why} That is not a person's decision.`;
}

export function explain(error: Error): string {
  if (error.name === "AbortError") return "Nobody answered: the extension withdrew its question.";
  // The TypeScript bridge sends these texts with no code.
  if (error instanceof Refusal && error.message === "handler timed out") return "Nobody answered in time.";
  if (error instanceof Refusal && error.message.startsWith("No handler")) {
    return `Nobody was asked: ${NO_ANSWERER}.`;
  }
  return `Nobody ${error instanceof Unreachable ? "was asked" : "answered"}: ${error.message}.`;
}
