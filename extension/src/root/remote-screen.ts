// The body of a request that its agent draws. The sidecar has made its lines safe.

import { visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { ScreenInput } from "../wire.ts";
import { Custom } from "./bodies.ts";
import type { Key, Meaning } from "./guard.ts";

/** The root's copy of a screen. */
export interface Screen {
  lines: readonly string[];
  drive(input: ScreenInput): void;
}

export class RemoteScreen extends Custom {
  readonly #dismiss: () => void;

  constructor(screen: Screen, rows: () => number, dismiss: () => void) {
    let size = { columns: 0, rows: 0 };
    const render = (columns: number): string[] => {
      if (columns !== size.columns || rows() !== size.rows) {
        size = { columns, rows: rows() };
        screen.drive({ ...size, keys: "" });
      }
      return screen.lines.flatMap((line) =>
        visibleWidth(line) > columns ? wrapTextWithAnsi(line, columns) : line,
      );
    };
    super(
      { render, handleInput: (keys) => screen.drive({ ...size, keys }), invalidate: () => {} },
      "ctrl-x dismiss",
    );
    this.#dismiss = dismiss;
  }

  override meaning(key: Key, isEngaged: boolean): Meaning {
    if (key.name === "ctrl+x") return "dismiss";
    // Esc belongs to the agent's component.
    const meaning = super.meaning(key, isEngaged);
    return meaning === "dismiss" || key.name === "enter" ? "answer" : meaning;
  }

  override key(key: Key): void {
    if (key.name === "ctrl+x") this.#dismiss();
    else super.key(key);
  }
}
