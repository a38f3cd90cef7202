/** A window onto some rows. */
export class Scroll {
  top: number;
  #height = 0;
  #length = 0;

  constructor(top = 0) {
    this.top = top;
  }

  get #lastTop(): number {
    return Math.max(0, this.#length - this.#height);
  }

  get showsEnd(): boolean {
    return this.#height > 0 && this.top >= this.#lastTop;
  }

  /** Says how much is out of view, if anything is. */
  get marker(): string {
    const below = this.#lastTop - this.top;
    return [this.top > 0 && `↑ ${this.top} more (PgUp)`, below > 0 && `↓ ${below} more (PgDn)`]
      .filter(Boolean)
      .join(" ");
  }

  shows(row: number): boolean {
    return row >= this.top && row < this.top + this.#height;
  }

  /** The rows in view. Those from `focus[0]` up to `focus[1]` are brought into it, the first above all. */
  cut(rows: readonly string[], height: number, focus?: readonly [number, number]): string[] {
    [this.#length, this.#height] = [rows.length, height];
    if (focus) this.top = Math.min(Math.max(this.top, focus[1] - height), focus[0]);
    this.top = Math.min(this.top, this.#lastTop);
    return rows.slice(this.top, this.top + height);
  }

  /** Turns a page. False if there was none to turn. */
  page(isDown: boolean): boolean {
    const [before, step] = [this.top, Math.max(1, this.#height - 1)];
    this.top = Math.max(0, Math.min(this.#lastTop, before + (isDown ? step : -step)));
    return this.top !== before;
  }
}
