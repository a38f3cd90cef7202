// A screen that its agent draws. Its keys are in the bar, where no frame moves them.

import { call, explain } from "./api.js";
import { box, element } from "./dom.js";
import { textField } from "./fields.js";

const ROWS = 30;

/** How long to refuse keys after one was lost. Of "Down, Enter", the Enter alone would choose the wrong option. */
const PAUSE_MS = 2000;

/** By a key's name in the browser, what an xterm sends for it. @type {Record<string, string>} */
const SENT = {
  ArrowLeft: "\x1b[D",
  ArrowUp: "\x1b[A",
  ArrowDown: "\x1b[B",
  ArrowRight: "\x1b[C",
  Backspace: "\x7f",
  Delete: "\x1b[3~",
  Home: "\x1b[H",
  End: "\x1b[F",
  Escape: "\x1b",
  Tab: "\t",
  Enter: "\r",
};

/** Each button's label, what it is called, and its key. */
const BUTTONS = /** @type {const} */ ([
  ["←", "Left", "ArrowLeft"],
  ["↑", "Up", "ArrowUp"],
  ["↓", "Down", "ArrowDown"],
  ["→", "Right", "ArrowRight"],
  ["⌫", "Backspace", "Backspace"],
  ["Esc", "Escape", "Escape"],
  ["Tab", "Tab", "Tab"],
  ["Space", "Space", " "],
  ["Enter", "Enter", "Enter"],
]);

export class Screen {
  hasHadKeys = false;
  #id;
  #gate;
  #text = element("pre", {
    className: "screen asked",
    tabIndex: 0,
    role: "log",
    ariaLabel: "The agent's screen",
  });
  #ruler = element("span", { className: "ruler", ariaHidden: "true" }, ["0"]);
  /** It has no draft, since a screen may ask for a secret. */
  #field = textField(
    { placeholder: "Text to type", prefill: "", isMultiline: false, isSecret: false },
    "Text to type",
    () => this.#gate.admits(this.#terms("Enter")) && this.#press("Enter"),
  );
  #resizes = new ResizeObserver(() => this.#fit());
  #columns = 0;
  /** @type {Drawing | undefined} */
  #drawing;
  /** Keys go one after another, so that they arrive in order. */
  #sending = Promise.resolve();
  #lostAt = -Infinity;
  #pressedAt = -Infinity;

  /**
   * @param {string} id
   * @param {import("./gate.js").Gate} gate
   */
  constructor(id, gate) {
    this.#id = id;
    this.#gate = gate;
    const keys = BUTTONS.map(([label, ariaLabel, key]) =>
      gate.button(label, () => this.#press(key), {
        ...this.#terms(key),
        ariaLabel,
        className: key === "Enter" ? "enter" : "",
      }),
    );
    const type = gate.button("Type", () => this.#type(), this.#terms("Type"));
    this.node = box("", this.#text, this.#ruler);
    this.actions = [box("keyboard", box("typing", this.#field.node, type), box("keys", ...keys))];
    this.#resizes.observe(this.#text);
  }

  close() {
    this.#resizes.disconnect();
  }

  /** @param {Drawing} drawing */
  draw(drawing) {
    if (drawing === this.#drawing) return;
    const before = this.#drawing?.rows ?? [];
    this.#drawing = drawing;
    this.#text.replaceChildren(
      ...drawing.rows.map((row) => element("div", {}, row.length > 0 ? row.map(run) : [" "])),
    );
    if (performance.now() < this.#pressedAt + PAUSE_MS) this.#follow(before);
  }

  /** Keeps what a key has changed in sight, such as the option that is now chosen. @param {Run[][]} before */
  #follow(before) {
    const isChanged = (/** @type {number} */ at) =>
      JSON.stringify(before[at]) !== JSON.stringify(this.#drawing?.rows[at]);
    const changed = [...this.#text.children].filter((_, at) => isChanged(at));
    for (const row of [changed.at(-1), changed[0]]) row?.scrollIntoView({ block: "nearest" });
  }

  /**
   * An arrow gives the screen the keyboard, so no stray Enter or letter reaches it. Tab takes the focus away again.
   * @param {KeyboardEvent} event
   */
  takeKey(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Tab") return false;
    if (key.startsWith("Arrow")) this.#text.focus({ preventScroll: true });
    if (document.activeElement !== this.#text) {
      if (key === "Enter") this.#gate.say("First click the screen, or press an arrow key.");
      return false;
    }
    if (!SENT[key] && [...key].length > 1) return false;
    event.preventDefault();
    if (!(event.repeat && key === "Enter") && this.#gate.admits(this.#terms(key))) this.#press(key);
    return true;
  }

  /** @param {string} why */
  noteUndriven(why) {
    if (this.hasHadKeys) this.#gate.say(`Not sent: ${why}.`);
  }

  /** @param {string} key */
  #terms(key) {
    const refused = () => {
      this.#lostAt = performance.now();
    };
    return { isHarmless: key.startsWith("Arrow") || key === "Escape", refused };
  }

  /** @param {string} key */
  #press(key) {
    if (key === "Enter") this.#type();
    this.#send(SENT[key] ?? key);
  }

  #type() {
    const typed = this.#field.input.value;
    const text = typed.replaceAll("\x1b", "");
    if (!text) return;
    this.#field.clear();
    // A word goes as a paste, so that its first letter can't pass for a one-key answer.
    this.#send([...text].length === 1 ? text : `\x1b[200~${text}\x1b[201~`, () => {
      this.#field.input.value = typed + this.#field.input.value;
    });
  }

  #fit() {
    const columns = Math.floor(this.#text.clientWidth / this.#ruler.getBoundingClientRect().width) - 2;
    if (!(columns > 0) || columns === this.#columns) return;
    this.#columns = columns;
    this.#send("");
  }

  /**
   * @param {string} keys
   * @param {() => void} [lost]
   */
  #send(keys, lost) {
    const [now, input] = [performance.now(), { columns: this.#columns, rows: ROWS, keys }];
    if (keys) [this.hasHadKeys, this.#pressedAt] = [true, now];
    this.#sending = this.#sending
      .then(async () => {
        if (keys && now < this.#lostAt + PAUSE_MS)
          throw new Error(`A key was lost. Wait ${PAUSE_MS / 1000} s and start again.`);
        await call("POST", `requests/${this.#id}/keys`, input);
      })
      .catch((error) => {
        if (!keys) return;
        this.#lostAt = performance.now();
        lost?.();
        this.#gate.say(explain(error));
      });
  }
}

/** @param {Run} run */
function run({ text, style, hasCursor }) {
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
