import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertFits, button, desk, field, readThrough, ready, sees, waiting } from "./support.mjs";

test("each plain kind", async (t) => {
  const { host, phone, home } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const answers = async (args, { typed, option }, action, expected) => {
    const asked = ask(...args);
    await ready(page);
    await readThrough(page);
    if (typed) await field(page).fill(typed);
    if (option) await page.getByLabel(option).tap();
    await assertFits(page);
    await button(page, action).tap();
    assert.deepEqual(await asked, expected);
    await page.locator("article").waitFor({ state: "detached" });
  };
  const approval = ["approval", "--tool=bash", `--command=echo ${"x".repeat(400)}; git push`];
  await answers(["confirm", "Go?"], {}, "Yes", [0, ""]);
  await answers(["confirm", "Go?"], {}, "No", [1, ""]);
  await answers(["select", "Where?", "staging", "live"], { option: "live" }, "Send “live”", [0, "live"]);
  await answers(["input", "Name?"], { typed: "fix/é" }, "Send", [0, "fix/é"]);
  await answers(["editor", "Text", "--prefill=a\tb"], {}, "Send", [0, "a\tb"]);
  await answers(["editor", "Text", "--prefill=co\u00adop"], { typed: "co<U+00AD>op!" }, "Send", [
    0,
    "co\u00adop!",
  ]);
  await answers(["editor", "Text", "--prefill=a"], { typed: "b\nc" }, "Send", [0, "b\nc"]);
  await answers(["secret", "Token?"], { typed: "hunter2" }, "Send", [0, "hunter2"]);
  await answers(approval, {}, "Allow", [0, ""]);
  await answers(approval, { typed: "Not today." }, "Deny with a reason", [1, "Not today."]);
  const plan = ["raw", "ui.approval", '{"tool":"ExitPlanMode","plan":"1. Write **hello**."}'];
  await answers(plan, {}, "Approve, and accept its edits", [0, '{"approved":true,"acceptsEdits":true}']);
  await answers(["raw", "deploy.approve", '{"build":42}'], {}, "Dismiss", [3, ""]);
  const options = '[{"value":9007199254740992,"label":"Even"},{"value":9007199254740993,"label":"Odd"}]';
  const noted = ["raw", "select_with_note", `{"title":"Which?","options":${options}}`];
  await answers(noted, { typed: "Why not", option: "Odd" }, "Send “Odd”", [
    0,
    '{"value":9007199254740993,"note":"Why not"}',
  ]);

  assert.doesNotMatch(readFileSync(join(home, "log"), "utf8") + (await page.content()), /hunter2/);
});

test("what an answer lacks is said beside its field", async (t) => {
  const { host, phone } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const question = (question, labels, multiSelect) => {
    return { question, header: "H", multiSelect, options: labels.map((label) => ({ label })) };
  };
  const questions = [question("Fruit?", ["Apple", "Fig"], true), question("Size?", ["S", "L"])];
  const asked = ask("raw", "ask_user_question", JSON.stringify({ questions }));
  await ready(page);
  for (const name of ["Apple", "Fig"]) await page.getByLabel(name, { exact: true }).tap();
  const size = page.getByRole("group", { name: "Size?" });
  await size.scrollIntoViewIfNeeded();
  await button(page, "Send").tap();
  await sees(size, "Choose an option, or type your own answer.");
  await size.getByRole("textbox").fill("Hug");
  await size.getByLabel("S", { exact: true }).tap();
  await size.getByRole("textbox").press("e");
  await button(page, "Send").tap();
  assert.deepEqual(JSON.parse((await asked)[1]).answers, { "Fruit?": "Apple, Fig", "Size?": "Huge" });

  const secret = ask("secret", "Passphrase?");
  await ready(page, "Passphrase?");
  await field(page).press("Enter");
  await sees(page, "Nothing is typed yet.");
  await page.getByLabel("Send an empty secret").tap();
  await button(page, "Send").tap();
  assert.deepEqual(await secret, [0, ""]);

  const raw = ask("raw", "deploy.approve", "{}");
  await ready(page, "deploy.approve");
  await field(page).fill("yes");
  await button(page, "Send").tap();
  await sees(page.locator("fieldset"), "Not JSON");
  await field(page).fill("true");
  await button(page, "Send").tap();
  assert.deepEqual(await raw, [0, "true"]);
});

test("real Pi under the gate", async (t) => {
  const { run, phone, home } = await desk(t);
  mkdirSync(join(home, "target"));
  writeFileSync(join(home, "notes"), "kept\nold\n");
  const [ran, page] = [run(["run", "tidy", "--gate", "--ui=inbox"]), await phone()];
  assert.equal(await page.locator(".added").textContent(), "2+new");
  await button(page, "Allow").tap();
  await ready(page, "rm -rf target");
  assert.equal(await page.locator(".prose strong").textContent(), "stale");
  await field(page).fill("Use cargo clean.");
  assert.ok(await button(page, "Allow").isDisabled());
  await button(page, "Deny with a reason").tap();
  assert.deepEqual(await ran, [0, "This call was denied: Use cargo clean."]);
  assert.ok(existsSync(join(home, "target")));
  assert.equal(readFileSync(join(home, "notes"), "utf8"), "kept\nnew\n");
});

test("an agent's text stays text", async (t) => {
  const { host, desktop } = await desk(t);
  const [{ ask }, page] = [await host(), await desktop()];
  const html = '<img src=x onerror="window.hit=1"><script>window.hit=1</script>';
  const links = "[a](javascript:alert(1)) [b](JaVaScRiPt:x) <javascript:x> [c](data:text/html,x) [d](//x)";
  const message = `${html}\n\n${links} ![picture](ftp://x/p.png) [fine](https://example.com/)`;
  ask("approval", `--tool=${html}`, `--command=${html}\u202e\x1b[2K`, `--context=${message}`);
  await ready(page);
  ask("select", html, html, links, `--agent=${html}`);
  await waiting(page, 2);
  await ask("notify", html);
  await sees(page.locator("#notes"), html);
  const targets = await page.locator("main a").evaluateAll((all) => all.map((it) => it.href));
  assert.deepEqual(targets, ["https://example.com/"]);
  for (const words of ["<U+202E>␛[2K", links]) {
    await ready(page, words);
    assert.equal(await page.locator("main :is(img, script)").count(), 0);
    const shown = await page.locator("main").textContent();
    assert.ok(!shown.includes("\u202e") && !shown.includes("\x1b"));
    await page.keyboard.press("j");
  }
  assert.equal(await page.evaluate(() => window.hit), undefined);
  await assertFits(page);
});

test("what can't be shown whole can't be allowed", async (t) => {
  const { host, phone, run } = await desk(t);
  const [{ variables }, page] = [await host(), await phone()];
  const diff = "+a line\n".repeat(200_000);
  const asked = run(["ask", "approval", "--tool=write", "--path=a", "--diff-file=-"], variables, diff);
  await sees(page, "too large");
  assert.deepEqual(await page.locator(":is(.pane, .caption, .actions) button").allTextContents(), [
    "Dismiss",
  ]);
  await button(page, "Dismiss").tap();
  assert.equal((await asked)[0], 3);
});
