// Generated from the Rust types. CONTRIBUTING.md says how to update it.

/**
 * A request as a person sees it.
 */
export type View = {
  /**
   * At least one. A form has one for each question.
   */
  parts: Array<Part>;
};

/**
 * One question.
 */
export type Part = {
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
export type Block =
  | { kind: "text"; text: SafeText }
  | { kind: "command"; text: SafeText }
  | { kind: "diff"; text: SafeText }
  | { kind: "markdown"; text: SafeText };

/**
 * One of a question's choices.
 */
export type Choice = {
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
export type Field = {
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
export type FieldRole = "answer" | "alternative" | "note";

/**
 * What a person did with one [`Part`].
 */
export type Filled = {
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
export type SafeText = string;
