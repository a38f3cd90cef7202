// What was decided, newest first.

import { call, explain } from "./api.js";
import { box, byId, element, fill, inputById, setText, span } from "./dom.js";
import { date, decision, projectName } from "./words.js";

/** How long typing must rest before it is searched for. */
const TYPING_MS = 200;

/** @type {string | null} */
let next = null;
let isPaged = false;
let searches = 0;
let timer = 0;

/** New entries come in only while they would move nothing that is being read. */
export async function refresh() {
  const isInUse = isPaged || inputById("history-text").value || byId("entries").querySelector("[open]");
  if (!isInUse && byId("history").scrollTop === 0) await search(null);
}

/** @param {string | null} from */
async function search(from) {
  const own = ++searches;
  const [text, only] = [inputById("history-text").value, inputById("history-only").value];
  /** @type {HistoryPage} */
  const page = await call("POST", "history", { text, only, next: from });
  if (own !== searches) return;
  if (from) byId("entries").append(...page.entries.map(entry));
  // What has been paged in makes it other data.
  else fill(byId("entries"), { page, resets: isPaged ? own : 0 }, () => page.entries.map(entry));
  [next, isPaged] = [page.next, !!from];
  byId("older").hidden = !next;
  const none = text || only !== "all" ? "No entry matches." : "Nothing has been decided yet.";
  const off = page.isTurnedOff ? "The history is turned off, so nothing new is recorded." : "";
  setText(byId("history-note"), off || (byId("entries").childElementCount > 0 ? "" : none));
}

/** @param {string | null} from */
function searchOrComplain(from) {
  search(from).catch((error) => setText(byId("history-note"), explain(error)));
}

/** @param {Decided} decided */
function entry(decided) {
  const { time, project, folder, agent, subject, addedRule, isNo } = decided;
  const summary = span(
    "words",
    span("line title", subject.slice(0, 200)),
    span(isNo ? "no" : "", decision(decided)),
    span("line faint", `${date(time)} · ${projectName(project)} · ${agent}`),
  );
  return element("li", {}, [
    element("details", {}, [
      element("summary", { className: "row" }, [summary]),
      box(
        "form inside",
        element("pre", { className: "command" }, [subject]),
        folder && box("faint", `${agent}, in ${folder}`),
        addedRule && box("faint", `It added the rule ${addedRule}`),
      ),
    ]),
  ]);
}

byId("history-text").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(() => searchOrComplain(null), TYPING_MS);
});
byId("history-only").addEventListener("change", () => searchOrComplain(null));
byId("older").addEventListener("click", () => searchOrComplain(next));
