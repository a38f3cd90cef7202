// Generated from the Rust types. CONTRIBUTING.md says how to update it.

type State = {
  devices: Array<ListedDevice>;
  takesSecrets: boolean;
  version: number;
  hosts: Array<SafeText>;
  waiting: Array<Entry>;
  recent: Array<Recent>;
  undriven: SafeText | null;
};

type Entry = { id: string; version: number; waitedMs: number; leftMs: number | null; card: CardData | null };

type Recent = {
  time: string;
  text: SafeText;
  /**
   * Who decided. A notification has nobody.
   */
  by: SafeText | null;
};

type ListedDevice = { id: string; name: string; paired: string; isThis: boolean };

type CardData = {
  agent: SafeText;
  label: SafeText | null;
  project: SafeText | null;
  title: SafeText;
  lastMessage: Array<Markdown> | null;
  /**
   * None for a screen, and for what is too large to be shown whole.
   */
  parts: Array<Part>;
  /**
   * The parts' blocks of Markdown, in order.
   */
  documents: Array<Array<Markdown>>;
  screen: Drawing | null;
  /**
   * Whether to offer the same answer for identical requests. An approval has choices of its own for that.
   */
  takesAlways: boolean;
};

type Markdown = SafeText | { tag: keyof HTMLElementTagNameMap; href?: SafeText; children: Array<Markdown> };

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
