// The context that a handler gets: the root's own, except that its dialogs say who asks and close
// when the request ends. The root's own dialogs are never touched.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Meta } from "../wire.ts";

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

export type Dialogs = Pick<ExtensionUIContext, "select" | "confirm" | "input" | "editor" | "custom">;

export function contextWith(ctx: ExtensionContext, dialogs: Dialogs): ExtensionContext {
  return Object.create(ctx, { ui: { value: { ...ctx.ui, ...dialogs } } });
}
