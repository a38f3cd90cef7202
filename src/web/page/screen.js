// A screen that its agent draws, with keys for a device that has none.

import { call, explain, Refusal } from "./api.js";
import { button, element, say } from "./dom.js";

const ROWS = 30;

/** How long to refuse keys after one failed. Of "Down, Enter", the Enter alone would choose the wrong option. */
const PAUSE_MS = 2000;

/** Each key's label, its name, and what an xterm sends for it. */
const KEYS = /** @type {const} */ ([
  ["←", "Left", "\x1b[D"],
  ["↑", "Up", "\x1b[A"],
  ["↓", "Down", "\x1b[B"],
  ["→", "Right", "\x1b[C"],
  ["⌫", "Backspace", "\x7f"],
  ["Esc", "Escape", "\x1b"],
  ["Tab", "Tab", "\t"],
  ["Space", "Space", " "],
  ["Enter", "Enter", "\r"],
]);

export class Screen {
  /** When this page last pressed a key in any screen. */
  static pressedAt = -Infinity;
  #id;
  #text = element("pre", { className: "screen", ariaLive: "polite" });
  #ruler = element("span", { className: "ruler", ariaHidden: "true" }, ["0"]);
  #columns = 0;
  /** Keys go one after another, so that they arrive in order. */
  #sending = Promise.resolve();
  #failedAt = -Infinity;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
    const keys = KEYS.map(([label, ariaLabel, sent]) =>
      Object.assign(
        button(label, () => this.#send(sent)),
        { ariaLabel },
      ),
    );
    const field = element("input", {
      placeholder: "Text to type",
      ariaLabel: "Text to type",
      autocapitalize: "off",
    });
    const type = button("Type", () => {
      const text = field.value.replaceAll("\x1b", "");
      // A word goes as a paste, so that its first letter can't pass for a one-key answer.
      if (text) this.#send([...text].length === 1 ? text : `\x1b[200~${text}\x1b[201~`);
      field.value = "";
    });
    field.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && type.click());
    this.node = element("div", {}, [
      this.#text,
      this.#ruler,
      element("div", { className: "keys" }, keys),
      element("div", { className: "typing" }, [field, type]),
    ]);
    new ResizeObserver(() => {
      const columns = Math.floor(this.#text.clientWidth / this.#ruler.getBoundingClientRect().width) - 2;
      if (!(columns > 0) || columns === this.#columns) return;
      this.#columns = columns;
      this.#send("");
    }).observe(this.#text);
  }

  /** @param {Run[][]} rows */
  draw(rows) {
    this.#text.replaceChildren(
      ...rows.map((row) => element("div", {}, row.length > 0 ? row.map(span) : [" "])),
    );
  }

  /** @param {string} keys */
  #send(keys) {
    const now = performance.now();
    if (keys) Screen.pressedAt = now;
    const input = { columns: this.#columns, rows: ROWS, keys };
    this.#sending = this.#sending
      .then(async () => {
        if (keys && now < this.#failedAt + PAUSE_MS) {
          throw new Refusal(`An earlier key may be lost. Wait ${PAUSE_MS / 1000} s and start again.`);
        }
        await call("POST", `requests/${this.#id}/keys`, input);
      })
      .catch((error) => {
        if (!keys) return;
        this.#failedAt = performance.now();
        say(explain(error));
      });
  }
}

/** @param {Run} run */
function span({ text, style, hasCursor }) {
  const made = element("span", { className: hasCursor ? "cursor" : "" }, [text]);
  const colours = [style.foreground ?? "var(--screen-text)", style.background ?? "var(--screen)"];
  const [color, backgroundColor] = style.isReversed ? colours.reverse() : colours;
  Object.assign(made.style, {
    color,
    backgroundColor,
    fontWeight: style.isBold ? "bold" : "",
    fontStyle: style.isItalic ? "italic" : "",
    opacity: style.isDim ? "0.8" : "",
    textDecoration: `${style.isUnderlined ? "underline" : ""} ${style.isStruck ? "line-through" : ""}`,
  });
  return made;
}
