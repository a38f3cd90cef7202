// Fits an agent's text to Pi's columns, in bounded time and with nothing left out.

import { runInNewContext } from "node:vm";
import { getMarkdownTheme } from "@earendil-works/pi-coding-agent";
import { Markdown, visibleWidth } from "@earendil-works/pi-tui";

/** Pi's Markdown parser takes quadratic time and memory on some texts. Past these, text is shown plain. */
const MARKDOWN_CHARS = 32_000;
const MARKDOWN_WORK = 4_000_000;
const MARKDOWN_MS = 400;

const widths = new Map<string, number>();

/** Terminals differ over joined emoji and many marks, so each character counts for at least one. */
function widthOf(character: string): number {
  if (character < "\x7f") return 1;
  const width = widths.get(character) ?? Math.max(1, visibleWidth(character));
  widths.set(character, width);
  return width;
}

/** Breaks safe text into rows, between words where it can. */
export function wrap(text: string, width: number): string[] {
  const rows: string[] = [];
  for (const line of text.split("\n")) {
    let [start, end, used, afterSpace, usedToSpace] = [0, 0, 0, 0, 0];
    for (const character of line) {
      while (used + widthOf(character) > width && end > start) {
        // Indentation is no place to break, and a short word is no reason for a ragged row.
        const isAtSpace = afterSpace > start && usedToSpace > used / 3;
        rows.push(line.slice(start, isAtSpace ? afterSpace : end));
        [start, used] = isAtSpace ? [afterSpace, used - usedToSpace] : [end, 0];
      }
      end += character.length;
      used += widthOf(character);
      if (character === " ") [afterSpace, usedToSpace] = [end, used];
    }
    rows.push(line.slice(start));
  }
  return rows;
}

/** The start of safe text, as one row. */
export function fit(text: string, width: number): string {
  const line = text.slice(0, 2 * width + 2).replaceAll("\n", " ");
  const characters = [...line];
  if (characters.reduce((used, each) => used + widthOf(each), 0) <= width) return line;
  let used = 1;
  const fits = (each: string): boolean => {
    used += widthOf(each);
    return used <= width;
  };
  return width > 0 ? `${characters.filter(fits).join("")}…` : "";
}

export function markdownRows(markdown: string, width: number): readonly string[] {
  const marks = (): number => markdown.match(/[*_[\]<>`~|$\\]/g)?.length ?? 0;
  if (markdown.length > MARKDOWN_CHARS || marks() * markdown.length > MARKDOWN_WORK)
    return wrap(markdown, width);
  // Markdown would turn a numeric entity into the very control character that it names.
  const source = markdown.replaceAll("&#", "&\u200c#");
  const render = (): readonly string[] => new Markdown(source, 0, 0, getMarkdownTheme()).render(width);
  try {
    // A script's timeout is the one way to stop code that never yields.
    return runInNewContext("render()", { render }, { timeout: MARKDOWN_MS });
  } catch {
    return wrap(markdown, width);
  }
}
