import type { Asker } from "./dialog-queue.ts";

/** A request while it is on the screen. Its text has been made safe. */
export interface Showing extends Asker {
  agent: string;
  label: string;
  lastMessage: string;
  others(): number;
  signal: AbortSignal;
  redraw(): void;
}
