// What the server sends. Its text has no control characters, and is still only ever set as text.

type Part = import("../../extension/src/root/view.ts").Part;
type Block = import("../../extension/src/root/view.ts").Block;
type Field = import("../../extension/src/root/view.ts").Field;
type Filled = import("../../extension/src/root/view.ts").Filled;

type Markdown = string | { tag: keyof HTMLElementTagNameMap; href?: string; children: Markdown[] };

interface Run {
  text: string;
  hasCursor: boolean;
  style: { foreground: string | null; background: string | null } & Record<
    "isBold" | "isDim" | "isItalic" | "isUnderlined" | "isReversed" | "isStruck",
    boolean
  >;
}

interface CardData {
  agent: string;
  label: string | null;
  project: string | null;
  title: string;
  lastMessage: Markdown[] | null;
  parts: Part[];
  screen: { rows: Run[][] } | null;
  takesAlways: boolean;
}

interface Entry {
  id: string;
  version: number;
  waitedMs: number;
  leftMs: number | null;
  card: CardData | null;
}

interface State {
  version: number;
  hosts: string[];
  waiting: Entry[];
  recent: { time: string; text: string; by: string | null }[];
  undriven: string | null;
  devices: { id: string; name: string; paired: string; isThis: boolean }[];
  takesSecrets: boolean;
}
