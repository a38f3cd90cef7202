import { visibleLine } from "../text.ts";
import type { Meta } from "../wire.ts";
import type { Asker } from "./turns.ts";

const SUMMARY_CHARS = 120;

/** A request while its dialogs are open, or wait their turn. */
export class Showing implements Asker {
  readonly order: number;
  readonly meta: Meta;
  /** Aborts when the request ends. */
  readonly signal: AbortSignal;
  /** How many other requests wait. */
  readonly others: () => number;
  /** Whether the answer is to count for every identical request. */
  always = false;
  redraw = (): void => {};

  constructor(order: number, meta: Meta, signal: AbortSignal, others: () => number) {
    [this.order, this.meta, this.signal, this.others] = [order, meta, signal, others];
  }

  /** As safe text. */
  get agent(): string {
    return visibleLine(this.meta.agentPath?.join("/") ?? "");
  }

  /** Who asks what, as one short and safe line. */
  summary(title: string): string {
    const question = visibleLine(String(title).slice(0, SUMMARY_CHARS).replaceAll("\n", " "));
    return `${this.agent} asks: ${question}`.slice(0, SUMMARY_CHARS).toWellFormed();
  }
}
