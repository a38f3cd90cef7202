// The waiting requests as rows, by project. Identical requests share a row.

import { arrange, box, button, byId, element, inputById, setText, span } from "./dom.js";
import { waiting } from "./waiting.js";
import { duration, projectName } from "./words.js";

/** @typedef {import("./waiting.js").Waiting} Waiting */
/** @typedef {{first: Waiting, count: number}} Row */

/** A project shows this many rows, and as many more when it is asked to. */
const PAGE = 25;

export class List {
  /** The first request of each row that the search leaves, in order. @type {Waiting[]} */
  order = [];
  #open;
  /** @type {Map<string, Project>} */
  #projects = new Map();
  /** @type {Waiting | undefined} */
  #current;

  /** @param {(id: string) => void} open */
  constructor(open) {
    this.#open = open;
    byId("search").addEventListener("input", () => this.draw(this.#current));
  }

  /** @param {Waiting | undefined} current The request that is open. */
  draw(current) {
    this.#current = current;
    const words = inputById("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const byProject = Map.groupBy(rows(words), ({ first }) => first.project);
    // Projects keep their places, though their oldest requests go.
    for (const path of this.#projects.keys()) if (!byProject.has(path)) this.#projects.delete(path);
    for (const [path, own] of byProject) {
      const project = this.#projects.get(path) ?? new Project(path, this.#open);
      this.#projects.set(path, project);
      project.draw(own, current);
    }
    this.order = [...this.#projects.keys()]
      .flatMap((path) => byProject.get(path) ?? [])
      .map((row) => row.first);
    arrange(
      byId("list"),
      [...this.#projects.values()].map(({ node }) => node),
    );
    byId("unmatched").hidden = waiting.size === 0 || byProject.size > 0;
  }
}

/** @param {string[]} words */
function rows(words) {
  /** @type {Map<string, Row>} */
  const found = new Map();
  for (const request of waiting.values()) {
    const { project, agent, title, likeness } = request;
    const text = words.length > 0 ? `${project} ${agent} ${title}`.toLowerCase() : "";
    if (!words.every((word) => text.includes(word))) continue;
    const row = found.get(likeness) ?? { first: request, count: 0 };
    row.count++;
    found.set(likeness, row);
  }
  return found.values();
}

class Project {
  #open;
  #limit = PAGE;
  #total = span("faint");
  #list = element("ul", { className: "rows" });
  #more = button("", () => this.#showMore(), { className: "quiet" });
  #showMore = () => {};
  /** By likeness. @type {Map<string, ReturnType<typeof rowNode>>} */
  #drawn = new Map();

  /**
   * @param {string} path
   * @param {(id: string) => void} open
   */
  constructor(path, open) {
    this.#open = open;
    const heading = element("h2", { className: "group", title: path }, [projectName(path), " ", this.#total]);
    this.node = box("", heading, this.#list, this.#more);
  }

  /**
   * @param {Row[]} rows
   * @param {Waiting | undefined} current
   */
  draw(rows, current) {
    const isCurrent = (/** @type {Row} */ { first }) => first.likeness === current?.likeness;
    const shown = rows.filter((row, at) => at < this.#limit || isCurrent(row));
    const earlier = this.#drawn;
    this.#drawn = new Map();
    for (const row of shown) {
      const drawn = earlier.get(row.first.likeness) ?? rowNode(this.#open);
      drawn.update(row, isCurrent(row));
      this.#drawn.set(row.first.likeness, drawn);
    }
    arrange(
      this.#list,
      [...this.#drawn.values()].map(({ node }) => node),
    );
    setText(this.#total, rows.reduce((sum, { count }) => sum + count, 0).toLocaleString("en"));
    setText(this.#more, `Show more (${(rows.length - shown.length).toLocaleString("en")} left)`);
    this.#more.hidden = shown.length === rows.length;
    this.#showMore = () => {
      this.#limit += PAGE;
      this.draw(rows, current);
    };
  }
}

/** @param {(id: string) => void} open */
function rowNode(open) {
  const [title, badge, about] = [span("line title"), span("badge"), span("line faint")];
  const opener = element("button", { type: "button", className: "row" }, [
    span("words", title, about),
    badge,
  ]);
  return {
    node: element("li", {}, [opener]),
    /**
     * @param {Row} row
     * @param {boolean} isCurrent
     */
    update({ first, count }, isCurrent) {
      opener.onclick = () => open(first.id);
      opener.ariaCurrent = isCurrent ? "true" : null;
      setText(title, first.title);
      setText(about, `${first.agent} · ${duration(Date.now() - first.arrivedAt)}`);
      setText(badge, count > 1 ? `×${count}` : "");
    },
  };
}
