// What a person reads: commands, diffs and Markdown. A question's blocks are whole, however long.

import { box, button, element, span } from "./dom.js";

/** A message with more than this starts folded to its end. */
const UNFOLDED_CHARS = 500;
const UNFOLDED_LINES = 8;

const SIGNS = { added: "+", removed: "−", kept: "", other: "" };

/** @param {Shown} shown */
export function block(shown) {
  switch (shown.kind) {
    case "text":
      return element("p", { className: "text" }, [shown.content]);
    case "command":
      return element("pre", { className: "command" }, shown.content.map(piece));
    case "diff":
      return box("files", ...shown.content.map(file));
    case "markdown":
      return prose(shown.content);
    case "reason":
      return box("reason", ...shown.content.map((line) => box(line.startsWith("▸") ? "part" : "", line)));
  }
}

/** @param {Piece} piece */
function piece({ text, isMarked }) {
  return isMarked ? element("mark", {}, [text]) : text;
}

/** @param {DiffFile} file */
function file({ path, rows }) {
  const count = (/** @type {DiffKind} */ wanted) => rows.filter(({ kind }) => kind === wanted).length;
  const counts = span(
    "counts",
    span("plus", `+${count("added")}`),
    " ",
    span("minus", `−${count("removed")}`),
  );
  const lines = element("div", { className: "lines" });
  let widest = 0;
  for (const { kind, number, pieces } of rows) {
    const code = element("span", { className: "code" }, pieces.map(piece));
    lines.append(box(kind, span("number", String(number ?? "")), span("sign", SIGNS[kind]), code));
    widest = Math.max(widest, String(number ?? "").length);
  }
  lines.style.setProperty("--digits", String(widest));
  return box("diff", box("head", span("path", path ?? "The change"), counts), lines);
}

/** @param {Markdown[]} nodes */
export function prose(nodes) {
  return element("div", { className: "prose" }, nodes.map(markdown));
}

/** An agent's own words, visibly apart from what it asks for. @param {Markdown[]} nodes */
export function message(nodes) {
  const text = prose(nodes);
  const lines =
    text.querySelectorAll("p, li, tr, br, h3, h4, h5, h6").length + text.textContent.split("\n").length - 1;
  const isLong = text.textContent.length > UNFOLDED_CHARS || lines > UNFOLDED_LINES;
  const unfold = button(
    "Show all of it",
    () => {
      node.classList.remove("folded");
      unfold.remove();
    },
    { className: "quiet" },
  );
  const head = box("head", span("faint", "The agent says"), isLong && unfold);
  const node = box(isLong ? "message folded" : "message", head, box("window", text));
  return node;
}

/**
 * @param {Markdown} node
 * @returns {Node | string}
 */
function markdown(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(markdown);
  if (node.href) return link(node.href, children);
  const made = element(node.tag, node.class ? { className: node.class } : {}, children);
  if (node.start !== undefined) made.setAttribute("start", String(node.start));
  if (node.tag !== "table") return made;
  return element("div", { className: "sideways", tabIndex: 0, role: "group", ariaLabel: "A table" }, [made]);
}

/**
 * A phone has no way to hover, so a link names the site that it leads to.
 * @param {string} href
 * @param {(Node | string)[]} children
 */
function link(href, children) {
  const made = element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
  return made.textContent === href ? made : span("", made, span("faint", ` (${made.hostname})`));
}
