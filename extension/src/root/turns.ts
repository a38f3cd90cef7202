// Lets the dialogs of many requests take turns at Pi's screen.

import type { ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";

/** How soon to look again while the person is busy with something of Pi's own. */
const RETRY_MS = 100;

/** A longer delay would make a timer fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A request, as far as taking turns goes. */
export interface Asker {
  /** Lower goes first. */
  readonly order: number;
}

interface Waiter {
  asker: Asker;
  start(isWanted: boolean): void;
}

export interface Stage {
  isFree(hasAbandoned: boolean): boolean;
  /** Says how many dialogs the person has put off. */
  remind(count: number): void;
}

export class Turns {
  readonly #stage: Stage;
  readonly #waiting = new Set<Waiter>();
  #putOff = new WeakSet<Asker>();
  #reminded = 0;
  /** The person has asked for the next dialog. */
  #isWanted = false;
  #open: Waiter | undefined;
  /** Whose dialog has only just closed. Its next goes first. */
  #previous: Asker | undefined;
  /** How many dialogs have yet to return, though their turn may be over. */
  #unsettled = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** Shows a dialog in its turn. Resolves to undefined as soon as `signal` aborts. */
  async take<T>(
    asker: Asker,
    signal: AbortSignal,
    dialog: (isWanted: boolean) => Promise<T>,
  ): Promise<T | undefined> {
    if (signal.aborted) return undefined;
    const { promise, resolve, reject } = Promise.withResolvers<T | undefined>();
    const start = (isWanted: boolean): void => {
      this.#unsettled++;
      Promise.resolve(isWanted)
        .then(dialog)
        .then(resolve, reject)
        .finally(() => this.#unsettled--);
    };
    const waiter = { asker, start };
    const withdraw = (): void => resolve(undefined);
    signal.addEventListener("abort", withdraw);
    this.#waiting.add(waiter);
    this.#advance(0);
    try {
      return await promise;
    } finally {
      signal.removeEventListener("abort", withdraw);
      this.#waiting.delete(waiter);
      if (this.#open === waiter) [this.#open, this.#previous] = [undefined, asker];
      this.#advance(0);
    }
  }

  /** Gives the prompt back: neither `asker` nor any that waits now gets a turn until `bringBack`. */
  putOff(asker: Asker): void {
    for (const each of [{ asker }, ...this.#waiting]) this.#putOff.add(each.asker);
  }

  /** False if nothing waits. */
  bringBack(): boolean {
    this.#putOff = new WeakSet();
    this.#isWanted = this.#waiting.size > 0;
    this.#advance(0);
    return this.#isWanted;
  }

  /** Never at once: Pi tells of a dialog's start and end a moment after the fact. */
  #advance(delay: number): void {
    this.#timer ??= setTimeout(() => {
      const previous = this.#previous;
      this.#timer = this.#previous = undefined;
      const due = [...this.#waiting].filter(({ asker }) => !this.#putOff.has(asker));
      const putOff = this.#waiting.size - due.length;
      if (putOff !== this.#reminded) this.#stage.remind(putOff);
      this.#reminded = putOff;
      this.#isWanted &&= due.length > 0;
      if (this.#open || due.length === 0) return;
      if (!this.#stage.isFree(this.#unsettled > 0)) return this.#advance(RETRY_MS);
      const rank = ({ asker }: Waiter): number => (asker === previous ? -1 : asker.order);
      this.#open = due.reduce((best, each) => (rank(each) < rank(best) ? each : best));
      this.#open.start(this.#isWanted);
      this.#isWanted = false;
    }, delay).unref();
  }
}

/** What closes a dialog. As in Pi, its own timeout counts from when it appears, which `start` says. */
export function timeLimit(
  options: ExtensionUIDialogOptions | undefined,
  ...others: AbortSignal[]
): { signal: AbortSignal; start(): void } {
  const expiry = new AbortController();
  const timeout = options?.timeout ?? 0;
  return {
    signal: AbortSignal.any([expiry.signal, options?.signal ?? [], others].flat()),
    start(): void {
      if (timeout > 0 && timeout <= MAX_TIMER_MS) setTimeout(() => expiry.abort(), timeout).unref();
    },
  };
}
