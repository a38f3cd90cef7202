// Makes an agent's text safe to put on a terminal.

/** What a terminal would act on, or what hides or reorders text. Line breaks and tabs are kept apart. */
const MISLEADING =
  /[^\P{Cc}\n\t]|[\u00ad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb\u{e0000}-\u{e007f}]/gu;

/** Shows control characters and bidi overrides as placeholders, such as `␛` and `<U+202E>`. */
export function visible(text: string): string {
  const picture = (character: string): string => {
    const code = character.codePointAt(0) ?? 0;
    if (code < 0x20) return String.fromCharCode(0x2400 + code);
    return code === 0x7f ? "␡" : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  };
  return text.replaceAll("\r\n", "\n").replace(MISLEADING, picture).replaceAll("\t", "    ");
}

export function visibleLine(text: string): string {
  return visible(text.replaceAll("\r", "␍").replaceAll("\t", "␉")).replaceAll("\n", "␊");
}
