// A scratch home with `pi-bridge web` in it, and phones to open its page.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdirSync, mkdtempSync } from "node:fs";
import { connect } from "node:net";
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

export const DESKTOP = { viewport: { width: 1100, height: 700 }, isMobile: false, hasTouch: false };

function lines(child) {
  const all = on(createInterface(child.stdout), "line");
  return async () => (await all.next()).value[0];
}

/** Without `isAnchored`, pages scroll as Safari's do when something changes above what is shown. */
export async function desk(t, { options = ["--port=0"], home, isAnchored = true } = {}) {
  home ??= mkdtempSync(join(process.env.HOME, "d"));
  const start = (args, variables = {}, folder = ".") => {
    const cwd = join(home, folder);
    mkdirSync(cwd, { recursive: true });
    const child = spawn("pi-bridge", args, { cwd, env: { ...process.env, HOME: home, ...variables } });
    t.after(() => child.kill());
    return child;
  };
  /** Resolves to its exit code and what it printed. */
  const run = (args, variables, input = "", folder = ".") => {
    const child = start(args, variables, folder);
    child.stdin.end(input);
    const ended = Promise.all([once(child, "exit"), text(child.stdout)]);
    return Object.assign(
      ended.then(([[code], printed]) => [code, printed.trimEnd()]),
      { child },
    );
  };
  const host = async (folder = ".") => {
    const child = start(["host", "--ui=inbox", `--log=${join(home, "log")}`], {}, folder);
    const next = lines(child);
    const exported = [await next(), await next()].map((line) => /(\w+)='(.*)'/.exec(line).slice(1));
    const variables = Object.fromEntries(exported);
    const ask = (...args) => run(["ask", ...args], variables, "", folder);
    return { child, variables, ask, flood: (titles) => flood(t, variables, join(home, folder), titles) };
  };
  const web = start(["web", ...options]);
  const nextLink = lines(web);
  const phone = async (open = (page, link) => page.goto(link), settings = {}) => {
    const viewport = { width: 360, height: 740 };
    const context = await browser.newContext({ viewport, isMobile: true, hasTouch: true, ...settings });
    const [page, errors] = [await context.newPage(), []];
    context.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (line) => line.text().includes("Content Security") && errors.push(line.text()));
    page.on("dialog", (dialog) => dialog.accept("Renamed"));
    t.after(async () => {
      await context.close();
      assert.deepEqual(errors, []);
    });
    if (!isAnchored) await context.addInitScript(turnAnchoringOff);
    await page.clock.install();
    await open(page, await nextLink());
    await page.getByRole("navigation").waitFor();
    return page;
  };
  const desktop = () => phone(undefined, DESKTOP);
  return { home, run, host, web, nextLink, phone, desktop };
}

function turnAnchoringOff() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { overflow-anchor: none }");
  document.adoptedStyleSheets = [sheet];
}

/** Asks to confirm each title, over one connection. */
function flood(t, variables, cwd, titles) {
  const socket = connect(variables.PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET).resume();
  t.after(() => socket.destroy());
  const send = (id, type, contentType, payload) => {
    const [head, body] = [Buffer.alloc(4), JSON.stringify({ id, type, contentType, payload, meta: { cwd } })];
    head.writeUInt32BE(Buffer.byteLength(body));
    socket.write(Buffer.concat([head, Buffer.from(body)]));
  };
  send("a", "event", "auth", { token: variables.PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN });
  for (const [at, title] of titles.entries()) send(String(at), "request", "ui.confirm", { title });
  return socket;
}

export function sees(page, words) {
  return page.getByText(words).filter({ visible: true }).first().waitFor();
}

export function waiting(page, count) {
  const title = count > 0 ? `(${count}) pi-bridge` : "pi-bridge";
  return page.waitForFunction((title) => document.title === title, title, { polling: 20 });
}

export function button(page, name) {
  return page.getByRole("button", { name, exact: typeof name === "string" }).first();
}

/** Waits until a request with these words is open, and takes taps. */
export async function ready(page, words = "") {
  await button(page.locator("article", { hasText: words }), "Dismiss").click({ trial: true });
}

export function field(page) {
  return page.locator("article :is(textarea, [type=password])").first();
}

export async function view(page, name) {
  await page.getByRole("link", { name }).click();
}

/** Stops the page's time, so that a test decides how long after a change a tap comes. */
export async function freeze(page) {
  // That moment may have passed by the time it is named. A later one would make the connection seem to hang.
  const pause = async () => page.clock.pauseAt((await page.evaluate(() => Date.now())) + 500);
  await until(() =>
    pause().then(
      () => true,
      () => false,
    ),
  );
}

export async function tapAt(page, { x, y, width, height }) {
  await page.touchscreen.tap(x + width / 2, y + height / 2);
}

/** As a person who reads it all. */
export async function readThrough(page) {
  const step = async (pane) => {
    // A scroll that came just before must be drawn first, or the two together skip a part.
    await new Promise(requestAnimationFrame);
    pane.dispatchEvent(new Event("scroll"));
    const hasMore = pane.scrollTop + pane.clientHeight < pane.scrollHeight - 1;
    pane.scrollBy(0, pane.clientHeight / 2);
    return hasMore;
  };
  while (await page.locator(".pane").evaluate(step));
}

export async function isInSight(target) {
  const [{ y, height }, pane] = [
    await target.boundingBox(),
    await target.page().locator(".pane").boundingBox(),
  ];
  return y >= pane.y && y + height <= pane.y + pane.height;
}

export async function assertFits(page) {
  const tooWide = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className);
  assert.deepEqual(await page.locator("html, .pane, .sheet").evaluateAll(tooWide), []);
}

export async function until(test) {
  while (!(await test())) await new Promise((resolve) => setTimeout(resolve, 20));
}
