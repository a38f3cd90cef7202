// The inbox: which request is open, and what happens when it ends.

import { Card } from "./card.js";
import { byId, inputById, setText } from "./dom.js";
import { dropDraft, hasDraft } from "./fields.js";
import { List } from "./list.js";
import { announce, isSettledByOwnRule, recount } from "./outcome.js";
import { clearOldNews, say } from "./strips.js";
import { device, endings, tried, waiting } from "./waiting.js";
import { decision, decisions, TOO_LATE } from "./words.js";

/** With up to this many rows, a phone opens the first by itself. */
const FEW = 3;
const [OPEN, LIST] = ["open", "list"];

const wide = matchMedia("(min-width: 56rem)");
const list = new List((id) => {
  // So that a phone's own way back leads to the list.
  if (!wide.matches && history.state !== OPEN) {
    history.replaceState(LIST, "");
    history.pushState(OPEN, "");
  }
  choose(id);
});
/** @type {Card | undefined} */
let card;
/** The open request's place in the list. */
let place = 0;
let wantsList = false;

/** @param {State} state */
export function showChanges(state) {
  const count = waiting.size;
  document.title = count > 0 ? `(${count}) pi-bridge` : "pi-bridge";
  setText(byId("count"), count > 0 ? count.toLocaleString("en", { notation: "compact" }) : "");
  if (count > 0) localStorage.setItem("hasHadRequest", "yes");
  byId("first").hidden = localStorage.getItem("hasHadRequest") !== null;
  const others = state.endings.filter(({ id }) => !card?.ids().includes(id) && !waiting.has(id));
  // A yes comes last, so that no other news replaces it.
  for (const ending of others.toSorted((a, b) => Number(a.isYes) - Number(b.isYes))) sayIfBegun(ending);
  recount();
  refresh();
  if (state.undriven) card?.noteUndriven(state.undriven);
}

/** For a request that the person had begun or answered, and then left. @param {Ending} ending */
function sayIfBegun(ending) {
  if (tried.delete(ending.id))
    say(`${decision(ending)}.${ending.device === device.id ? "" : ` ${TOO_LATE}.`}`, ending.title);
  else if (hasDraft(ending.id)) say(`${decision(ending)}. What you had typed was not sent.`, ending.title);
  dropDraft(ending.id);
}

function refresh() {
  list.draw(card?.request);
  if (waiting.size === 0) wantsList = false;
  if (card?.isOver) {
    if (waiting.has(card.request.id) && !card.hasTried) open(card.request.id);
  } else if (card && !card.ids().some((id) => waiting.has(id))) {
    conclude(card);
  } else if (!card) {
    const before = sessionStorage.getItem(OPEN) ?? "";
    const first = wide.matches || (list.order.length <= FEW && !wantsList) ? list.order[0]?.id : undefined;
    const isSearching = document.activeElement === byId("search");
    const id = waiting.has(before) ? before : first;
    if (id && !isSearching) choose(id);
  }
  const at = list.order.findIndex(({ likeness }) => likeness === card?.request.likeness);
  if (at >= 0) place = at;
  card?.update(at, list.order.length);
  byId("idle").hidden = waiting.size > 0;
  byId("search").hidden = waiting.size <= FEW && !inputById("search").value;
}

/** A request that ends under the person's hands stays, so that they see why. @param {Card} ended */
function conclude(ended) {
  const own = ended.ids().map((id) => endings.get(id));
  for (const id of ended.ids()) tried.delete(id);
  const others = own.filter((ending) => !ended.wasDecidedHere(ending));
  const ending = others.length > 0 ? others[0] : own[0];
  const words = decisions(others);
  if (others.length > 0 && ended.isEngaged()) {
    const which = others.length < own.length ? ` for ${others.length} of the ${own.length}` : "";
    const loss = ended.hasTried ? `${TOO_LATE}${which}.` : "Nothing was sent from here.";
    say(`${words}. ${loss}`, ended.request.title);
    ended.hold(words, loss);
    return;
  }
  if (others.length === 0 && ending) announce(ending, own.length, ended.lasting);
  else if (!isSettledByOwnRule(ending)) say(words, ended.request.title);
  openNext();
}

function openNext() {
  if (card) dropDraft(card.request.id);
  open((list.order[place] ?? list.order[0])?.id);
}

/** @param {string} id */
export function choose(id) {
  if (id === card?.request.id || !waiting.has(id)) return;
  clearOldNews();
  open(id);
}

/** @param {string | undefined} id */
function open(id) {
  const request = waiting.get(id ?? "");
  const hadFocus = byId("inbox").contains(document.activeElement);
  card?.close();
  card = request && new Card(request, { back, step, next: openNext, changed: refresh });
  sessionStorage.setItem(OPEN, request?.id ?? "");
  byId("open").replaceChildren(...(card ? [card.node] : []));
  byId("inbox").classList.toggle("reading-one", !!card);
  // Never on to a button, where a second Enter would answer it.
  if (hadFocus) card?.focus();
  refresh();
  byId("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

/** @param {number} by */
function step(by) {
  const hasGone = !list.order.some(({ likeness }) => likeness === card?.request.likeness);
  const next = list.order[hasGone && by > 0 ? place : place + by];
  if (next) choose(next.id);
}

function back() {
  if (history.state === OPEN) history.back();
  else showList();
}

function showList() {
  wantsList = true;
  open(undefined);
}

addEventListener("popstate", () => {
  if (history.state === LIST) showList();
});
addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element &&
    event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (byId("inbox").hidden || isTyping || card?.takeKey(event)) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // So that the key scrolls the request.
  if (event.target === document.body && /^(Page|Arrow)(Up|Down)$/.test(event.key)) card?.focus();
  if (event.key === "j") step(1);
  else if (event.key === "k") step(-1);
  else if (event.key === "/" && !byId("search").hidden) byId("search").focus();
  else return;
  event.preventDefault();
});
wide.addEventListener("change", refresh);
setInterval(() => document.hidden || byId("inbox").hidden || refresh(), 1000);
