// The rules that an approval offers: choosing one, editing its patterns, and seeing what it would settle.

import { call, explain } from "./api.js";
import { box, element, setText } from "./dom.js";
import { textField } from "./fields.js";
import { plural } from "./words.js";

/**
 * @param {Part} part Its last choices are the offers.
 * @param {Offer[]} offers
 * @param {import("./form.js").Context} context
 */
export function always(part, offers, { id, send }) {
  const first = part.choices.length - offers.length;
  const [editor, trial] = [box("form"), element("p", { className: "faint", role: "status" })];
  /** @type {{at: number, offer: Offer, fields: ReturnType<typeof textField>[]} | undefined} */
  let chosen;

  /** @param {NonNullable<typeof chosen>} choice */
  const answer = ({ at, offer, fields }) => {
    const isEdited = fields.some((field) => field.read() !== undefined);
    const patterns = isEdited ? fields.map(({ input }) => input.value) : undefined;
    const span = offer.isSaved ? "saved" : "for this run";
    const rule = patterns
      ? `Always allow ${patterns.join(" and ")}, ${span}`
      : part.choices[first + at]?.label;
    return { filled: [{ choices: [first + at] }], patterns, rule };
  };

  let trials = 0;
  const tryOut = async () => {
    if (!chosen) return;
    const own = ++trials;
    const words = await call("POST", `requests/${id}/try`, answer(chosen)).then(
      (count) =>
        `It settles ${count ? plural(Number(count), "other request") : "nothing else"} on this host.`,
      explain,
    );
    if (own === trials) setText(trial, words);
  };

  const options = offers.map((offer, at) => {
    const input = element("input", { type: "radio", name: "offer" });
    input.addEventListener("input", () => {
      const field = (/** @type {string} */ prefill) =>
        textField({ prefill, placeholder: "", isMultiline: false, isSecret: false }, "The rule's pattern");
      chosen = { at, offer, fields: offer.patterns.map(field) };
      editor.replaceChildren(...chosen.fields.map(({ node }) => node));
      input.parentElement?.after(editor, trial);
    });
    return element("label", { className: "option framed" }, [input, part.choices[first + at]?.label]);
  });
  const node = element("details", { className: "always", oninput: tryOut }, [
    element("summary", {}, ["Always allow…"]),
    box("form", ...options),
  ]);
  return {
    node,
    /** What the bar's yes says while a rule is chosen. Closing the list takes the choice back. */
    label: () => node.open && chosen && `Allow and ${chosen.offer.isSaved ? "save" : "add"} the rule`,
    send: async () => chosen && setText(trial, await send(answer(chosen))),
  };
}
