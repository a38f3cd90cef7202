// The page at $LINK: its size, and how soon requests are drawn on it, with none and with 5,000 waiting.

import { execSync, spawn } from "node:child_process";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
const print = (what, figure, more = "") => console.log(what.padEnd(44), figure.padStart(10), more);
const kilobytes = (bytes) => `${(bytes / 1000).toFixed(1)} kB`;

/** Resolves to the time of the first frame that has these words in such an element. */
async function drawn(selector, words) {
  const isThere = ([selector, words]) =>
    [...document.querySelectorAll(selector)].some((it) => it.textContent.includes(words)) && Date.now();
  return (await page.waitForFunction(isThere, [selector, words])).jsonValue();
}

async function arrivals(what, selector) {
  const times = [];
  for (let round = 0; round < 50; round++) {
    const shown = drawn(selector, "Go?");
    await page.waitForTimeout(50);
    const started = Date.now();
    const ask = spawn(process.argv[2], ["ask", "confirm", "Go?"], { cwd: tmpdir() });
    times.push((await shown) - started);
    ask.kill();
    await page.locator(selector, { hasText: "Go?" }).waitFor({ state: "detached" });
  }
  times.sort((a, b) => a - b);
  print(what, `${times[25]} ms`, `  worst ${times[49]} ms`);
}

/** A connection may have only so many waiting. */
function askMany(first, count) {
  const socket = connect(process.env.PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET).resume().unref();
  const send = (id, type, contentType, payload) => {
    const head = Buffer.alloc(4);
    const body = JSON.stringify({
      id,
      type,
      contentType,
      payload,
      meta: { cwd: `/project-${(first / count) % 5}` },
    });
    head.writeUInt32BE(body.length);
    socket.write(Buffer.concat([head, Buffer.from(body)]));
  };
  send("a", "event", "auth", { token: process.env.PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN });
  for (let at = first; at < first + count; at++)
    send(String(at), "request", "ui.confirm", { title: `Number ${at}?` });
  return socket;
}

const files = [];
const collect = (response) => response.url().includes("/api/") || files.push(response.body());
page.on("response", collect);
await page.goto(process.env.LINK);
await page.getByText("Nothing is waiting").waitFor();
page.off("response", collect);
print(
  "the page, gzipped",
  kilobytes((await Promise.all(files)).reduce((sum, file) => sum + gzipSync(file).length, 0)),
);
await arrivals("a request, onto an open page", ".asked");

const sockets = Array.from({ length: 10 }, (_, at) => askMany(500 * at, 500));
await drawn("title", "(5000)");
await page.getByRole("button", { name: "All requests" }).click();
await page.reload({ waitUntil: "commit" });
const firstDraw =
  (await drawn("#list .title", "Number")) - (await page.evaluate(() => performance.timeOrigin));
print("the first draw of 5,000, from a reload", `${Math.round(firstDraw)} ms`);
await page.evaluate(() => performance.clearResourceTimings());
await arrivals("a request, with 5,000 waiting", "#list .title");
const sizes = await page.evaluate(() =>
  performance.getEntriesByType("resource").map((it) => it.encodedBodySize),
);
print("the largest reply meanwhile", kilobytes(Math.max(...sizes)));
for (const socket of sockets) socket.destroy();
await browser.close();
