// Generated from the Rust types. CONTRIBUTING.md says how to update it.

type State = {
  /**
   * The id of the device that asks.
   */
  device: string;
  takesSecrets: boolean;
  version: number;
  /**
   * Whether `waiting` has all that waits, and not only what is new or redrawn.
   */
  isWhole: boolean;
  /**
   * Oldest first.
   */
  waiting: Array<Entry>;
  endings: Array<Ending>;
  notes: Array<Note>;
  hosts: Array<SafeText>;
  /**
   * Why a screen has refused keys.
   */
  undriven: SafeText | null;
};

/**
 * One row of the page's list.
 */
type Entry = {
  id: string;
  /**
   * Requests that share it are identical, and can be answered together.
   */
  likeness: string;
  project: SafeText;
  agent: SafeText;
  title: SafeText;
  waitedMs: number;
  leftMs: number | null;
  screen: Drawing | null;
};

/**
 * How a request that waited has ended.
 */
type Ending = {
  id: string;
  title: SafeText;
  verdict: SafeText;
  /**
   * Who decided, if anybody did.
   */
  by: SafeText | null;
  /**
   * The id of the device that answered.
   */
  device: string | null;
  /**
   * The rules that decided, or that the answer made.
   */
  rule: SafeText | null;
  isYes: boolean;
};

/**
 * Something that needs no answer.
 */
type Note = {
  version: number;
  time: string;
  text: SafeText;
  /**
   * Whether it says that an agent has finished. Otherwise it is an agent's notification.
   */
  isFinish: boolean;
};

type CardData = {
  folder: SafeText | null;
  lastMessage: Array<Markdown> | null;
  /**
   * None for a screen, and for what is too large to be shown whole. Their blocks are in `blocks`.
   */
  parts: Array<Part>;
  /**
   * For each part.
   */
  blocks: Array<Array<Shown>>;
  /**
   * The rules that the first part's last choices add.
   */
  offers: Array<Offer>;
  /**
   * Whether to offer the same answer for later requests. An approval has `offers` for that.
   */
  takesAlways: boolean;
};

/**
 * A block, ready to be drawn.
 */
type Shown =
  | { kind: "text"; content: SafeText }
  | { kind: "command"; content: Array<Piece> }
  | { kind: "diff"; content: Array<DiffFile> }
  | { kind: "markdown"; content: Array<Markdown> }
  | { kind: "reason"; content: Array<SafeText> };

type Offer = {
  /**
   * What a person can edit of it.
   */
  patterns: Array<SafeText>;
  isSaved: boolean;
};

type Piece = { text: SafeText; isMarked: boolean };

type DiffFile = { path: SafeText | null; rows: Array<DiffRow> };

type DiffRow = {
  kind: DiffKind;
  /**
   * In the new file, or for a removed line in the old one.
   */
  number: number | null;
  pieces: Array<Piece>;
};

type DiffKind = "kept" | "added" | "removed" | "other";

type Markdown = SafeText | MarkdownElement;

type MarkdownElement = {
  tag: keyof HTMLElementTagNameMap;
  class?: string;
  href?: SafeText;
  /**
   * A list's first number.
   */
  start?: number;
  children: Array<Markdown>;
};

type ListedAgent = {
  id: SafeText;
  /**
   * How many agents are above it.
   */
  depth: number;
  project: string;
  name: SafeText;
  label: SafeText | null;
  /**
   * Such as `idle 6m`.
   */
  state: string;
  /**
   * Its current tool, or the end of its last message.
   */
  detail: string;
  canTell: boolean;
  canStop: boolean;
};

type HistoryPage = {
  /**
   * Newest first.
   */
  entries: Array<Decided>;
  /**
   * What gets the older ones, if there may be any.
   */
  next: string | null;
  isTurnedOff: boolean;
};

type Decided = {
  time: string;
  project: SafeText;
  folder: SafeText | null;
  agent: SafeText;
  /**
   * The whole command, or whatever else was asked.
   */
  subject: SafeText;
  verdict: SafeText;
  by: SafeText | null;
  /**
   * The rule that the answer made.
   */
  addedRule: SafeText | null;
  isNo: boolean;
};

type InForce = {
  files: Array<RulesFile>;
  saved: Array<ListedRule>;
  /**
   * The saved rules that can't be used, and why.
   */
  problems: Array<SafeText>;
};

type RulesFile = {
  path: SafeText;
  /**
   * The hosts that were given it. The user's own holds everywhere, and has none.
   */
  hosts: Array<string>;
  text: SafeText;
  /**
   * Why the text isn't what holds.
   */
  problem: SafeText | null;
};

type ListedRule = {
  name: string;
  allows: SafeText;
  /**
   * Null is all projects.
   */
  project: SafeText | null;
};

type ListedDevice = { id: string; name: SafeText; paired: string; lastSeen: string; isThis: boolean };

type Invitation = {
  link: string;
  /**
   * Its QR code: a line for each row, with `#` where it is dark.
   */
  picture: string;
};

/**
 * An agent's lines, made safe: colours and styles pass, and every other escape shows as placeholders.
 */
type Drawing = {
  /**
   * The lines, of any width. A viewer must wrap them, and never cut them.
   */
  rows: Array<Array<Run>>;
};

/**
 * Text in one style.
 */
type Run = {
  /**
   * It is empty only where it has the cursor.
   */
  text: SafeText;
  /**
   * It can be read on a dark terminal and on a light one.
   */
  style: Style;
  /**
   * Whether the cursor is at its start.
   */
  hasCursor: boolean;
};

/**
 * How text looks. It displays as the escape that selects it.
 */
type Style = {
  foreground: Colour | null;
  background: Colour | null;
  isBold: boolean;
  isDim: boolean;
  isItalic: boolean;
  isUnderlined: boolean;
  isReversed: boolean;
  isStruck: boolean;
};

/**
 * A terminal's colour. It serializes as `#rrggbb`.
 */
type Colour = string;

/**
 * A request as a person sees it.
 */
type View = {
  /**
   * At least one. A form has one for each question.
   */
  parts: Array<Part>;
};

/**
 * One question.
 */
type Part = {
  /**
   * In a form, a word or two that label it. They may be empty.
   */
  header: SafeText | null;
  /**
   * The question.
   */
  title: SafeText;
  /**
   * What must be seen with it before it is answered.
   */
  blocks: Array<Block>;
  /**
   * What there is to choose from, if anything.
   */
  choices: Array<Choice>;
  /**
   * Whether several may be chosen.
   */
  isMultiple: boolean;
  /**
   * The choice to highlight first. It is never chosen unasked.
   */
  start: number;
  /**
   * Where the person can type, if anywhere.
   */
  field: Field | null;
};

/**
 * A piece of a question. It is exhaustive, since a front end that skipped one would hide what is approved.
 */
type Block =
  | { kind: "text"; text: SafeText }
  | { kind: "command"; text: SafeText }
  | { kind: "diff"; text: SafeText }
  | { kind: "markdown"; text: SafeText };

/**
 * One of a question's choices.
 */
type Choice = {
  /**
   * Its name.
   */
  label: SafeText;
  /**
   * What choosing it means.
   */
  description?: SafeText;
  /**
   * A lower-case letter that chooses it.
   */
  key?: string;
  /**
   * Whether it certainly means no, and so may be chosen before the whole question has been seen.
   */
  isRefusal: boolean;
  /**
   * Whether it adds a rule, which then answers later requests too.
   */
  isLasting: boolean;
};

/**
 * A place to type.
 */
type Field = {
  /**
   * How its text goes with the choices.
   */
  role: FieldRole;
  /**
   * A hint for while it is empty.
   */
  placeholder: SafeText;
  /**
   * The text to start from. **It is not safe to show as it is**, since it must come back unchanged.
   */
  prefill: string;
  /**
   * Whether it takes line breaks.
   */
  isMultiline: boolean;
  /**
   * Whether what is typed must be masked.
   */
  isSecret: boolean;
};

/**
 * How a field's text goes with its question's choices.
 */
type FieldRole = "answer" | "alternative" | "note";

/**
 * What a person did with one [`Part`].
 */
type Filled = {
  /**
   * The places of the choices that they made, from 0.
   */
  choices: Array<number>;
  /**
   * The field's text, or `None` if they left it as it was.
   */
  text?: string;
};

/**
 * Text in which no character acts on a terminal, or hides or reorders the others. Only this
 * module's functions make it. It is still text and not markup, so HTML must escape it.
 */
type SafeText = string;
