// All that is guessed from an extension's source or its words.
//
// Nothing better exists. Pi has no way for an extension to declare what it needs, or why it blocked a call, and
// running it a second time to find out would repeat what it does. No guess allows a call: a wrong one costs
// a plainer dialog, or a less exact sentence.

import { readFileSync } from "node:fs";

const known = new WeakMap<object, boolean>();

/**
 * Whether to tell it that `ctx.mode` is "tui" while a screen can be shown. Some ask only in that mode. But most
 * that know of it also have plain dialogs, which rules and `pi-bridge answer` can answer, and must keep to those.
 *
 * `code` is a handler or a tool's `execute`, and `file` the entry of its extension.
 */
export function needsTerminal(code: object, file: string | undefined): boolean {
  if (!known.has(code)) known.set(code, isTerminalOnly(String(code)) || isTerminalOnly(sourceOf(file)));
  return known.get(code) === true;
}

/** Whether a gate that looks for a UI wants it only to say that it has blocked a call. */
export function onlyNotifies(file: string | undefined): boolean {
  const source = sourceOf(file);
  // With files of its own beside the entry, its dialogs could be in those.
  return /\.notify\(/.test(source) && !/\.(select|confirm|input|editor|custom)[(<]|["'`]\.\.?\//.test(source);
}

/** Whether a gate's reason says that a person refused. Some say so though they never opened a dialog. */
export function blamesAPerson(reason: string): boolean {
  return /\b(by (the )?user|user (denied|rejected|declined|refused|blocked|cancell?ed))\b/i.test(reason);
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
