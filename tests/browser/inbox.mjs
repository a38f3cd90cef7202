import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { button, desk, sees, tap, waiting } from "./support.mjs";

test("pairing by link and by code, and revoking", async (t) => {
  const { phone } = await desk(t);
  const first = await phone();
  assert.doesNotMatch(first.url(), /#/);
  await first.reload();
  await sees(first, "Running hosts");
  assert.deepEqual(await first.context().cookies(), []);

  const second = await phone(async (page, link) => {
    const [address, code] = link.split("#");
    await page.goto(`${address}#WRONG`);
    await sees(page, "That code is wrong");
    await page.getByLabel("Code").fill(code.toLowerCase());
    await page.getByLabel("This device's name").fill("Tablet");
    await button(page, "Pair").tap();
  });
  first.on("dialog", (dialog) => dialog.accept());
  await button(first, /Revoke Tablet/).tap();
  await second.getByLabel("Code").waitFor();
});

test("of two devices that race, one wins and the other is told", async (t) => {
  const { host, phone, home } = await desk(t);
  const [{ ask }, fast, slow] = [await host(), await phone(), await phone()];
  const asked = ask("confirm", "Go?");
  // The slow device's answer is on its way when the other's arrives.
  const held = new Promise((resolve) => slow.route("**/answer", resolve));
  await tap(button(slow, "Yes"));
  const late = await held;
  await tap(button(fast, "No"));
  assert.deepEqual(await asked, [1, ""]);
  await waiting(slow, 0);
  await late.continue();
  await sees(slow, "Too late");
  assert.match(JSON.parse(readFileSync(join(home, "log"))).answerer, /^web: Linux \(\w+\)$/);
});

test("a withdrawal moves the next card, which ignores the tap meant for the first", async (t) => {
  const { host, phone } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const harmless = ask("confirm", "Read?");
  await waiting(page, 1);
  const harmful = ask("confirm", "Erase?");
  await waiting(page, 2);
  assert.equal(await page.title(), "(2) pi-bridge");
  const { x, y } = await button(page, "Yes").boundingBox();
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 10_000);
  harmless.child.kill();
  await page.getByText("Read?", { exact: true }).waitFor({ state: "detached" });
  await page.touchscreen.tap(x + 9, y + 9);
  await sees(page, "the tap was ignored");
  for (let taps = 0; taps < 5; taps++) {
    await page.clock.runFor(250);
    await page.touchscreen.tap(x + 9, y + 9);
  }
  await page.clock.resume();
  await tap(button(page, "No"));
  assert.deepEqual(await harmful, [1, ""]);
});

test("a long command can't be allowed from its end alone, nor with a reason typed", async (t) => {
  const { host, phone } = await desk(t);
  const [{ ask }, page] = [await host(), await phone()];
  const long = (start) => ask("approval", "--tool=bash", `--command=${start}${"\ntrue".repeat(70)}`);
  const first = long("ls");
  await waiting(page, 1);
  const second = long("rm -rf a");
  await waiting(page, 2);
  const third = long("rm -rf b");
  await waiting(page, 3);
  const isInSight = async (words) => (await page.getByText(words).first().boundingBox()).y > 0;
  await tap(button(page, "Allow"));
  assert.deepEqual(await first, [0, ""]);
  await waiting(page, 2);
  assert.ok(await isInSight("rm -rf a"));

  const last = page.locator("article").last();
  await tap(button(last, "Allow"));
  await sees(page, "where that request starts");
  assert.ok(await isInSight("rm -rf b"));
  await last.getByRole("textbox").fill("Only a.");
  assert.ok(await button(last, "Allow").isDisabled());
  await tap(button(last, "Deny"));
  assert.deepEqual(await third, [1, "Only a."]);
  second.child.kill();
});

test("typing outlasts other cards and a lost network, and a new host is found", async (t) => {
  const { host, phone } = await desk(t);
  const [other, { ask }, page] = [await host(), await host(), await phone()];
  other.ask("confirm", "Other?");
  await waiting(page, 1);
  const asked = ask("input", "Name?");
  await page.getByRole("textbox", { name: "Name?" }).fill("half");
  await page.context().setOffline(true);
  await sees(page, "Offline");
  assert.ok(await button(page, "Yes").isDisabled());
  other.child.kill("SIGKILL");
  const later = (await host()).ask("confirm", "Later?");
  await page.context().setOffline(false);
  await sees(page, "Later?");
  await waiting(page, 2);
  await tap(button(page, "Send"));
  assert.deepEqual(await asked, [0, "half"]);
  await waiting(page, 1);
  await button(page, "Yes").press("Enter");
  assert.deepEqual(await later, [0, ""]);
});

test("500 requests wait, oldest first", async (t) => {
  const { host, phone } = await desk(t);
  const [{ variables }, page] = [await host(), await phone()];
  const socket = connect(variables.PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET).resume();
  t.after(() => socket.destroy());
  const send = (id, type, contentType, payload) => {
    const [head, body] = [Buffer.alloc(4), JSON.stringify({ id, type, contentType, payload })];
    head.writeUInt32BE(body.length);
    socket.write(Buffer.concat([head, Buffer.from(body)]));
  };
  send("a", "event", "auth", { token: variables.PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN });
  const titles = Array.from({ length: 500 }, (_, at) => `Number ${at}?`);
  for (const title of titles) send(title, "request", "ui.confirm", { title });
  await waiting(page, 500);
  assert.deepEqual(await page.locator("h3").allTextContents(), titles);
  await tap(page.locator("article").last().getByText("Yes", { exact: true }));
  await sees(page.locator("#recent"), "Number 499?");
  socket.destroy();
  await waiting(page, 0);
});
