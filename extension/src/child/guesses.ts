// Which extensions are told that `ctx.mode` is "tui" while a screen can be shown.
//
// Some ask only in that mode. But most that know of it also have plain dialogs, which rules and
// `pi-bridge answer` can answer, and they must go on using those. Only their source tells the two apart.

import { readFileSync } from "node:fs";

const known = new WeakMap<object, boolean>();

/** `code` is a handler or a tool's `execute`, and `file` the entry of its extension. */
export function needsTerminal(code: object, file: string | undefined): boolean {
  if (!known.has(code)) known.set(code, isTerminalOnly(String(code)) || isTerminalOnly(sourceOf(file)));
  return known.get(code) === true;
}

function isTerminalOnly(source: string): boolean {
  return (
    /["'`]tui["'`]/.test(source) &&
    /\.custom\b/.test(source) &&
    !/["'`]rpc["'`]|ui\.(select|confirm)\(/.test(source)
  );
}

function sourceOf(file: string | undefined): string {
  try {
    return readFileSync(file ?? "", "utf8");
  } catch {
    return "";
  }
}
