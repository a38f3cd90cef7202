import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { button, desk, field, ready, sees, view, waiting } from "./support.mjs";

test("of two devices that race, the slower is told what was decided, and by whom", async (t) => {
  const { host, phone, home } = await desk(t);
  const [{ ask }, fast, slow] = [await host(), await phone(), await phone()];
  const asked = ask("approval", "--tool=bash", "--command=rm -rf a");
  // The slow device's answer is on its way when the other's arrives.
  const held = new Promise((resolve) => slow.route("**/answer", resolve));
  await button(slow, "Deny").tap();
  const late = await held;
  await button(fast, "Allow").tap();
  assert.deepEqual(await asked, [0, ""]);
  await late.continue();
  await sees(slow.locator(".bar"), "Allowed · by you, on Linux");
  await sees(slow.locator("#news"), "Your answer came too late.");
  assert.match(JSON.parse(readFileSync(join(home, "log"))).answerer, /^web: Linux \(\w+\)$/);
  await button(slow, "Continue").tap();
  await sees(slow, "Nothing is waiting");
});

test("an answer that is slow is reported rightly, also after the person has gone on", async (t) => {
  const { host, phone, run } = await desk(t);
  const [{ ask }, page, asked] = [await host(), await phone(), []];
  for (const command of ["rm a", "rm a", "rm a", "rm b", "rm c"]) {
    asked.push(ask("approval", "--tool=bash", `--command=${command}`));
    await waiting(page, asked.length);
  }
  const ids = JSON.parse((await run(["pending", "--json"]))[1]).map(({ id }) => id);
  const denySlowly = async (label) => {
    const held = new Promise((resolve) => page.route("**/answer", resolve, { times: 1 }));
    await page.clock.runFor(1000);
    await button(page, label).tap();
    return held;
  };
  const all = await denySlowly("Deny (all 3)");
  asked[0].child.kill();
  await run(["answer", ids[1], "yes"]);
  await waiting(page, 3);
  await all.continue();
  await sees(page.locator("#news"), /^Allowed .*; Withdrawn .* too late for 2 of the 3/);
  assert.deepEqual(await asked[2], [1, ""]);

  await button(page, "Continue").tap();
  const one = await denySlowly("Deny");
  await button(page, "Next request").tap();
  await run(["answer", ids[3], "yes"]);
  await Promise.all([page.waitForResponse("**/answer"), one.continue()]);
  await sees(page.locator("#news"), /^Allowed .* too late\.$/);
});

test("a request that ends under a half-typed answer stays, and says how it ended", async (t) => {
  const { host, phone, run } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  ask("input", "Branch?");
  await ready(page);
  await field(page).fill("fix/");
  const next = ask("input", "Table?");
  await waiting(page, 2);
  const [{ id }] = JSON.parse((await run(["pending", "--json"]))[1]);
  await run(["answer", id, "main"]);
  await sees(page.locator(".bar"), "Answered “main” · by you, with pi-bridge answer");
  await page.keyboard.type("login\n");
  assert.equal(await field(page).inputValue(), "fix/login");
  await button(page, "Continue").tap();
  await ready(page, "Table?");
  await button(page, "Send").tap();
  assert.deepEqual(await next, [0, ""]);
});

test("a busy inbox is a short list by project, with a search, and a change doesn't resend it", async (t) => {
  const { host, phone } = await desk(t);
  const [shop, api] = [await host("shop"), await host("api")];
  const titles = Array.from({ length: 500 }, (_, at) => `Number ${at}?`);
  const crowd = shop.flood(titles);
  const page = await phone();
  await waiting(page, 500);
  // The first may have opened while it was still alone.
  if (await page.locator("article").count()) await button(page, "All requests").tap();
  assert.deepEqual(await page.locator("#list .title").allTextContents(), titles.slice(0, 25));

  const state = (seen) =>
    page.evaluate(async (seen) => (await import("/api.js")).call("GET", `state/${seen}`), seen);
  const { version } = await state(0);
  const asked = api.ask("confirm", "Deploy?");
  await waiting(page, 501);
  assert.equal((await state(version)).waiting.length, 1);
  assert.deepEqual(await page.locator("#list h2").allTextContents(), ["shop 500", "api 1"]);
  await button(page, /Show more/).tap();
  assert.equal(await page.locator("#list .title").count(), 51);
  await page.getByRole("searchbox").fill("API dep");
  await button(page, /Deploy/).tap();
  await ready(page, "Deploy?");
  await page.goBack();
  await button(page, /Deploy/).tap();
  await button(page, "Yes").tap();
  assert.deepEqual(await asked, [0, ""]);
  await sees(page, "No request matches.");
  crowd.destroy();
  await sees(page, "Nothing is waiting");
});

test("identical requests are one row and take one answer, and a desktop steps through the rows", async (t) => {
  const { host, desktop } = await desk(t);
  const [{ ask }, page] = [await host(), await desktop()];
  const build = (name) =>
    ask("approval", "--tool=bash", "--command=make", `--agent=${name}`, `--context=I am ${name}.`);
  const builds = [build("a")];
  await waiting(page, 1);
  builds.push(build("b"), build("c"));
  await waiting(page, 3);
  const proceeds = [];
  for (const said of ["I will read.", "I will erase."]) {
    proceeds.push(ask("confirm", "Proceed?", `--context=${said}`));
    await waiting(page, 3 + proceeds.length);
  }
  assert.deepEqual(await page.locator("#list .badge").allTextContents(), ["×3", "", ""]);
  for (const [key, words] of [
    ["j", "I will read."],
    ["j", "I will erase."],
    ["k", "I will read."],
    ["k", "make"],
  ]) {
    await page.keyboard.press(key);
    await sees(page.locator(".pane"), words);
  }
  await ready(page);
  await page.getByLabel("Answer all 3 identical requests").uncheck();
  await page.reload();
  await button(page, "Deny").click();
  assert.deepEqual(await builds[0], [1, ""]);
  await button(page, "Allow (all 2)").click();
  assert.deepEqual(await Promise.all(builds.slice(1)), [
    [0, ""],
    [0, ""],
  ]);
  await ready(page, "I will read.");
  await waiting(page, 2);
});

test("a saved rule can be edited, says what it settled on every host, and can be undone or forgotten", async (t) => {
  const { host, phone, run } = await desk(t);
  const [one, other, page] = [await host("shop"), await host("shop"), await phone()];
  const cargo = ({ ask }, words) => ask("approval", "--tool=bash", `--command=cargo ${words}`);
  const save = async (pattern) => {
    await page.getByText("Always allow…").tap();
    await page.getByLabel(/cargo test \*.*saved for this project/).tap();
    if (pattern) await page.getByLabel("The rule's pattern").fill(pattern);
    await sees(page, "on this host.");
  };
  const asked = [cargo(one, "test --all")];
  await ready(page);
  asked.push(cargo(one, "test -p a"), cargo(other, "test -p b"));
  await waiting(page, 3);
  await save();
  await sees(page, "It settles 1 other request");
  await button(page, "Allow and save the rule").tap();
  assert.deepEqual(await Promise.all(asked), Array(3).fill([0, ""]));
  await sees(page, "The new rule also settled 2 waiting requests.");
  await button(page, "Undo").tap();
  await sees(page, "The rule is forgotten.");
  assert.equal((await run(["rules", "list", "--json"]))[1], "[]");

  const again = cargo(one, "test --doc x");
  await ready(page, "--doc");
  await save("cargo test --doc *");
  await button(page, "Allow and save the rule").tap();
  assert.deepEqual(await again, [0, ""]);
  await view(page, "Rules");
  await button(page, /Forget `cargo test --doc \*` in .*shop/).tap();
  await sees(page, "None yet.");
});
