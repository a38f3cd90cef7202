// What the extension takes from Pi's terminal interface without Pi documenting it.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type * as piTui from "@earendil-works/pi-tui";
import type { Component, Container, TUI } from "@earendil-works/pi-tui";

const USUAL_SURROUNDING_ROWS = 7;

function focusedIn(ui: ExtensionUIContext): object | null | undefined {
  let focused: object | null | undefined;
  // A widget's factory is the one way to see the TUI without taking the keys.
  ui.setWidget("pi-bridge", (tui: TUI & { getFocusedComponent?(): object | null }) => {
    focused = tui.getFocusedComponent?.();
    return { render: () => [], invalidate: () => {} };
  });
  ui.setWidget("pi-bridge", undefined);
  return focused;
}

/** Whether one of Pi's own pickers, such as `/model`, has the keys. Opening a dialog would close it. */
export function isUserBusy(ctx: ExtensionContext): boolean {
  const focused = ctx.mode === "tui" && focusedIn(ctx.ui);
  return !!focused && !("getText" in focused);
}

/** What closes the editor dialog that has just opened. Unlike the other dialogs, it takes no signal. */
export function editorCloser(ui: ExtensionUIContext): (() => void) | undefined {
  const { onCancelCallback } = Object(focusedIn(ui));
  return typeof onCancelCallback === "function" ? onCancelCallback : undefined;
}

/** How many rows a dialog can have before Pi cuts it off, or scrolls its top away. */
export function rowsLeftFor(tui: TUI, dialog: Component, width: number): number {
  const holds = (part: Component): boolean => !!(part as Partial<Container>).children?.includes(dialog);
  // The transcript comes first, and keeps one row. Status lines, widgets and the footer surround the dialog.
  const [, ...parts] = (tui as Partial<Container>).children ?? [];
  if (!parts.some(holds)) return tui.terminal.rows - USUAL_SURROUNDING_ROWS;
  const others = parts.filter((part) => !holds(part));
  return others.reduce((left, part) => left - part.render(width).length, tui.terminal.rows - 1);
}

/** A TUI with no terminal behind it. */
export interface StandIn {
  tui: TUI;
  mount(component: Component): void;
  lines(): readonly string[];
  resize(columns: number, rows: number): void;
  press(keys: string): void;
}

/** `onChange` is called whenever Pi would have drawn. */
export function standInTui({ TuiMainScreen }: typeof piTui, onChange: () => void): StandIn {
  let onInput = (_keys: string): void => {};
  const start = (listener: typeof onInput): void => {
    onInput = listener;
  };
  const terminal = { columns: 80, rows: 24, kittyProtocolActive: false, start };
  const inert = new Proxy(terminal, { get: (known, name) => Reflect.get(known, name) ?? ((): void => {}) });
  const tui = new (class extends TuiMainScreen {
    protected override doRender(): void {
      if (!this.stopped) onChange();
    }

    lines(): string[] {
      const lines = this.resolveFakeCursors(this.render(terminal.columns));
      return this.hasOverlayEntries ? this.compositeOverlays(lines, terminal.columns, terminal.rows) : lines;
    }
  })(inert as unknown as piTui.Terminal);
  return {
    tui,
    mount(component): void {
      tui.addChild(component);
      tui.setFocus(component);
      tui.start();
    },
    lines: () => tui.lines(),
    resize(columns, rows): void {
      if (columns === terminal.columns && rows === terminal.rows) return;
      Object.assign(terminal, { columns, rows });
      // Many components keep their lines, whatever the width.
      tui.invalidate();
      tui.requestRender(true);
    },
    press: (keys) => onInput(keys),
  };
}
