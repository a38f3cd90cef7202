// A root Pi's dialog in virtual time. The tests against real Pi read a terminal's cells.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { Input, visibleWidth } from "@earendil-works/pi-tui";
import { Choices, Custom, TextField } from "../src/root/bodies.ts";
import { ContextBox } from "../src/root/context-box.ts";
import { markdownRows } from "../src/root/wrap.ts";

initTheme("dark");
const LINES = readFileSync(new URL("../../tests/fixtures/typing.txt", import.meta.url), "utf8")
  .trimEnd()
  .split("\n");
const theme = { fg: (_, text) => text, bold: (text) => text };
const yesOrNo = [{ label: "Yes", key: "y" }, { label: "No", key: "n" }, { label: "Later" }];

function seeded(seed) {
  return (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
}

function virtualTime(t) {
  t.mock.timers.enable({ apis: ["setTimeout", "setImmediate", "Date"] });
  const real = performance.now;
  performance.now = () => Date.now();
  t.after(() => Object.assign(performance, { now: real }));
}

/** `rows` is what Pi leaves the dialog. */
function open(
  t,
  { title = "Allow?", lastMessage = "", width = 80, rows = 20, body, hasDraft = false, after },
) {
  const person = { width, answers: [] };
  const done = (answer) => person.answers.push(answer);
  const tui = after?.tui ?? { terminal: { rows: rows + 7 }, requestRender() {} };
  const showing = { agent: "worker", lastMessage, seen: new Set(), takesAlways: true, others: () => 0 };
  const box = new ContextBox(
    tui,
    theme,
    showing,
    { title, blocks: [] },
    body?.(done) ?? new Choices(yesOrNo, 0, theme, done),
    hasDraft,
  );
  box.focused = true;
  return Object.assign(person, {
    showing,
    tui,
    sees: () => box.render(person.width),
    presses: (key) => box.handleInput(key),
    waits(ms) {
      person.sees();
      for (const step of [0, ms, 0]) t.mock.timers.tick(step);
    },
    types(...keys) {
      for (const key of keys) {
        person.presses(key);
        person.waits(500);
      }
      return person.answers;
    },
  });
}

const field = (done) => new TextField(Object.assign(new Input(), { onSubmit: done }));
const component = (done) =>
  new Custom({ render: () => ["Sure?"], handleInput: (key) => "y1\r".includes(key) && done(key) });

test("no ordinary line answers, whether it was begun before the dialog or after", (t) => {
  virtualTime(t);
  const random = seeded(14);
  for (const line of LINES) {
    for (const [body, isEarly] of [
      [undefined, false],
      [undefined, true],
      [component, false],
      [component, true],
      [field, true],
    ]) {
      if (body === field && line.includes("\t")) continue;
      const keys = [...line, "\r"];
      // What was typed before the dialog is a draft in Pi's editor.
      const early = isEarly ? 1 + random(keys.length - 1) : 0;
      const person = open(t, { body, hasDraft: isEarly });
      const pause = (at) => (keys[at] === "\t" ? random(290) : random(3000));
      person.waits(pause(early));
      for (let at = early; at < keys.length; at++) {
        person.presses(keys[at]);
        person.waits(
          at > 0 && (keys[at] === " " || (keys[at + 1] === "\r" && keys[at] !== "\t"))
            ? pause(at + 1)
            : 20 + random(270),
        );
      }
      person.waits(5000);
      assert.deepEqual(person.answers, [], `${line} after ${early}`);
    }
  }
});

test("a late Enter after a letter is not for the next dialog", (t) => {
  virtualTime(t);
  for (const [pause, keys, answers] of [
    [500, ["\r"], []],
    [500, ["\r", "\r"], [0]],
    [1500, ["\r"], [0]],
    [500, ["y"], [0]],
  ]) {
    const first = open(t, {});
    first.waits(500);
    assert.deepEqual(first.types("n"), [1]);
    const second = open(t, { after: first });
    second.waits(pause);
    assert.deepEqual(second.types(...keys), answers);
  }
});

test("a person who looks is done in one key, and a stray key clears always", (t) => {
  virtualTime(t);
  for (const [keys, answer, always] of [
    [["y"], 0],
    [["２"], 1],
    [["\r"], 0],
    [["a", "n"], 1, true],
    [["a", "x", "y", "\t", "n"], 1],
  ]) {
    const person = open(t, {});
    person.waits(300);
    assert.deepEqual([person.types(...keys), !!person.showing.always], [[answer], !!always], keys.join());
  }
});

test("a quiet time that ends during a slow write is still redrawn", (t) => {
  virtualTime(t);
  const person = open(t, {});
  const redraw = t.mock.method(person.tui, "requestRender").mock;
  person.waits(0);
  t.mock.timers.tick(299);
  assert.equal(person.sees().at(-1), " …");
  // The clock runs on before anything else does.
  performance.now = () => Date.now() + 50;
  for (const step of [0, 5, 0]) t.mock.timers.tick(step);
  assert.equal(redraw.callCount(), 1);
  person.waits(5000);
  assert.deepEqual([person.sees().at(-1) === " …", redraw.callCount()], [false, 1]);
});

test("every character of the question is drawn before a yes, at any size", (t) => {
  virtualTime(t);
  const random = seeded(1);
  const pieces = ["ｶﾞ", "日本", "👨‍👩‍👧", "⚠️", "e\u0301", "لا", "क्षि", " ", "\n", "word"];
  for (let round = 0; round < 200; round++) {
    const marks = Array.from({ length: 1 + random(10) }, (_, at) => String.fromCodePoint(0x2c00 + at));
    const title = marks.map((mark) => pieces[random(pieces.length)].repeat(random(40)) + mark).join("");
    const [width, rows] = [12 + random(90), 4 + random(20)];
    const person = open(t, { title, width, rows, lastMessage: "why\n\n".repeat(random(9)) });
    person.waits(300);
    let seen = "";
    for (let presses = 0; person.answers.length === 0; presses++) {
      const screen = person.sees();
      assert.ok(presses < 999 && screen.length <= rows && screen.every((row) => visibleWidth(row) <= width));
      assert.ok(
        screen.some((row) => row.includes("→ Yes")),
        screen.join("\n"),
      );
      seen += screen.join("");
      person.types("\r");
    }
    assert.deepEqual(
      [...title].filter((each) => each !== "\n" && !seen.includes(each)),
      [],
    );
  }
});

test("a dialog that has shrunk approves nothing, and is still dismissed", (t) => {
  virtualTime(t);
  const person = open(t, {});
  person.waits(300);
  person.width = 8;
  person.waits(0);
  assert.deepEqual(person.types("y", "\r", "1", "\x1b"), [undefined]);
});

test("Markdown that would take seconds or gigabytes is shown as it is", () => {
  assert.doesNotMatch(markdownRows("**bold**", 80)[0], /\*/);
  for (const text of [
    "*a ".repeat(10_000),
    `[a]: ${"x".repeat(15_000)}\n\n${"[a]".repeat(5000)}`,
    ">".repeat(20_000),
  ]) {
    assert.equal(markdownRows(text, 80).join(""), text.replaceAll("\n", ""));
  }
});
