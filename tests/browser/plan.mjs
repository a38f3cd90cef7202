// In a home where Claude Code waits with a plan.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, desk, readThrough, ready, sees } from "./support.mjs";

test("the plan is read and approved", async (t) => {
  const page = await (await desk(t, { home: process.env.HOME })).phone();
  await ready(page, "Approve this plan?");
  await sees(page.locator(".asked h3"), "Greet");
  assert.equal(await page.locator(".asked ol").last().getAttribute("start"), "2");
  await readThrough(page);
  await button(page, "Approve, and accept its edits").tap();
  await sees(page, "Allowed, with its edits · by you");
});
