// Text fields, and the drafts that outlast a reload.

import { element } from "./dom.js";

/**
 * A field that grows with its text. `read` gives undefined while the text is as it came.
 * @param {Pick<Field, "placeholder" | "prefill" | "isMultiline" | "isSecret">} field
 * @param {string} ariaLabel
 * @param {() => void} [submit] What Enter does in a single line.
 */
export function textField({ placeholder, prefill, isMultiline, isSecret }, ariaLabel, submit) {
  /** @type {HTMLElement & {value: string}} */
  const input = isSecret
    ? element("input", { type: "password" })
    : element("textarea", { rows: isMultiline && !placeholder ? 3 : 1 });
  Object.assign(input, {
    placeholder,
    ariaLabel,
    value: prefill,
    autocomplete: "off",
    autocapitalize: "off",
  });
  // A hidden copy of the text gives the field its height.
  const node = element("div", { className: "field" }, [input]);
  const fit = () => {
    if (!isMultiline && input.value !== prefill && input.value.includes("\n"))
      input.value = input.value.replaceAll("\n", " ");
    if (!isSecret) node.dataset.text = input.value;
  };
  const first = input.value;
  fit();
  input.addEventListener("input", fit);
  input.addEventListener("restore", fit);
  input.addEventListener("keydown", (event) => {
    if (isMultiline || event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat && !event.shiftKey) submit?.();
  });
  const clear = () => {
    input.value = "";
    fit();
  };
  return { node, input, clear, read: () => (input.value === first ? undefined : input.value) };
}

/** @param {string} id */
const key = (id) => `draft ${id}`;

/**
 * Brings back what was typed and ticked in `node`, and keeps it for as long as the tab. A secret is never among it.
 * @param {string} id
 * @param {HTMLElement} node
 */
export function keepDraft(id, node) {
  const controls = /** @type {HTMLInputElement[]} */ ([
    ...node.querySelectorAll("textarea, [type=radio], [type=checkbox]"),
  ]).filter((control) => !control.closest(".always"));
  const read = () => JSON.stringify(controls.map((it) => (it.type === "textarea" ? it.value : it.checked)));
  const untouched = read();
  /** @type {(string | boolean)[]} */
  const stored = JSON.parse(sessionStorage.getItem(key(id)) ?? untouched);
  controls.forEach((control, at) => {
    const value = stored[at];
    Object.assign(control, typeof value === "string" ? { value } : { checked: value });
    control.dispatchEvent(new Event("restore"));
  });
  node.addEventListener("input", () =>
    read() === untouched ? dropDraft(id) : sessionStorage.setItem(key(id), read()),
  );
}

/** @param {string} id */
export function hasDraft(id) {
  return sessionStorage.getItem(key(id)) !== null;
}

/** @param {string} id */
export function dropDraft(id) {
  sessionStorage.removeItem(key(id));
}
