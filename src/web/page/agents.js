// The tree of agents, each with its last message, a reply and a stop.

import { call, explain } from "./api.js";
import { prose } from "./blocks.js";
import { arrange, box, button, byId, element, fill, setText, span } from "./dom.js";
import { dropDraft, keepDraft, textField } from "./fields.js";

/** @type {Map<string, AgentRow>} */
let rows = new Map();

export async function refresh() {
  /** @type {ListedAgent[]} */
  const agents = await call("GET", "agents");
  // One that leaves the list stays while it is open, with whatever was typed.
  const gone = [...rows.values()].filter(
    (row) => row.isOpen() && !agents.some(({ id }) => id === row.agent.id),
  );
  const all = [
    ...agents,
    ...gone.map(({ agent }) => ({ ...agent, state: "gone", canTell: false, canStop: false })),
  ];
  rows = new Map(all.map((agent) => [agent.id, rows.get(agent.id) ?? new AgentRow(agent)]));
  for (const agent of all) rows.get(agent.id)?.update(agent);
  arrange(
    byId("agent-list"),
    [...rows.values()].map(({ node }) => node),
  );
  byId("no-agents").hidden = all.length > 0;
}

class AgentRow {
  #name = span("line");
  #state = span("state");
  #detail = span("line faint");
  #message = box("");
  #result = element("p", { className: "faint", role: "status" });
  #stop = button("Stop", () => this.#confirmStop(), { className: "refusal" });
  #send = button("Send", () => this.#tell(), { className: "primary" });
  #deaf = element("p", { className: "faint" }, ["It can't be sent a message from here just now."]);
  #isSending = false;

  /** @param {ListedAgent} agent */
  constructor(agent) {
    this.agent = agent;
    const blank = { placeholder: "Reply", prefill: "", isMultiline: true, isSecret: false };
    this.field = textField(blank, `Reply to ${agent.name}`);
    keepDraft(agent.id, this.field.node);
    // They share a name, so that only one is open: no tap finds another agent's field.
    this.details = element("details", { name: "agent", ontoggle: () => this.#loadMessage() }, [
      element("summary", { className: "row" }, [span("words", this.#name, this.#detail), this.#state]),
      box(
        "form inside",
        this.#message,
        this.field.node,
        this.#deaf,
        box("actions", this.#stop, this.#send),
        this.#result,
      ),
    ]);
    this.node = element("li", {}, [this.details]);
  }

  isOpen() {
    return this.details.open;
  }

  /** @param {ListedAgent} agent */
  update(agent) {
    this.agent = agent;
    const { depth, project, name, label, state, detail, canTell, canStop } = agent;
    this.node.style.setProperty("--depth", String(Math.min(depth, 6)));
    fill(this.#name, [depth, project, name, label], () => [
      span("faint", depth > 0 ? "└ " : `${project} · `),
      element("strong", {}, [name]),
      label && ` ${label}`,
    ]);
    setText(this.#state, state);
    this.#state.dataset.state = state.replace(/ \S+$/, "");
    setText(this.#detail, detail);
    this.field.node.hidden = !canTell && !this.field.input.value;
    this.#deaf.hidden = canTell;
    // Each keeps its place, so that one never slides under a tap for the other.
    this.#send.classList.toggle("absent", !canTell);
    this.#stop.classList.toggle("absent", !canStop);
    void this.#loadMessage();
  }

  async #loadMessage() {
    if (!this.isOpen()) return;
    /** @type {Markdown[] | null | undefined} */
    const nodes = await call("GET", `agents/${encodeURIComponent(this.agent.id)}`).catch(() => undefined);
    if (nodes)
      fill(this.#message, nodes, () => [box("message", box("faint", "Its last message"), prose(nodes))]);
  }

  async #tell() {
    const text = this.field.input.value;
    if (!text.trim()) return setText(this.#result, "Type a message first.");
    if (!(await this.#order("tell", { text })) || this.field.input.value !== text) return;
    this.field.clear();
    dropDraft(this.agent.id);
  }

  #confirmStop() {
    const { name, label, project } = this.agent;
    if (confirm(`Stop ${name}${label ? ` (${label})` : ""} in ${project}?`)) void this.#order("stop", {});
  }

  /**
   * @param {"tell" | "stop"} verb
   * @param {object} body
   */
  async #order(verb, body) {
    if (this.#isSending) return false;
    this.#isSending = true;
    setText(this.#result, "Sending…");
    try {
      setText(this.#result, await call("POST", `agents/${encodeURIComponent(this.agent.id)}/${verb}`, body));
      return true;
    } catch (error) {
      setText(this.#result, explain(error));
      return false;
    } finally {
      this.#isSending = false;
    }
  }
}
