// What goes with a request, whoever asks.

const LAST_MESSAGE_BYTES = 1024 * 1024;
const CUT_MARK = "[… cut]\n\n";

/** On a history and in its `Meta`: what shows the session as waiting, until its result is called. */
export const WAITER = Symbol.for("pi-bridge.waiter");

export interface Waits {
  [WAITER]?: (question: string) => () => void;
}

export function cutLastMessage(text: string): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= LAST_MESSAGE_BYTES) return text;
  let start = bytes.length - LAST_MESSAGE_BYTES + Buffer.byteLength(CUT_MARK);
  // Past the rest of a character that the cut would split.
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return CUT_MARK + bytes.subarray(start).toString();
}
