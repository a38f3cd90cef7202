// A scratch home with `pi-bridge web` in it, and phones to open its page.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { after } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => browser.close());

export async function desk(t, ...options) {
  const home = mkdtempSync(join(process.env.HOME, "d"));
  const start = (args, variables = {}) => {
    const child = spawn("pi-bridge", args, { cwd: home, env: { ...process.env, HOME: home, ...variables } });
    t.after(() => child.kill());
    return child;
  };
  /** Resolves to its exit code and what it printed. */
  const run = (args, variables, input = "") => {
    const child = start(args, variables);
    child.stdin.end(input);
    const ended = Promise.all([once(child, "exit"), text(child.stdout)]);
    return Object.assign(
      ended.then(([[code], printed]) => [code, printed.trimEnd()]),
      { child },
    );
  };
  const lines = (child) => {
    const all = on(createInterface(child.stdout), "line");
    return async () => (await all.next()).value[0];
  };
  const host = async () => {
    const child = start(["host", "--ui=inbox", "--log=log"]);
    const next = lines(child);
    const exported = [await next(), await next()].map((line) => /(\w+)='(.*)'/.exec(line).slice(1));
    const variables = Object.fromEntries(exported);
    const ask = (...args) => run(["ask", ...args], variables);
    return { child, variables, ask };
  };
  const nextLink = lines(start(["web", "--port=0", ...options]));
  const phone = async (open = (page, link) => page.goto(link), settings = {}) => {
    const viewport = { width: 360, height: 740 };
    const context = await browser.newContext({ viewport, isMobile: true, hasTouch: true, ...settings });
    const [page, errors] = [await context.newPage(), []];
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (line) => line.text().includes("Content Security") && errors.push(line.text()));
    t.after(async () => {
      await context.close();
      assert.deepEqual(errors, []);
    });
    await page.clock.install();
    await open(page, await nextLink());
    await sees(page, ", this device");
    return page;
  };
  return { home, run, host, phone };
}

export function sees(page, words) {
  return page.getByText(words).first().waitFor();
}

export function waiting(page, count) {
  return page.waitForFunction((count) => document.querySelectorAll("article").length === count, count);
}

export function button(page, name) {
  return page.getByRole("button", { name, exact: typeof name === "string" }).first();
}

/** Taps as someone who has had time to look. */
export async function tap(target) {
  await target.click({ trial: true });
  await target.page().clock.fastForward(1000);
  await target.tap();
}

export async function assertFits(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}
