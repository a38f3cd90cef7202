import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { assertFits, button, desk, sees, tap, waiting } from "./support.mjs";

test("each plain kind", async (t) => {
  const { host, phone, home } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const answers = async (args, typed, choice, expected) => {
    const asked = ask(...args);
    await waiting(page, 1);
    if (typed) await page.locator("article :is(textarea, [type=text], [type=password])").fill(typed);
    await assertFits(page);
    await tap(button(page, choice));
    assert.deepEqual(await asked, expected);
    await waiting(page, 0);
  };
  const approval = ["approval", "--tool=bash", `--command=echo ${"x".repeat(400)}; git push`];
  await answers(["confirm", "Go?"], "", "Yes", [0, ""]);
  await answers(["confirm", "Go?"], "", "No", [1, ""]);
  await answers(["select", "Where?", "staging", "production"], "", "production", [0, "production"]);
  await answers(["input", "Name?"], "fix/é", "Send", [0, "fix/é"]);
  await answers(["editor", "Text", "--prefill=a\tb"], "", "Send", [0, "a\tb"]);
  await answers(["editor", "Text", "--prefill=co\u00adop"], "co<U+00AD>op!", "Send", [0, "co\u00adop!"]);
  await answers(["editor", "Text", "--prefill=a"], "b\nc", "Send", [0, "b\nc"]);
  await answers(["secret", "Token?"], "hunter2", "Send", [0, "hunter2"]);
  await answers(approval, "", "Allow", [0, ""]);
  await answers(approval, "Not today.", "Deny", [1, "Not today."]);
  const plan = ask("raw", "ui.approval", '{"tool":"ExitPlanMode","plan":"1. Write **hello**."}');
  assert.equal(await page.locator(".prose li strong").textContent(), "hello");
  await tap(button(page, "Approve, and accept its edits"));
  assert.deepEqual(await plan, [0, '{"approved":true,"acceptsEdits":true}']);
  await waiting(page, 0);
  await answers(["raw", "deploy.approve", '{"build":42}'], "", "Dismiss", [3, ""]);
  const options = '[{"value":9007199254740992,"label":"Even"},{"value":9007199254740993,"label":"Odd"}]';
  const noted = ["raw", "select_with_note", `{"title":"Which?","options":${options}}`];
  await answers(noted, "Why not", "Odd", [0, '{"value":9007199254740993,"note":"Why not"}']);

  assert.doesNotMatch(readFileSync(join(home, "log"), "utf8") + (await page.content()), /hunter2/);
  await sees(page, /decided by web: Linux \(\w+\)/);
});

test("a form, and an always that shows its rule", async (t) => {
  const { host, phone } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const question = (question, labels, multiSelect) => {
    return { question, header: "H", multiSelect, options: labels.map((label) => ({ label })) };
  };
  const questions = [question("Fruit?", ["Apple", "Pear", "Fig"], true), question("Size?", ["S", "L"])];
  const asked = ask("raw", "ask_user_question", JSON.stringify({ questions }));
  for (const name of ["Apple", "Fig", "S"]) await tap(page.getByLabel(name, { exact: true }));
  await page.getByRole("group", { name: "H: Size?" }).getByRole("textbox").fill("Huge");
  await tap(button(page, "Send"));
  assert.deepEqual(JSON.parse((await asked)[1]).answers, { "Fruit?": "Apple, Fig", "Size?": "Huge" });

  const first = ask("approval", "--tool=bash", "--command=cargo test --all");
  await tap(page.getByText("Always allow…"));
  await tap(button(page, /cargo test \*/));
  assert.deepEqual(await first, [0, ""]);
  assert.deepEqual(await ask("approval", "--tool=bash", "--command=cargo test -p x"), [0, ""]);
});

test("real Pi under the gate", async (t) => {
  const { run, phone, home } = await desk(t);
  mkdirSync(join(home, "target"));
  writeFileSync(join(home, "notes"), "kept\nold\n");
  const [ran, page] = [run(["run", "tidy", "--gate", "--ui=inbox"]), await phone()];
  assert.equal(await page.locator(".added").last().textContent(), "+new\n");
  await tap(button(page, "Allow"));
  assert.equal(await page.locator(".command", { hasText: "rm" }).textContent(), "rm -rf target");
  assert.equal(await page.locator(".prose strong").textContent(), "stale");
  await page.locator("article [type=text]").fill("Use cargo clean.");
  await tap(button(page, "Deny"));
  assert.deepEqual(await ran, [0, "This call was denied: Use cargo clean."]);
  assert.ok(existsSync(join(home, "target")));
  assert.equal(readFileSync(join(home, "notes"), "utf8"), "kept\nnew\n");
});

/** A page that shows the screen of Pi's own question example. */
async function colourScreen(t) {
  const { run, phone } = await desk(t);
  const example = "../../node_modules/@earendil-works/pi-coding-agent/examples/extensions/question.ts";
  const ran = run(["run", "paint", "--ui=inbox", "-e", fileURLToPath(new URL(example, import.meta.url))]);
  const page = await phone();
  await sees(page, "> 1. Red");
  return { ran, page };
}

test("Enter does not follow a move that the network lost", async (t) => {
  const { ran, page } = await colourScreen(t);
  const [enterTapped, sent] = [Promise.withResolvers(), []];
  await page.route("**/keys", async (route) => {
    const { keys } = route.request().postDataJSON();
    if (!keys || sent.push(keys) > 1) return route.continue();
    await enterTapped.promise;
    await route.abort();
  });
  for (const key of ["Down", "Enter"]) await tap(button(page, key));
  enterTapped.resolve();
  assert.equal(await Promise.race([ran, sees(page, "start again")]), undefined);

  await page.clock.fastForward(2000);
  for (const key of ["Down", "Enter"]) await tap(button(page, key));
  assert.deepEqual(await ran, [0, "User selected: 2. Blue"]);
  assert.deepEqual(sent, ["\x1b[B", "\x1b[B", "\r"]);
});

test("a screen that real Pi draws", async (t) => {
  const { ran, page } = await colourScreen(t);
  for (const key of ["Down", "Down", "Enter"]) await tap(button(page, key));
  await sees(page, "Your answer");
  await page.getByLabel("Text to type").fill("mauve");
  await tap(button(page, "Type"));
  await sees(page.locator(".screen"), "mauve");
  await assertFits(page);
  await tap(button(page, "Enter"));
  assert.deepEqual(await ran, [0, "User wrote: mauve"]);
});

test("an agent's text stays text", async (t) => {
  const { host, phone } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const html = '<img src=x onerror="window.hit=1"><script>window.hit=1</script>';
  const links = "[a](javascript:alert(1)) [b](JaVaScRiPt:x) <javascript:x> [c](data:text/html,x) [d](//x)";
  const message = `${html}\n\n${links} ![picture](http://127.0.0.1/p.png) [fine](https://example.com/)`;
  ask("approval", `--tool=${html}`, `--command=${html}\u202e\x1b[2K`, `--context=${message}`);
  ask("select", html, html, links, `--agent=${html}`);
  // A notification isn't kept for a server that has yet to find the host.
  await waiting(page, 2);
  await ask("notify", html);
  await sees(page.locator("#recent"), html);
  assert.equal(await page.locator("main :is(img, script)").count(), 0);
  const targets = await page.locator("main a").evaluateAll((all) => all.map((it) => it.href));
  assert.deepEqual(targets, ["https://example.com/"]);
  const shown = await page.locator("main").textContent();
  assert.ok(!shown.includes("\u202e") && !shown.includes("\x1b"));
  assert.equal(await page.evaluate(() => window.hit), undefined);
  await assertFits(page);
});

test("what can't be shown whole can't be allowed", async (t) => {
  const { host, phone, run } = await desk(t);
  const [{ variables }, page] = [await host(), await phone()];
  const diff = "+a line\n".repeat(200_000);
  const asked = run(["ask", "approval", "--tool=write", "--path=a", "--diff-file=-"], variables, diff);
  await sees(page, "too large");
  assert.deepEqual(await page.locator("article button").allTextContents(), ["Dismiss"]);
  await tap(button(page, "Dismiss"));
  assert.equal((await asked)[0], 3);
});
