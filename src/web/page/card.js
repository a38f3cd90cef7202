// One request. Its nodes last as long as it does, and so does whatever has been typed into them.

import { call, explain } from "./api.js";
import { button, element, say } from "./dom.js";
import { form } from "./form.js";
import { Screen } from "./screen.js";

/** A longer message starts folded. */
const UNFOLDED_CHARS = 500;

export class Card {
  version = 0;
  /** When it appeared, or last moved on the screen. */
  movedAt = performance.now();
  #id;
  #clock = element("span", { className: "clock" });
  #controls = element("fieldset");
  #always = element("input", { type: "checkbox" });
  #arrivedAt = 0;
  #endsAt = Infinity;
  #start;
  #wasStartShown = false;
  starts = new IntersectionObserver((changes) => {
    this.#wasStartShown ||= changes.some((change) => change.isIntersecting);
  });
  /** @type {Screen | undefined} */
  #screen;

  /**
   * @param {string} id
   * @param {CardData} data
   * @param {boolean} takesSecrets
   */
  constructor(id, data, takesSecrets) {
    this.#id = id;
    this.summary = `${data.agent} asks: ${data.title}`;
    const always = element("label", { className: "always" }, [this.#always, "Same for repeats"]);
    this.#controls.append(
      this.#question(data, takesSecrets),
      element("div", { className: "foot" }, [
        data.takesAlways && always,
        button("Dismiss", () => this.#answer(null), "quiet"),
      ]),
    );
    this.node = element("article", { className: "card", ariaLabel: this.summary }, [
      element("div", { className: "head" }, [element("h2", {}, [data.agent]), this.#clock]),
      element("p", { className: "about" }, [[data.label, data.project].filter(Boolean).join(" · ")]),
      data.lastMessage && message(data.lastMessage),
      this.#controls,
    ]);
    this.#controls.querySelectorAll("pre.markdown").forEach((source, at) => {
      const nodes = data.documents[at];
      if (nodes) source.replaceWith(element("div", { className: "prose" }, nodes.map(markdown)));
    });
    this.#start = this.node.querySelector("h3, legend") ?? this.node;
    this.starts.observe(this.#start);
  }

  /** False if the page has only ever shown the end of its question. */
  wasReadFromStart() {
    return this.#wasStartShown || this.#start.getBoundingClientRect().top >= 0;
  }

  /**
   * @param {CardData} data
   * @param {boolean} takesSecrets
   */
  #question({ screen, parts, title }, takesSecrets) {
    if (screen) {
      this.#screen = new Screen(this.#id);
      return this.#screen.node;
    }
    const isBarred = !takesSecrets && parts.some(({ field }) => field?.isSecret);
    if (parts.length > 0 && !isBarred) return form(parts, (filled) => this.#answer(filled));
    const why = isBarred
      ? "A secret can't be typed over plain HTTP."
      : "This is too large to be shown whole here.";
    return element("div", {}, [
      element("h3", {}, [title]),
      element("p", {}, [`${why} Answer it with pi-bridge attach.`]),
    ]);
  }

  /** @param {Entry} entry */
  update({ waitedMs, leftMs, card, version }) {
    [this.#arrivedAt, this.#endsAt] = [Date.now() - waitedMs, Date.now() + (leftMs ?? Infinity)];
    if (card) this.version = version;
    if (card?.screen) this.#screen?.draw(card.screen.rows);
    this.tick();
  }

  tick() {
    const left = this.#endsAt < Infinity ? ` · ${duration(this.#endsAt - Date.now())} left` : "";
    const text = `waiting ${duration(Date.now() - this.#arrivedAt)}${left}`;
    if (this.#clock.textContent !== text) this.#clock.textContent = text;
  }

  /**
   * The card stays until the server says that its request has ended.
   * @param {Filled[] | null} filled
   */
  async #answer(filled) {
    this.#controls.disabled = true;
    try {
      await call("POST", `requests/${this.#id}/answer`, { filled, always: this.#always.checked });
      say(filled ? "Answered." : "Dismissed.");
    } catch (error) {
      say(explain(error));
    }
    this.#controls.disabled = false;
  }
}

/** @param {number} ms */
function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  return seconds < 60
    ? `${seconds} s`
    : minutes < 60
      ? `${minutes} min`
      : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {Markdown[]} nodes */
function message(nodes) {
  const prose = element("div", { className: "prose" }, nodes.map(markdown));
  const open = prose.textContent.length <= UNFOLDED_CHARS && prose.querySelectorAll("p, li, tr").length <= 8;
  const start = open ? "" : `: …${prose.textContent.slice(-140)}`;
  return element("details", { className: "message", open }, [
    element("summary", {}, ["The agent says", element("span", { className: "excerpt" }, [start])]),
    prose,
  ]);
}

/**
 * @param {Markdown} node
 * @returns {Node | string}
 */
function markdown(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(markdown);
  if (!node.href) return element(node.tag, {}, children);
  return element(
    "a",
    { href: node.href, title: node.href, target: "_blank", rel: "noopener noreferrer" },
    children,
  );
}
