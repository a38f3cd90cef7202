import type { Asker } from "./dialog-queue.ts";

/** A request while it is on the screen. Its text has been made safe. */
export interface Showing extends Asker {
  agent: string;
  label: string;
  lastMessage: string;
  cwd: string;
  /** Whether the answer is to count for every identical request. */
  always: boolean;
  /** Whether it may. */
  takesAlways: boolean;
  /** The questions whose end has been on the screen. */
  seen: Set<string>;
  hasRung: boolean;
  others(): number;
  signal: AbortSignal;
  redraw(): void;
}
