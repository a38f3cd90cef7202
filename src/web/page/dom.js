// Builds the page from nodes and text. Nothing here, or anywhere else, parses HTML.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function box(className, ...children) {
  return element("div", { className }, children);
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function span(className, ...children) {
  return element("span", { className }, children);
}

/**
 * Never one that a form's Enter would press.
 * @param {string} label
 * @param {() => void} onclick
 * @param {{className?: string, ariaLabel?: string}} properties
 */
export function button(label, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, [label]);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Text that hasn't changed is left alone, so that it stays selected and isn't read aloud again.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Gives `parent` these children. Those that it has already aren't moved, and so keep the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Fills `parent`, unless it was last filled from the same data.
 * @template Data
 * @param {Element} parent
 * @param {Data} data
 * @param {(data: Data) => Child[]} draw
 */
export function fill(parent, data, draw) {
  const json = JSON.stringify(data);
  if (drawn.get(parent) === json) return;
  drawn.set(parent, json);
  parent.replaceChildren(...draw(data).flatMap((child) => child || []));
}

/**
 * Our own words, with what is in backticks as code. An agent's text would lose its backticks.
 * @param {string} words
 */
export function withCode(words) {
  return words.split("`").map((part, at) => (at % 2 ? element("code", {}, [part]) : part));
}
