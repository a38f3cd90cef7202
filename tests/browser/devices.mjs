// Getting in, being told, and what is said when the server can't be reached.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { button, desk, freeze, sees, until, view, waiting } from "./support.mjs";

async function devices(page) {
  await view(page, "Settings");
  await sees(page, ", this device");
  return page.locator("#devices strong").allTextContents();
}

test("a phone is paired once, however often it tries", async (t) => {
  const { phone, nextLink } = await desk(t);
  let own;
  const page = await phone(async (page, link) => {
    own = link;
    await page.route("**/pair", (route) => route.abort(), { times: 1 });
    await page.goto(link);
    await sees(page, "Nothing answers at");
    assert.equal(await page.getByLabel("Code").inputValue(), link.split("#")[1]);
    await page.getByLabel("This device's name").fill("Phone");
    await button(page, "Pair").evaluate((it) => [it.click(), it.click()]);
  });
  assert.doesNotMatch(page.url(), /#/);
  assert.deepEqual(await page.context().cookies(), []);
  for (const link of [own, await nextLink()]) {
    await Promise.all([page.waitForResponse("**/pair"), page.goto(link)]);
    assert.deepEqual(await devices(page), ["Phone"]);
    assert.doesNotMatch(await page.locator("body").textContent(), /is wrong/);
  }
  assert.match(await nextLink(), /#\w+$/, "the link that it opened is used up");
});

test("one device invites, renames and unpairs another, which is told why", async (t) => {
  const { phone, host } = await desk(t);
  const first = await phone();
  (await host()).ask("confirm", "Private?");
  await view(first, "Settings");
  await button(first, "Pair another device").tap();
  await first.getByRole("img", { name: "QR code" }).waitFor();
  const [address, code] = (await first.locator("#invitation pre").textContent()).split("#");
  const second = await phone(async (page) => {
    await page.goto(`${address}#WRONG`);
    await sees(page, "That code is wrong");
    await page.getByLabel("Code").fill(code.toLowerCase());
    await page.getByLabel("This device's name").fill("Tablet");
    await button(page, "Pair").tap();
  });
  await sees(second, "Private?");
  await button(first, "Rename Tablet").tap();
  await sees(first.locator("#devices li", { hasText: "Renamed" }), /Last seen .*\d{4}/);
  await button(first, "Unpair Renamed").tap();
  await sees(second, "This device was unpaired from Linux.");
  assert.doesNotMatch(await second.content(), /Private\?/);
});

test("each request gets one notification, whatever the tabs and the network do, until it ends", async (t) => {
  const { phone, host, run, home } = await desk(t);
  const [{ flood, ask }, told] = [await host(), []];
  const open = async (page, link) => {
    await page.context().exposeFunction("tell", (body) => told.push(body));
    await page.context().addInitScript(() => {
      document.hasFocus = () => false;
      const show = ServiceWorkerRegistration.prototype.showNotification;
      ServiceWorkerRegistration.prototype.showNotification = async function (title, options) {
        await show.call(this, title, options);
        await window.tell(options.body);
      };
    });
    await page.goto(link);
  };
  const page = await phone(open, { permissions: ["notifications"] });
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  const shown = () =>
    page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).length);
  const bothShow = (count) => Promise.all([page, tab].map((it) => waiting(it, count)));

  const titles = ["A?", "B?", "C?", "D?", "E?"];
  const five = flood(titles);
  await until(() => told.length >= 5);
  await page.context().setOffline(true);
  await sees(page, "offline");
  ask("confirm", "Meanwhile?");
  await until(async () => JSON.parse((await run(["pending", "--json"]))[1]).length === 6);
  await page.context().setOffline(false);
  await until(() => told.includes("Meanwhile?"));
  await bothShow(6);
  five.destroy();
  await until(async () => (await shown()) === 1);

  await view(page, "Settings");
  await page.getByLabel("When a request arrives").uncheck();
  await page.getByLabel("When an agent finishes").check();
  const report = (name) =>
    run(
      ["hook", "codex"],
      {},
      JSON.stringify({ session_id: "s", cwd: home, hook_event_name: name, last_assistant_message: "Done." }),
    );
  await report("UserPromptSubmit");
  await tab.close();
  ask("confirm", "Unwanted?");
  await waiting(page, 2);
  // Only a turn of more than six seconds is news.
  await new Promise((resolve) => setTimeout(resolve, 6100));
  await report("Stop");
  await until(() => told.length > 6);
  assert.deepEqual(told.slice(0, 6).sort(), [...titles, "Meanwhile?"]);
  assert.match(told.slice(6).join("|"), /^codex has finished in \w+: Done\.$/);
});

test("it says which of the ways to the server is broken", async (t) => {
  const proxy = createServer().listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.after(() => proxy.close().closeAllConnections());
  const options = ["--port=0", `--public-url=http://127.0.0.1:${proxy.address().port}`];
  const { phone, web } = await desk(t, { options });
  const port = /listening at .*:(\d+)/.exec((await once(web.stderr, "data"))[0])[1];
  const pass = (headers) => (asked, reply) => {
    const { method, url: path } = asked;
    const passed = request({
      host: "127.0.0.1",
      port,
      method,
      path,
      headers: { ...asked.headers, ...headers },
    });
    passed.on("response", (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers)));
    asked.pipe(passed.on("error", () => reply.destroy()));
  };
  let serve = pass({});
  proxy.on("request", (asked, reply) => serve(asked, reply));
  const change = (next) => {
    serve = next;
    proxy.closeAllConnections();
  };
  const page = await phone();

  change((_, reply) => reply.writeHead(502).end("<html><h1>Bad Gateway</h1></html>"));
  await sees(page, "A proxy answers in place of pi-bridge, with status 502.");
  assert.doesNotMatch(await page.locator("body").textContent(), /Bad Gateway/);
  change(pass({ host: "other.example" }));
  await sees(page, "refuses this page's address");
  change(pass({}));
  await page.locator("#trouble:empty").waitFor({ state: "attached" });

  await freeze(page);
  await new Promise((resolve) => {
    serve = resolve;
  });
  await page.clock.runFor(9000);
  await sees(page, "hangs");
  await page.clock.resume();
  proxy.close().closeAllConnections();
  await sees(page, "pi-bridge web has stopped");
});
