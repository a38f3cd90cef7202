// The rules in force.

import { call, explain } from "./api.js";
import { box, button, byId, element, fill, span, withCode } from "./dom.js";
import { say } from "./strips.js";

export async function refresh() {
  /** @type {InForce} */
  const inForce = await call("GET", "rules");
  fill(byId("in-force"), inForce, ({ files, saved, problems }) => [
    element("h3", { className: "group" }, ["Saved from your answers"]),
    ...problems.map(warning),
    element("ul", { className: "rows" }, saved.map(savedRule)),
    saved.length === 0 && advice("None yet. An approval offers them under “Always allow…”."),
    element("h3", { className: "group" }, ["Rules files"]),
    ...files.map(file),
    files.length === 0 &&
      advice("There is none. `pi-bridge rules init` writes one that holds for all your agents."),
  ]);
}

/** @param {string} words */
function advice(words) {
  return element("p", { className: "faint" }, withCode(words));
}

/** @param {string} words */
function warning(words) {
  return element("p", { className: "warning" }, [words]);
}

/** @param {ListedRule} rule */
function savedRule({ name, allows, project }) {
  const where = `in ${project ?? "all projects"}`;
  const forget = async () => {
    if (!confirm(`Forget the rule that allows ${allows} ${where}?`)) return;
    try {
      await call("DELETE", `rules/${encodeURIComponent(name)}`);
      say("The rule is forgotten.", `${allows} ${where}`);
      await refresh();
    } catch (error) {
      say(explain(error));
    }
  };
  return element("li", { className: "row" }, [
    span("words", span("", `Allows ${allows}`), span("faint", where)),
    button("Forget", forget, { className: "quiet", ariaLabel: `Forget ${allows} ${where}` }),
  ]);
}

/** @param {RulesFile} file */
function file({ path, hosts, text, problem }) {
  return box(
    "panel",
    element("strong", {}, [path]),
    span("faint", hosts.length > 0 ? `It holds on host ${hosts.join(", ")}.` : "It holds everywhere."),
    problem && warning(problem),
    text && element("pre", {}, [text]),
  );
}
