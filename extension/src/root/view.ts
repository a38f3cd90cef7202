// What the sidecar sends to draw, and what it takes back. Its text is safe, but for a field's prefill.

export interface View {
  parts: Part[];
}

export interface Part {
  header: string | null;
  title: string;
  blocks: Block[];
  choices: Choice[];
  isMultiple: boolean;
  start: number;
  field: Field | null;
}

export interface Block {
  kind: "text" | "command" | "diff";
  text: string;
}

export interface Choice {
  label: string;
  description?: string;
  key?: string;
  isRefusal: boolean;
  isLasting?: boolean;
}

export interface Field {
  role: "answer" | "alternative" | "note";
  placeholder: string;
  prefill: string;
  isMultiline: boolean;
  isSecret: boolean;
}

export interface Filled {
  choices: number[];
  text?: string;
}
