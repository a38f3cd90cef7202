// Draws any view, and hands back choice numbers and text. It knows no kind of dialog, and no reply.

import { always } from "./always.js";
import { block } from "./blocks.js";
import { box, element, setText } from "./dom.js";
import { textField } from "./fields.js";

/**
 * @typedef {object} Context
 * @property {string} id
 * @property {import("./gate.js").Gate} gate
 * @property {() => number} count How many requests an answer is for.
 * @property {(answer: import("./card.js").Answer) => Promise<string>} send Resolves to what is wrong with it.
 */

/**
 * Returns the question, and the buttons for the bar.
 * @param {CardData} data
 * @param {Context} context
 */
export function form(data, context) {
  const [only] = data.parts;
  const isYesOrNo = only && data.parts.length === 1 && only.choices.some(({ key }) => key);
  return isYesOrNo ? yesOrNo(only, data, context) : filledIn(data, context);
}

/**
 * @param {Part} part
 * @param {Shown[]} blocks
 */
function asked({ header, title }, blocks = []) {
  return box("asked", header && box("faint", header), element("h2", {}, [title]), ...blocks.map(block));
}

/**
 * @param {string} label
 * @param {Context} context
 */
function counted(label, { count }) {
  return count() > 1 ? `${label} (all ${count()})` : label;
}

/**
 * One question whose choices are buttons that answer it. Text can only be the reason for a no.
 * @param {Part} part
 * @param {CardData} data
 * @param {Context} context
 */
function yesOrNo(part, data, context) {
  const { gate, send } = context;
  const reason = part.field && textField({ ...part.field, isMultiline: true }, part.field.placeholder);
  const lasting = data.offers.length > 0 ? always(part, data.offers, context) : undefined;
  const isTyped = () => !!reason?.input.value.trim();
  // A yes would drop what was typed, which may have been its condition.
  const objection = () => isTyped() && "To say yes, clear the text.";
  const own = part.choices.filter(({ isLasting }) => !isLasting);
  const buttons = own.map(({ label, isRefusal, key }, at) => {
    const answer = () => send({ filled: [{ choices: [at], text: isRefusal ? reason?.read() : undefined }] });
    if (!isRefusal && !key) return gate.button(() => counted(label, context), answer, { objection });
    if (!isRefusal) {
      const act = () => (lasting?.label() ? lasting.send() : answer());
      return gate.button(() => lasting?.label() || counted(label, context), act, {
        className: "primary",
        objection,
      });
    }
    const words = () => counted(isTyped() ? (part.field?.placeholder ?? label) : label, context);
    return gate.button(words, answer, { className: "refusal", isHarmless: true });
  });
  const [inBar, inBody] = [buttons.filter((_, at) => own[at]?.key), buttons.filter((_, at) => !own[at]?.key)];
  return {
    node: box("form", asked(part, data.blocks[0]), reason?.node, ...inBody, lasting?.node),
    actions: inBar.toReversed(),
  };
}

/**
 * Questions whose choices are inputs, and one button that sends them all.
 * @param {CardData} data
 * @param {Context} context
 */
function filledIn({ parts, blocks }, context) {
  const send = async () => {
    const [incomplete] = questions.filter((question) => !question.check());
    if (incomplete) return incomplete.reveal();
    const problem = await context.send({ filled: questions.map(({ read }) => read()) });
    if (problem) questions[0]?.complain(problem);
  };
  const label = () => {
    const choice = questions.length === 1 && questions[0]?.choice();
    return counted(choice ? `Send “${choice}”` : "Send", context);
  };
  const submit = context.gate.button(label, send, { className: "primary" });
  const onEnter = parts.length === 1 ? () => submit.click() : undefined;
  const questions = parts.map((part, at) => question(part, blocks[at] ?? [], `part${at}`, onEnter));
  return { node: box("form", ...questions.map(({ node }) => node)), actions: [submit] };
}

/**
 * @param {Part} part
 * @param {Shown[]} blocks
 * @param {string} name
 * @param {(() => void) | undefined} onEnter
 */
function question(part, blocks, name, onEnter) {
  const role = part.field?.role;
  const field =
    part.field && textField(part.field, role === "answer" ? part.title : part.field.placeholder, onEnter);
  const inputs = part.choices.map(() =>
    element("input", { name, type: part.isMultiple ? "checkbox" : "radio" }),
  );
  // One answer at a time. The text is kept, but struck out while an option is chosen.
  const isEither = !part.isMultiple && role === "alternative";
  if (field && isEither) {
    field.node.classList.add("either");
    field.input.addEventListener("input", () => {
      for (const input of inputs) input.checked = false;
    });
  }
  // A text to edit is part of what is agreed to.
  if (part.field?.prefill) field?.node.classList.add("asked");
  const options = part.choices.map(({ label, description }, at) =>
    element("label", { className: "option framed" }, [
      inputs[at],
      element("span", {}, [label, description && element("small", {}, [description])]),
    ]),
  );
  const complaint = element("p", { className: "complaint", role: "alert" });
  const meantEmpty = element("input", { type: "checkbox" });
  const empty = element("label", { className: "option", hidden: true }, [meantEmpty, "Send an empty secret"]);
  const node = element("fieldset", { ariaLabel: part.title, oninput: () => setText(complaint, "") }, [
    asked(part, blocks),
    ...options,
    field?.node,
    complaint,
    part.field?.isSecret && empty,
  ]);

  const choices = () => inputs.flatMap((input, at) => (input.checked ? at : []));
  const lack = () => {
    if (part.field?.isSecret && !field?.input.value && !meantEmpty.checked) return "Nothing is typed yet.";
    if (role === "answer" || choices().length > 0) return "";
    if (role !== "alternative") return "Choose an option.";
    return field?.input.value.trim() ? "" : "Choose an option, or type your own answer.";
  };
  const reveal = () => complaint.scrollIntoView({ block: "nearest" });
  return {
    node,
    reveal,
    read: () => ({ choices: choices(), text: isEither && choices().length > 0 ? undefined : field?.read() }),
    choice: () => choices().length === 1 && part.choices[choices()[0] ?? 0]?.label,
    check() {
      setText(complaint, lack());
      if (lack()) empty.hidden = false;
      return !lack();
    },
    /** @param {string} problem */
    complain(problem) {
      setText(complaint, problem);
      reveal();
    },
  };
}
