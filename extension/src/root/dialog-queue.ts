// Lets the dialogs of many requests take turns at Pi's screen.

/** How soon to look again while the person is busy with something of Pi's own. */
const RETRY_MS = 100;

/** A request, as far as taking turns goes. */
export interface Asker {
  /** Lower goes first. */
  readonly order: number;
  /** Whether the person has turned to it. A dialog that follows at once then takes keys at once. */
  isArmed: boolean;
}

interface Waiter {
  asker: Asker;
  start(): void;
}

export class DialogQueue {
  readonly #isScreenFree: (hasAbandoned: boolean) => boolean;
  readonly #waiting = new Set<Waiter>();
  #open: Waiter | undefined;
  /** Whose dialog has only just closed. */
  #previous: Asker | undefined;
  /** How many dialogs have yet to return, though their turn may be over. */
  #unsettled = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(isScreenFree: (hasAbandoned: boolean) => boolean) {
    this.#isScreenFree = isScreenFree;
  }

  /** Shows a dialog in its turn. Resolves to undefined as soon as `signal` aborts. */
  async show<T>(asker: Asker, signal: AbortSignal, dialog: () => Promise<T>): Promise<T | undefined> {
    if (signal.aborted) return undefined;
    const { promise, resolve, reject } = Promise.withResolvers<T | undefined>();
    const start = (): void => {
      this.#unsettled++;
      Promise.resolve()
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

  /** Never at once: Pi tells of a dialog's start and end a moment after the fact. */
  #advance(delay: number): void {
    this.#timer ??= setTimeout(() => {
      const previous = this.#previous;
      this.#timer = this.#previous = undefined;
      if (this.#open || this.#waiting.size === 0) return;
      if (!this.#isScreenFree(this.#unsettled > 0)) return this.#advance(RETRY_MS);
      const rank = ({ asker }: Waiter): number => (asker === previous ? -1 : asker.order);
      this.#open = [...this.#waiting].reduce((best, each) => (rank(each) < rank(best) ? each : best));
      this.#open.asker.isArmed &&= this.#open.asker === previous;
      this.#open.start();
    }, delay).unref();
  }
}
