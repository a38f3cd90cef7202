import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { assertFits, button, desk, freeze, ready, sees, tapAt } from "./support.mjs";

/** A page that shows the screen of Pi's own question example. */
async function colourScreen(t, device = "phone") {
  const room = await desk(t);
  const example = "../../node_modules/@earendil-works/pi-coding-agent/examples/extensions/question.ts";
  const ran = room.run([
    "run",
    "paint",
    "--ui=inbox",
    "-e",
    fileURLToPath(new URL(example, import.meta.url)),
  ]);
  const page = await room[device]();
  await ready(page, "> 1. Red");
  return { ran, page };
}

test("Enter does not follow a move that the network lost", async (t) => {
  const { ran, page } = await colourScreen(t);
  const [enterTapped, sent] = [Promise.withResolvers(), []];
  await page.route("**/keys", async (route) => {
    const { keys } = route.request().postDataJSON();
    if (!keys || sent.push(keys) > 1) return route.continue();
    await enterTapped.promise;
    await route.abort();
  });
  for (const key of ["Down", "Enter"]) await button(page, key).tap();
  enterTapped.resolve();
  assert.equal(await Promise.race([ran, sees(page, "start again")]), undefined);

  await page.clock.fastForward(2000);
  for (const key of ["Down", "Enter"]) await button(page, key).tap();
  assert.deepEqual(await ran, [0, "User selected: 2. Blue"]);
  assert.deepEqual(sent, ["\x1b[B", "\x1b[B", "\r"]);
});

test("the keys stay put and take taps through every frame, and Enter sends what is typed", async (t) => {
  const { ran, page } = await colourScreen(t);
  const places = () =>
    Promise.all(["Down", "Enter", "Dismiss"].map((key) => button(page, key).boundingBox()));
  const [down, enter, dismiss] = await places();
  await freeze(page);
  for (const [key, frame] of [
    [down, "> 2. Blue"],
    [down, "> 3."],
    [enter, "Your answer"],
  ]) {
    await tapAt(page, key);
    await sees(page, frame);
  }
  assert.deepEqual(await places(), [down, enter, dismiss]);
  await assertFits(page);
  await page.getByLabel("Text to type").fill("mauve");
  await tapAt(page, enter);
  assert.deepEqual(await ran, [0, "User wrote: mauve"]);
});

test("a desktop's own keys drive it, but not a stray Enter", async (t) => {
  const { ran, page } = await colourScreen(t, "desktop");
  await page.keyboard.press("Enter");
  await sees(page, "press an arrow key");
  for (const key of ["ArrowDown", "ArrowDown", "Enter", "j", "k", "x", "Backspace", "Enter"])
    await page.keyboard.press(key);
  assert.deepEqual(await ran, [0, "User wrote: jk"]);
});
