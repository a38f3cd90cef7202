// The request that is open: who asks, the question, and a bar with what can be done about it.

import { call, explain, statusOf } from "./api.js";
import { message } from "./blocks.js";
import { box, button, element, setText, span } from "./dom.js";
import { hasDraft, keepDraft } from "./fields.js";
import { form } from "./form.js";
import { Gate, SETTLE_MS } from "./gate.js";
import { Screen } from "./screen.js";
import { clearNews, connection, say } from "./strips.js";
import { device, endings, tried, twinsOf, waiting } from "./waiting.js";
import { decisions, duration, projectName, TOO_LATE } from "./words.js";

/** @typedef {import("./waiting.js").Waiting} Waiting */
/** @typedef {{back(): void, step(by: number): void, next(): void, changed(): void}} Inbox */
/** @typedef {{filled: Filled[] | null, patterns?: string[], rule?: string}} Answer `rule` is in words. */

export class Card {
  /** Whether it has ended, and only stays to say how. */
  isOver = false;
  /** Whether an answer has left this page, with whatever result. */
  hasTried = false;
  /** @type {import("./outcome.js").Lasting | undefined} */
  lasting;
  #inbox;
  #gate;
  #isLoading = false;
  #isLoaded = false;
  #isTouched;
  /** The requests that an answer is on its way to. @type {string[] | undefined} */
  #sentTo;
  /** By id, when the bar first counted each identical request. @type {Map<string, number>} */
  #twins = new Map();
  /** @type {Screen | undefined} */
  #screen;
  #all = element("input", { type: "checkbox", checked: true });
  #always = element("input", { type: "checkbox" });
  #twinNames = span("");
  #together = element("label", { className: "option", hidden: true }, [this.#all, this.#twinNames]);
  #place = span("faint line");
  #subject = span("line subject");
  #actions = box("actions");
  #pane = element("div", { className: "pane", tabIndex: 0, role: "group", ariaLabel: "The request" });

  /**
   * @param {Waiting} request
   * @param {Inbox} inbox
   */
  constructor(request, inbox) {
    this.request = request;
    this.#inbox = inbox;
    this.#isTouched = hasDraft(request.id);
    this.node = element("article", {
      className: "request",
      ariaLabel: `${request.agent} asks: ${request.title}`,
    });
    this.#gate = new Gate(this.node, this.#pane);
    const dismiss = this.#gate.button("Dismiss", () => this.#answer({ filled: null }), {
      className: "quiet",
      isHarmless: true,
    });
    this.node.append(
      box(
        "steps",
        button("‹ All", inbox.back, { className: "quiet narrow", ariaLabel: "All requests" }),
        this.#place,
        button("↑", () => inbox.step(-1), { className: "quiet step", ariaLabel: "Previous request" }),
        button("↓", () => inbox.step(1), { className: "quiet step", ariaLabel: "Next request" }),
      ),
      this.#pane,
      box("bar", box("caption", this.#subject, dismiss), this.#gate.node, this.#actions),
    );
    this.node.addEventListener("input", () => {
      this.#isTouched = true;
      this.#nameSubject();
    });
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  close() {
    this.#gate.close();
    this.#screen?.close();
  }

  /** The requests that it stands for. It is done when none of them waits. */
  ids() {
    return this.#sentTo ?? [this.request.id];
  }

  /** Whether the person has begun to answer it. */
  isEngaged() {
    const isTyping =
      this.node.contains(document.activeElement) && document.activeElement?.matches("textarea, input");
    return this.hasTried || this.#isTouched || !!isTyping;
  }

  /** @param {Ending | undefined} ending */
  wasDecidedHere(ending) {
    if (!ending || !(this.hasTried || this.#screen?.hasHadKeys)) return false;
    // The rule that the answer saved may have been quicker than the answer.
    return ending.device === device.id || (!!this.lasting && ending.isYes && !!ending.rule && !ending.device);
  }

  /**
   * @param {number} at Its place among the rows, or -1.
   * @param {number} rows
   */
  update(at, rows) {
    this.node.classList.toggle("alone", at >= 0 && rows === 1);
    const request = waiting.get(this.request.id);
    if (!request || this.isOver) return setText(this.#place, "");
    this.request = request;
    const place = at >= 0 && rows > 1 ? `${at + 1} of ${rows.toLocaleString("en")} · ` : "";
    const [waited, left] = [Date.now() - request.arrivedAt, request.endsAt - Date.now()];
    setText(
      this.#place,
      `${place}${duration(waited)} ago${left < Infinity ? ` · ${duration(left)} left` : ""}`,
    );
    if (request.screen) this.#screen?.draw(request.screen);
    if (!this.#sentTo) this.#countTwins();
    if (!this.#isLoaded && !this.#isLoading && connection.isLive) void this.#load();
  }

  #countTwins() {
    const [known, twins] = [this.#twins, twinsOf(this.request)];
    this.#twins = new Map(twins.map(({ id }) => [id, known.get(id) ?? performance.now()]));
    const names = [...new Set([this.request, ...twins].map(({ agent }) => agent))];
    const some = names.slice(0, 5).join(", ") + (names.length > 5 ? " and others" : "");
    setText(this.#twinNames, `Answer all ${twins.length + 1} identical requests, from ${some}`);
    this.#together.hidden = twins.length === 0;
    this.#nameSubject();
    this.#gate.refresh();
  }

  #count() {
    return this.#all.checked ? this.#twins.size + 1 : 1;
  }

  /** One that has only just joined the count wasn't seen to, and goes on waiting. */
  #also() {
    const seen = [...this.#twins].filter(([, countedAt]) => countedAt + SETTLE_MS <= performance.now());
    return this.#all.checked ? seen.map(([id]) => id) : [];
  }

  #nameSubject() {
    const count = this.#count();
    setText(this.#subject, `${count > 1 ? `${count} requests` : this.request.agent}: ${this.request.title}`);
  }

  async #load() {
    this.#isLoading = true;
    try {
      this.#draw(await call("GET", `requests/${this.request.id}`));
      this.#isLoaded = true;
    } catch (error) {
      // The next update tries again.
      setText(this.#pane, explain(error));
    }
    this.#isLoading = false;
  }

  /** @param {CardData} data */
  #draw(data) {
    if (!this.node.isConnected || this.isOver) return;
    const { agent, project } = this.request;
    const { node, actions } = this.#question(data);
    const answers = box("content", node, this.#together);
    if (!this.#screen) keepDraft(this.request.id, answers);
    this.#nameSubject();
    const where = project && ` in ${projectName(project)}`;
    this.#pane.replaceChildren(
      box(
        "content",
        box(
          "",
          element("h2", { className: "asker" }, [element("strong", {}, [agent]), where]),
          data.folder && box("faint", data.folder),
        ),
        data.lastMessage && message(data.lastMessage),
        answers,
        data.takesAlways &&
          element("label", { className: "option" }, [this.#always, "Give later repeats the same answer"]),
      ),
    );
    this.#actions.append(...actions);
    this.#gate.start();
  }

  /** @param {CardData} data */
  #question(data) {
    const { id, screen, title } = this.request;
    if (screen) {
      this.#screen = new Screen(id, this.#gate);
      this.#screen.draw(screen);
      return this.#screen;
    }
    const isBarred = !device.takesSecrets && data.parts.some(({ field }) => field?.isSecret);
    if (data.parts.length > 0 && !isBarred) {
      const count = () => this.#count();
      return form(data, { id, gate: this.#gate, count, send: (answer) => this.#answer(answer) });
    }
    const why = isBarred
      ? "A secret can't be typed over plain HTTP."
      : "This is too large to be shown whole here.";
    const advice = element("p", {}, [
      `${why} Answer it with `,
      element("code", {}, ["pi-bridge attach"]),
      ".",
    ]);
    return { node: box("asked", element("h2", {}, [title]), advice), actions: [] };
  }

  /**
   * The card stays until the server says that its request has ended. Resolves to what is wrong with the answer, if anything.
   * @param {Answer} answer
   */
  async #answer({ filled, patterns, rule }) {
    const [{ id, title }, also, hadTried] = [this.request, this.#also(), this.hasTried];
    /** @type {Promise<string[]>} */
    const saved = call("POST", `requests/${id}/answer`, {
      filled,
      patterns,
      also,
      always: this.#always.checked,
    });
    this.lasting = rule ? { label: rule, sentAt: Date.now(), saved: saved.catch(() => []) } : undefined;
    [this.hasTried, this.#sentTo, this.#gate.closedAs] = [true, [id, ...also], "Sending…"];
    for (const each of [id, ...also]) tried.add(each);
    this.#gate.refresh();
    try {
      await saved;
      return "";
    } catch (error) {
      if (this.isOver) return "";
      const [status, ended] = [statusOf(error), [id, ...also].flatMap((each) => endings.get(each) ?? [])];
      if (status === 410) {
        // If the page has yet to hear how it ended, it says so then.
        if (ended.length > 0) say(`${decisions(ended)}. ${TOO_LATE}.`, title);
        return "";
      }
      [this.#sentTo, this.#gate.closedAs] = [undefined, ""];
      if (status === 422) {
        this.hasTried = hadTried;
        for (const each of [id, ...also]) tried.delete(each);
      } else {
        const doubt = status ? "" : "Your answer may not have arrived. ";
        say(doubt + explain(error).replaceAll("`", ""), title);
      }
      this.#inbox.changed();
      return status === 422 ? explain(error) : "";
    }
  }

  /**
   * Keeps all that was typed in sight, under how the request has ended.
   * @param {string} decision
   * @param {string} loss
   */
  hold(decision, loss) {
    this.isOver = true;
    this.node.classList.add("over");
    this.#gate.closedAs = loss;
    setText(this.#subject, decision);
    const carryOn = () => {
      clearNews();
      this.#inbox.next();
    };
    this.#actions.replaceChildren(this.#gate.button("Continue", carryOn, { isLocal: true }));
    this.#gate.settle();
  }

  /** Whether the key was for its screen. @param {KeyboardEvent} event */
  takeKey(event) {
    return !this.isOver && !!this.#screen?.takeKey(event);
  }

  /** @param {string} why */
  noteUndriven(why) {
    this.#screen?.noteUndriven(why);
  }
}
