// What a session says about itself with each request.

import type { Session } from "../pi-internals/sessions.ts";
import type { Meta } from "../wire.ts";
import { cutLastMessage, WAITER, type Waits } from "./about.ts";

const LABEL_CHARS = 60;

export function describe({ history, cwd }: Pick<Session, "history" | "cwd">): Meta & Waits {
  const branch = history.getBranch();
  const textsOf = (entry: (typeof branch)[number] | undefined, role: string): string[] =>
    entry?.type === "message" && entry.message.role === role && "content" in entry.message
      ? texts(entry.message.content)
      : [];
  const saidBy = (role: string) => (entry: (typeof branch)[number]) => textsOf(entry, role).length > 0;
  const lastMessage = textsOf(branch.findLast(saidBy("assistant")), "assistant").at(-1);
  const label = history.getSessionName() || textsOf(branch.find(saidBy("user")), "user")[0];
  return {
    label: label && shorten(label),
    lastMessage: lastMessage && cutLastMessage(lastMessage),
    sessionFile: history.getSessionFile(),
    cwd,
    [WAITER]: (history as Waits)[WAITER],
  };
}

/** A message's text blocks that aren't blank. */
function texts(content: string | { type: string; text?: string }[]): string[] {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return blocks.flatMap(({ type, text }) => (type === "text" && text?.trim() ? [text] : []));
}

function shorten(text: string): string {
  const characters = [
    ...text
      .trimStart()
      .slice(0, 10 * LABEL_CHARS)
      .replace(/\s+/g, " ")
      .trimEnd(),
  ];
  const kept = characters.length > LABEL_CHARS ? [...characters.slice(0, LABEL_CHARS - 1), "…"] : characters;
  return kept.join("");
}
