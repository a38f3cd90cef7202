// In a home where a Pi has ended its turn with a question.

import { test } from "node:test";
import { button, desk, sees, view } from "./support.mjs";

test("it gets a reply, and is then stopped", async (t) => {
  const page = await (await desk(t, { home: process.env.HOME })).phone();
  await view(page, "Agents");
  await page.locator("summary", { hasText: "idle" }).tap();
  await sees(page.locator(".message"), "Should I also update the changelog?");
  await page.getByLabel("Reply to pi").fill("hang on");
  await button(page, "Send").tap();
  await sees(page, "Delivered to pi.");
  await sees(page, "bash: sleep 600");
  await button(page, "Stop").tap();
  await sees(page, "Stopped pi.");
  await view(page, "History");
  await sees(page, "Sent · by you, on Linux");
});
