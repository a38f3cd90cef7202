// Draws any view, and hands back choice numbers and text. It knows no kind of dialog, and no reply.

import { button, element } from "./dom.js";

/** @type {Record<string, string>} */
const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "place" };

let groups = 0;

/**
 * @param {Part[]} parts
 * @param {(filled: Filled[]) => void} send
 */
export function form(parts, send) {
  const [only] = parts;
  if (only && parts.length === 1 && !only.isMultiple) return atOnce(only, (filled) => send([filled]));
  const asked = parts.map(inTurn);
  const submit = button("Send", () => send(asked.map(({ read }) => read())), "primary");
  return element("div", {}, [...asked.map(({ node }) => node), submit]);
}

/**
 * One question, whose choices are buttons that answer it.
 * @param {Part} part
 * @param {(filled: Filled) => void} send
 */
function atOnce(part, send) {
  const field = part.field && textField(part.field, part.title);
  const role = part.field?.role;
  const buttons = part.choices.map(({ label, description, isRefusal, isLasting, key }, at) => {
    const kind = isLasting ? "lasting" : isRefusal ? "refusal" : key === "y" ? "primary" : "";
    // What was typed goes with a no too, as its reason.
    const choose = () =>
      send({ choices: [at], text: role === "note" || isRefusal ? field?.read() : undefined });
    const made = button(label, choose, kind);
    if (description) made.append(element("small", {}, [description]));
    return made;
  });
  if (field && role === "alternative") {
    // A yes would drop what was typed, which may have been its condition.
    field.node.oninput = () => {
      for (const made of buttons) made.disabled = !!field.node.value && made.className !== "refusal";
    };
  }
  const sendText = () => send({ choices: [], text: field?.read() });
  const label = role === "alternative" ? `Send: ${part.field?.placeholder}` : "Send";
  const submit =
    field &&
    role !== "note" &&
    button(role === "answer" ? "Send" : "Send text", sendText, role === "answer" ? "primary" : "");
  if (submit) submit.ariaLabel = label;
  if (submit && field.node instanceof HTMLInputElement) {
    field.node.addEventListener(
      "keydown",
      (event) => event.key === "Enter" && !event.isComposing && submit.click(),
    );
  }
  const typing = field && element("div", { className: "typing" }, [field.node, submit]);
  const lasting = buttons.filter((it) => it.className === "lasting");
  const isShort = part.choices.every(({ key, isLasting }) => key || isLasting);
  return element("div", {}, [
    element("h3", {}, [heading(part)]),
    ...part.blocks.map(block),
    role === "note" && typing,
    element(
      "div",
      { className: isShort ? "choices pair" : "choices" },
      buttons.filter((it) => it.className !== "lasting"),
    ),
    role !== "note" && typing,
    lasting.length > 0 &&
      element("details", { className: "more" }, [
        element("summary", {}, ["Always allow…"]),
        element("div", { className: "choices" }, lasting),
      ]),
  ]);
}

/**
 * One question of a form, whose choices are inputs.
 * @param {Part} part
 * @returns {{node: HTMLElement, read: () => Filled}}
 */
function inTurn(part) {
  const [name, type] = [`group${groups++}`, part.isMultiple ? "checkbox" : "radio"];
  const inputs = part.choices.map(() => element("input", { name, type }));
  const field = part.field && textField(part.field, part.title);
  if (field && !part.isMultiple && part.field?.role === "alternative") {
    // One answer at a time: what is shown is what is sent.
    field.node.oninput = () => {
      for (const input of inputs) input.checked = false;
    };
    for (const input of inputs) input.onchange = () => Object.assign(field.node, { value: "" });
  }
  const options = part.choices.map(({ label, description }, at) =>
    element("label", { className: "option" }, [
      inputs[at] ?? null,
      element("span", {}, [label, !!description && element("small", {}, [description])]),
    ]),
  );
  const legend = element("legend", {}, [heading(part)]);
  return {
    node: element("fieldset", {}, [legend, ...part.blocks.map(block), ...options, field?.node ?? null]),
    read: () => ({ choices: inputs.flatMap((input, at) => (input.checked ? at : [])), text: field?.read() }),
  };
}

/** @param {Part} part */
function heading({ header, title }) {
  return header ? `${header}: ${title}` : title;
}

/**
 * `read` gives undefined while the text is as it came.
 * @param {Field} field
 * @param {string} title
 */
function textField({ placeholder, prefill, isMultiline, isSecret, role }, title) {
  const node = isMultiline
    ? element("textarea", { rows: 8 })
    : element("input", { type: isSecret ? "password" : "text" });
  const ariaLabel = role === "answer" ? title : placeholder;
  Object.assign(node, { placeholder, ariaLabel, value: prefill, autocomplete: "off", autocapitalize: "off" });
  return { node, read: () => (node.value === prefill ? undefined : node.value) };
}

/**
 * Whole, however long: nothing here scrolls or folds.
 * @param {Block} block
 */
function block({ kind, text }) {
  if (kind !== "diff") return element(kind === "text" ? "p" : "pre", { className: kind }, [text]);
  const lines = text
    .split("\n")
    .map((line) => element("span", { className: DIFF_CLASSES[line.charAt(0)] ?? "" }, [`${line}\n`]));
  return element("pre", { className: "diff" }, lines);
}
