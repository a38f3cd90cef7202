// What the extension and the sidecar say about a dialog. `src/root/sidecar/dialogs.rs` explains each part.

import type { Meta } from "../wire.ts";

export type Source = { held: number } | { own: { contentType: string; payload: unknown; meta: Meta } };

export type Step =
  | { open: { source: Source; isTyping: boolean; theme: Record<string, string> } }
  | { key: string }
  | { text: string }
  | { paste: string }
  | { lines: readonly string[] }
  | "shown"
  | "covered"
  | "draw"
  | "wake"
  | "close";

export interface Order {
  dialog: number;
  at: number;
  size: [columns: number, rows: number];
  others: number;
  step: Step;
}

export interface Answered {
  kind: "answered";
  reply: unknown;
  always: boolean;
}

export interface Failed {
  kind: "failed";
  reason: string;
}

export interface Frame {
  dialog: number;
  rows: [column: number, text: string][][];
  wakeAt: number | null;
  events: (Answered | Failed | { kind: "pressed"; keys: string })[];
}
