// How plans, diffs and each view look. With PICTURES set to a folder, it leaves a screenshot of each there.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { DIFF, PLAN, RULES } from "./samples.mjs";
import { assertFits, button, DESKTOP, desk, field, ready, sees, view, waiting } from "./support.mjs";

/** Checks the page as it is now, in light and in dark. */
async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run());
    assert.deepEqual(
      violations.map(({ id, nodes }) => [name, colorScheme, id, nodes[0].html]),
      [],
    );
    if (process.env.PICTURES)
      await page.screenshot({ path: join(process.env.PICTURES, `${name}-${colorScheme}.png`) });
  }
  await assertFits(page);
}

async function deskWithRules(t) {
  const room = await desk(t);
  mkdirSync(join(room.home, ".pi-bridge"), { recursive: true, mode: 0o700 });
  writeFileSync(join(room.home, ".pi-bridge/rules.toml"), RULES);
  return room;
}

test("a plan, a long message, a diff and a command", async (t) => {
  const { host, phone, run } = await deskWithRules(t);
  const [{ ask, variables }, page] = [await host("shop"), await phone()];
  const next = async () => {
    await button(page, "Dismiss").tap();
    await button(page, "Close this message").tap();
  };
  ask("raw", "ui.approval", JSON.stringify({ tool: "ExitPlanMode", plan: PLAN }), "--agent=claude");
  await ready(page);
  assert.deepEqual(await page.locator("article ol").evaluateAll((all) => all.map((it) => it.start)), [1, 2]);
  assert.deepEqual(await page.locator(".prose :is(h3, h4)").allTextContents(), [
    "Move orders to the new schema",
    "Steps",
    "Checks",
  ]);
  assert.deepEqual(await page.locator(".task").allTextContents(), ["☑", "☐"]);
  assert.deepEqual(await page.locator(".prose a").allTextContents(), [
    "the guide",
    "https://example.com/runs",
  ]);
  const lineCount = (cell) => {
    const range = new Range();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
  };
  assert.equal(await page.getByRole("cell", { name: "1240" }).evaluate(lineCount), 1);
  assert.ok(await page.locator(".sideways").evaluate((it) => it.scrollWidth > it.clientWidth));
  assert.equal(await page.locator(".prose .warning").count(), 0);
  await inspect(page, "plan");
  await next();

  const cut = "| Step |\n|---|\n| `find . | xargs rm` |";
  ask(
    "raw",
    "ui.approval",
    JSON.stringify({ tool: "ExitPlanMode", plan: `Clean build/*.o src/*.c\n\n${cut}` }),
  );
  await ready(page, "| `find . | xargs rm` |");
  await sees(page.locator(".prose p"), "build/*.o src/*.c");
  await next();

  ask("input", "Which column?", `--context=${PLAN}\nShall I keep the old one?`, "--agent=pi");
  await ready(page, "Which column?");
  await sees(page.locator(".folded p"), /^Shall I keep the old one\?$/);
  const { height } = await field(page).boundingBox();
  await field(page).fill(
    "Keep it until the next release, and then drop it together with its index and its trigger.",
  );
  assert.ok((await field(page).boundingBox()).height > height * 1.5);
  await inspect(page, "message");
  await button(page, "Show all of it").tap();
  assert.equal(await page.locator(".folded").count(), 0);
  await next();

  run(
    ["ask", "approval", "--tool=edit", "--path=src/cart.rs", "--diff-file=-", "--agent=codex"],
    variables,
    DIFF,
    "shop",
  );
  await ready(page, "src/cart.rs");
  assert.equal(await page.locator(".diff .head").textContent(), "src/cart.rs+2 −1");
  assert.deepEqual(await page.locator(".diff .number").allTextContents(), [
    "",
    "118",
    "119",
    "119",
    "120",
    "121",
    "122",
  ]);
  assert.deepEqual(await page.locator(".diff mark").allTextContents(), [" * item.count"]);
  const [sign, code] = await Promise.all(
    [".sign", ".code"].map((it) => page.locator(`.added ${it}`).first().boundingBox()),
  );
  assert.ok(code.height > 30 && code.x >= sign.x + sign.width - 1);
  await inspect(page, "diff");
  await next();

  ask(
    "approval",
    "--tool=bash",
    "--command=cargo test && git add -A && git push origin main",
    "--context=The tests should pass now.",
  );
  await ready(page, "git push");
  assert.deepEqual(await page.locator(".command mark").allTextContents(), ["git push origin main"]);
  await page.getByText("Always allow…").tap();
  await inspect(page, "command");
});

test("each view, from the first run on", async (t) => {
  const { host, phone, run, home } = await deskWithRules(t);
  const page = await phone(async (page, link) => {
    await page.goto(link.split("#")[0]);
    await sees(page, "Pair this device");
    await inspect(page, "pairing");
    await page.goto(link);
  });
  await sees(page, "Can you see this?");
  await inspect(page, "first-run");

  const [shop, api] = [await host("shop"), await host("api")];
  const command = ({ ask }, text, name) =>
    ask("approval", "--tool=bash", `--command=${text}`, `--agent=${name}`);
  const script = `npm run build${" --verbose".repeat(300)} --last`;
  await command(shop, "git push --force", "claude");
  await command(api, "cargo test", "codex");
  const asked = command(shop, script, "claude");
  await button(page, "Deny").tap();
  await asked;
  await button(page, "Close this message").tap();
  for (const [at, [where, text, name]] of [
    [shop, "npm install stripe", "claude"],
    [shop, "npm install stripe", "reviewer"],
    [shop, "git commit -m 'Count each item'", "claude"],
    [api, "docker compose up -d", "codex"],
    [api, "psql -f migrate.sql", "pi"],
  ].entries()) {
    command(where, text, name);
    await waiting(page, at + 1);
  }
  await button(page, "All requests").tap();
  await inspect(page, "list");

  const report = (news) =>
    run(["hook", "codex"], {}, JSON.stringify({ session_id: "s", cwd: join(home, "api"), ...news }));
  await report({ hook_event_name: "UserPromptSubmit" });
  await report({
    hook_event_name: "Stop",
    last_assistant_message: "The **tests** pass. Should I also update the changelog?",
  });
  await view(page, "Agents");
  await page.locator("#agents summary").tap();
  await sees(page.locator(".message strong"), "tests");
  await inspect(page, "agents");

  await view(page, "History");
  await sees(page, "Denied · by you, on Linux");
  await sees(page, /Allowed · by the rule/);
  await sees(page, /\d{4}.* · api · codex/);
  await inspect(page, "history");
  await page.getByLabel("Which entries").selectOption("Denied");
  await page.getByLabel("Search the history").fill("SHOP npm");
  await page.locator("#entries li").nth(1).waitFor({ state: "detached" });
  await page.locator("#entries summary").tap();
  assert.equal(await page.locator("#entries pre").textContent(), script);

  await view(page, "Rules");
  await sees(page, 'command = "git push --force"');
  await inspect(page, "rules");

  await view(page, "Settings");
  await sees(page, ", this device");
  assert.equal(await page.locator("#hosts li").count(), 2);
  await inspect(page, "settings");

  const wide = await phone(undefined, DESKTOP);
  run(
    [
      "ask",
      "approval",
      "--tool=edit",
      "--path=src/cart.rs",
      "--diff-file=-",
      "--agent=claude",
      "--context=The total ignores how many of an item there are.",
    ],
    shop.variables,
    DIFF,
    "shop",
  );
  await button(wide, /edit src/).click();
  await ready(wide, "src/cart.rs");
  await inspect(wide, "desktop");
});
