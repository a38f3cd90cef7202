// Stands between the person and each button that acts on a request. A button shows when it is ready.

import { box, button, element, setText } from "./dom.js";
import { connection } from "./strips.js";

/** Nobody sees a change and takes back a tap in less. */
export const SETTLE_MS = 700;

/** How long the note says why a tap or a key came to nothing. */
const REMARK_MS = 5000;

/** Rounding may hide this many pixels. */
const SLACK = 4;

const TOO_SOON = "Ignored: it came too soon after a change.";
const UNSEEN = "To say yes, see all of it.";

/**
 * @typedef {object} Terms
 * @property {string} [className]
 * @property {string} [ariaLabel]
 * @property {boolean} [isHarmless] It can't mean yes, so the question need not have been seen whole.
 * @property {boolean} [isLocal] It sends nothing, so only settling holds it up.
 * @property {() => string | false} [objection] Its own reason not to act.
 * @property {() => void} [refused]
 */

export class Gate {
  /** One line that says why a button isn't ready. */
  #note = element("p", { className: "line", role: "status" });
  /** It is never the button that says yes, or tapping on and on would get there. */
  #showMore = button("Show more", () => this.#showUnseen(), {
    className: "quiet",
    ariaLabel: "Show more of it",
  });
  node = box("note", this.#note, this.#showMore);
  /** Why nothing can be sent just now, if there is a reason. */
  closedAs = "";
  #root;
  #pane;
  #readyAt = Infinity;
  #pressedAt = 0;
  #timer = 0;
  /** How much of the question has been on the screen, from its start on and with no gap. */
  #seenPart = 0;
  #remark = "";
  #remarkedAt = 0;
  /** @type {Map<HTMLButtonElement, Terms & {label: () => string}>} */
  #buttons = new Map();
  #resizes = new ResizeObserver(() => this.settle());
  #closing = new AbortController();

  /**
   * @param {HTMLElement} root All of the request.
   * @param {HTMLElement} pane The part of it that scrolls. The question is its `.asked` elements.
   */
  constructor(root, pane) {
    this.#root = root;
    this.#pane = pane;
    const options = { capture: true, signal: this.#closing.signal };
    root.addEventListener("pointerdown", () => this.#notePress(), options);
    // A tap focuses a field by its `mousedown`.
    for (const type of /** @type {const} */ (["mousedown", "click"])) {
      root.addEventListener(type, (event) => this.#stopEarlyTap(event), options);
    }
    root.addEventListener("keydown", (event) => this.#stopHeldKey(event), options);
    root.addEventListener("input", () => this.say(""), { signal: options.signal });
    root.addEventListener("toggle", () => this.refresh(), options);
    pane.addEventListener("scroll", () => this.refresh(), options);
    connection.addEventListener("change", () => this.refresh(), options);
    document.addEventListener("visibilitychange", () => this.settle(), options);
  }

  /** The time starts when the question is first drawn, and again whenever its pane moves or comes back into sight. */
  start() {
    this.#resizes.observe(this.#pane);
    this.refresh();
  }

  close() {
    this.#closing.abort();
    this.#resizes.disconnect();
    clearTimeout(this.#timer);
  }

  /** Something has changed that the person needs a moment to see. */
  settle() {
    this.#readyAt = performance.now() + SETTLE_MS;
    this.#awaitReadiness();
  }

  #awaitReadiness() {
    clearTimeout(this.#timer);
    const left = this.#readyAt - performance.now();
    if (left > 0) this.#timer = setTimeout(() => this.#awaitReadiness(), Math.ceil(left));
    this.refresh();
  }

  /**
   * @param {string | (() => string)} label
   * @param {() => void} act
   * @param {Terms} terms
   */
  button(label, act, terms = {}) {
    const { className = "", ariaLabel = null } = terms;
    const made = element("button", { type: "button", className, ariaLabel, ariaDisabled: "true" });
    made.onclick = () => this.admits(terms) && act();
    this.#buttons.set(made, { ...terms, label: typeof label === "string" ? () => label : label });
    return made;
  }

  /** Whether the person may act now. If not, they are told why. @param {Terms} terms */
  admits(terms) {
    const obstacle = this.#obstacle(terms);
    this.say(obstacle === TOO_SOON ? obstacle : "");
    if (obstacle) terms.refused?.();
    return !obstacle;
  }

  /** @param {string} remark */
  say(remark) {
    [this.#remark, this.#remarkedAt] = [remark, performance.now()];
    this.refresh();
  }

  refresh() {
    this.#look();
    if (performance.now() > this.#remarkedAt + REMARK_MS) this.#remark = "";
    let objection = "";
    for (const [made, terms] of this.#buttons) {
      made.ariaDisabled = String(!!this.#obstacle(terms));
      setText(made, terms.label());
      objection ||= terms.objection?.() || "";
    }
    const isUnseen = this.#seenPart < 1;
    this.#root.classList.toggle("settling", this.#isSettling());
    this.#showMore.hidden = !isUnseen || !!this.#standstill();
    setText(this.#note, this.#standstill() || this.#remark || (isUnseen ? UNSEEN : objection));
  }

  #isSettling() {
    return performance.now() < this.#readyAt;
  }

  #standstill() {
    return this.closedAs || (connection.isLive ? "" : "There is no connection.");
  }

  /** @param {Terms} terms */
  #obstacle({ isHarmless, isLocal, objection }) {
    if (this.#isSettling()) return TOO_SOON;
    if (isLocal) return "";
    return this.#standstill() || (!isHarmless && this.#seenPart < 1 && UNSEEN) || objection?.() || "";
  }

  #notePress() {
    this.#pressedAt = performance.now();
  }

  /** A refusal doesn't start the time again. @param {MouseEvent} event */
  #stopEarlyTap(event) {
    const control = /** @type {Element} */ (event.target).closest("button, input, textarea, label, a");
    // A click from the keyboard has no detail.
    if (
      !control ||
      control.closest(".steps, .note") ||
      event.detail === 0 ||
      this.#pressedAt >= this.#readyAt
    )
      return;
    event.preventDefault();
    event.stopPropagation();
    if (event.type !== "click") return;
    this.#buttons.get(/** @type {HTMLButtonElement} */ (control))?.refused?.();
    this.say(TOO_SOON);
  }

  /** @param {KeyboardEvent} event */
  #stopHeldKey(event) {
    if (event.repeat && event.target instanceof HTMLButtonElement && event.key === "Enter")
      event.preventDefault();
  }

  /** The question's top and height, and the pane's top and bottom. */
  #measure() {
    const asked = [...this.#pane.querySelectorAll(".asked")].map((it) => it.getBoundingClientRect());
    const { top, bottom } = this.#pane.getBoundingClientRect();
    const start = asked[0]?.top ?? 0;
    return { start, height: (asked.at(-1)?.bottom ?? 0) - start, top, bottom };
  }

  #look() {
    if (this.#seenPart >= 1 || document.hidden) return;
    const { start, height, top, bottom } = this.#measure();
    if (height > 0 && top <= start + this.#seenPart * height + SLACK) {
      this.#seenPart = Math.max(this.#seenPart, (bottom + SLACK - start) / height);
    }
  }

  #showUnseen() {
    const { start, height, top } = this.#measure();
    this.#pane.scrollBy(0, start + this.#seenPart * height - top - Math.min(40, this.#pane.clientHeight / 4));
  }
}
