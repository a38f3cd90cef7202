// No tap or key may answer what it wasn't meant for. These run with and without the browser's scroll anchoring.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  button,
  desk,
  field,
  freeze,
  isInSight,
  readThrough,
  ready,
  sees,
  tapAt,
  waiting,
} from "./support.mjs";

const isAnchored = !process.argv.includes("--unanchored");
const long = (ask, start) => ask("approval", "--tool=bash", `--command=${start}${"\ntrue".repeat(150)}`);

async function two(t, first, second) {
  const { host, phone } = await desk(t, { isAnchored });
  const [{ ask }, page] = [await host(), await phone()];
  const asked = [ask(...first)];
  await ready(page);
  asked.push(ask(...second));
  await waiting(page, 2);
  return { page, asked };
}

test("the news of an answer covers nothing, and a tap on it does nothing", async (t) => {
  const { page, asked } = await two(t, ["confirm", "Read?"], ["confirm", "Erase?"]);
  await button(page, "Yes").tap();
  await ready(page, "Erase?");
  const [news, request] = [
    await page.locator("#news").boundingBox(),
    await page.locator("article").boundingBox(),
  ];
  assert.match(await page.locator("#news").textContent(), /yes.* by you, on Linux.*Read\?/i);
  assert.ok(news.y + news.height <= request.y + 1);
  await tapAt(page, news);
  await button(page, "No").tap();
  assert.deepEqual(await Promise.all(asked), [
    [0, ""],
    [1, ""],
  ]);
});

test("a tap just after a change is ignored, and doesn't put off the next", async (t) => {
  const { page, asked } = await two(t, ["confirm", "Read?"], ["confirm", "Erase?"]);
  const [yes, no] = [await button(page, "Yes").boundingBox(), await button(page, "No").boundingBox()];
  await freeze(page);
  asked[0].child.kill();
  await page.locator("article.settling h2", { hasText: "Erase?" }).waitFor();
  await sees(page, "Withdrawn by its agent");
  await page.screenshot();
  await page.clock.runFor(600);
  assert.ok(await button(page, "Yes").isDisabled());
  await tapAt(page, yes);
  await sees(page, "too soon");
  await page.clock.runFor(600);
  assert.ok(await button(page, "Yes").isEnabled());
  await tapAt(page, no);
  assert.deepEqual(await asked[1], [1, ""]);
});

test("a tap that was meant for one request's field doesn't land in the next one's", async (t) => {
  const { page, asked } = await two(t, ["input", "Branch?"], ["input", "Table to drop?"]);
  await freeze(page);
  asked[0].child.kill();
  await sees(page.locator("h2"), "Table to drop?");
  await tapAt(page, await field(page).boundingBox());
  await page.keyboard.type("main\n");
  assert.equal(await field(page).inputValue(), "");
  await page.clock.resume();
  await button(page, "Dismiss").tap();
  assert.equal((await asked[1])[0], 3);
});

test("a yes needs all of a long command to have been on the screen, and the next starts at its top", async (t) => {
  const { host, phone } = await desk(t, { isAnchored });
  const [{ ask }, page] = [await host(), await phone()];
  const first = long(ask, "ls");
  await ready(page);
  const second = long(ask, "rm -rf a");
  await waiting(page, 2);
  await field(page).focus();
  for (let presses = 0; presses < 10; presses++) await button(page, "Allow").press("Enter");
  await sees(page, "To say yes, see all of it.");
  assert.ok(await button(page, "Allow").isDisabled());
  assert.equal(await page.title(), "(2) pi-bridge");
  await button(page, "Show more of it").tap();
  await readThrough(page);
  await button(page, "Allow").tap();
  assert.deepEqual(await first, [0, ""]);

  await ready(page, "rm -rf a");
  assert.ok(await isInSight(page.locator(".asked h2")));
  assert.ok(await button(page, "Allow").isDisabled());
  await button(page, "Deny").tap();
  assert.deepEqual(await second, [1, ""]);

  await page.setViewportSize({ width: 568, height: 320 });
  const script = "true\n".repeat(60);
  const edited = ask("editor", "Run this?", `--prefill=${script}end`);
  await ready(page, "Run this?");
  assert.ok((await page.locator(".pane").boundingBox()).height > 200);
  assert.ok(await button(page, "Send").isDisabled());
  while (await button(page, "Send").isDisabled())
    await page.locator(".note button").evaluate((it) => it.click());
  await button(page, "Send").tap();
  assert.deepEqual(await edited, [0, `${script}end`]);
});

test("typing stays in place through arrivals, a lost network and a reload, but a secret is never stored", async (t) => {
  const { host, phone } = await desk(t, { isAnchored });
  const [{ ask, flood }, page] = [await host(), await phone()];
  const asked = ask("input", "Name?");
  await ready(page);
  await field(page).tap();
  await page.keyboard.type("ha");
  const place = await field(page).boundingBox();
  const crowd = flood(Array.from({ length: 40 }, (_, at) => `Number ${at}?`));
  await waiting(page, 41);
  assert.deepEqual(await field(page).boundingBox(), place);

  await page.context().setOffline(true);
  await sees(page, "This device is offline.");
  assert.ok(await button(page, "Send").isDisabled());
  crowd.destroy();
  await page.keyboard.type("l");
  await page.context().setOffline(false);
  await waiting(page, 1);
  await page.keyboard.type("f");
  await page.reload();
  await button(page, "Send").tap();
  assert.deepEqual(await asked, [0, "half"]);

  ask("secret", "Token?");
  await ready(page, "Token?");
  await field(page).fill("hunter2");
  assert.doesNotMatch(
    await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])),
    /hunter2|half/,
  );
});
