// The page at $LINK: its size, and the time from starting `ask` to the first frame that has its card.

import { execSync, spawn } from "node:child_process";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
const files = [];
page.on("response", (response) => response.url().includes("/api/") || files.push(response.body()));
await page.goto(process.env.LINK);
await page.getByText(", this device").waitFor();
const bytes = (await Promise.all(files)).reduce((sum, file) => sum + gzipSync(file).length, 0);
console.log("the page, gzipped".padEnd(44), `${(bytes / 1000).toFixed(1).padStart(7)} kB`);

const times = [];
for (let round = 0; round < 50; round++) {
  const shown = page.waitForFunction(() => document.querySelector("article") && Date.now());
  await page.waitForTimeout(50);
  const started = Date.now();
  const ask = spawn(process.argv[2], ["ask", "confirm", "Go?"]);
  times.push((await (await shown).jsonValue()) - started);
  ask.kill();
  await page.locator("article").waitFor({ state: "detached" });
}
times.sort((a, b) => a - b);
console.log(
  "a request, onto an open page".padEnd(44),
  `${times[25]} ms`.padStart(10),
  `  worst ${times[49]} ms`,
);
await browser.close();
