// Every tool call meets the rules here. With the gate on, one that no rule speaks of needs an approval too.

import type { ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent";
import type { Verdict } from "../pi-internals/sessions.ts";
import { type Meta, Refusal } from "../wire.ts";
import { approvalOf, READ_ONLY } from "./approval.ts";
import { describe } from "./describe.ts";
import type { Judge } from "./judge.ts";
import { blocked, explain } from "./reasons.ts";

/** How often one call is asked about while its file keeps changing. */
const MOST_ASKS = 5;

export interface Call {
  event: ToolCallEvent;
  ctx: ExtensionContext;
  /** False for a tool that an extension has registered, whatever its name. */
  isBuiltIn: boolean;
}

export async function gate(
  { event, ctx, isBuiltIn }: Call,
  isGated: boolean,
  judge: Judge,
  about: Meta,
): Promise<Verdict> {
  const isUnasked = !isGated || (isBuiltIn && READ_ONLY.has(event.toolName));
  const refuse = (reason: string): Verdict => ({ block: true, reason });
  try {
    const decide = await judge.pick(isUnasked);
    if (!decide) return isUnasked ? undefined : refuse(blocked("Nobody was asked: there is no bridge."));
    const meta: Meta = { ...describe({ history: ctx.sessionManager, cwd: ctx.cwd }), ...about };
    let payload = await approvalOf(event, ctx, isBuiltIn);
    for (let asks = 0; asks < MOST_ASKS; asks++) {
      const refusal = refusalIn(
        await decide(payload, isUnasked ? { ...meta, vetting: "unasked" } : meta, ctx.signal),
      );
      if (refusal) return refuse(refusal);
      if (payload.diff === undefined) return undefined;
      // The yes was to that diff, and the file may have changed while it waited.
      const shown = payload.diff;
      payload = await approvalOf(event, ctx, isBuiltIn);
      if (payload.diff === shown) return undefined;
    }
    return refuse(blocked("Its file kept changing while it waited for approval."));
  } catch (error) {
    if (isUnasked && error instanceof Refusal && error.code === "unopposed") return undefined;
    return refuse(blocked(explain(error as Error)));
  }
}

/** Nothing for a yes. It throws if the reply is no answer to an approval. */
function refusalIn(reply: unknown): string | undefined {
  const { approved, reason, cancelled } = Object(reply) as Record<string, unknown>;
  if (cancelled === true) return "The request to run this call was dismissed without an answer.";
  if (approved === true) return undefined;
  if (approved !== false) throw new Error("the reply doesn't fit the request");
  return typeof reason === "string" && reason ? `This call was denied: ${reason}` : "This call was denied.";
}
