import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Child } from "../src/child/client.ts";
import { bridgedDialogs, forwardDialogs } from "../src/child/forward.ts";
import { visible } from "../src/text.ts";
import { Deframer, decode, encode, SOCKET, TOKEN } from "../src/wire.ts";

/** A child of a root as old as the TypeScript bridge's, which responds with what `respond` returns. */
function childOf(t, respond, env = {}) {
  const path = join(process.platform === "win32" ? "\\\\.\\pipe" : tmpdir(), randomUUID());
  const server = createServer((socket) => {
    const deframer = new Deframer();
    t.after(() => socket.destroy());
    socket.on("data", (chunk) => {
      for (const message of [...deframer.push(chunk)].map(decode)) {
        const fields =
          message.contentType === "auth" ? { type: "event", contentType: "auth_ack" } : respond(message);
        if (fields) socket.write(encode({ ...message, type: "response", ...fields }));
        else socket.destroy();
      }
    });
  }).listen(path);
  t.after(() => server.close());
  return new Child(Object.assign(env, { [SOCKET]: path, [TOKEN]: "token" }));
}

const echoMeta = ({ meta }) => ({ payload: meta });

test("the last text block is remembered, and a message with none keeps the one before", async (t) => {
  const child = childOf(t, echoMeta);
  const last = async () => (await child.ask({ contentType: "t" })).lastMessage;
  child.remember({
    role: "assistant",
    content: ["first", "last", " "].map((text) => ({ type: "text", text })),
  });
  child.remember({ role: "assistant", content: [{ type: "toolCall" }] });
  child.remember({ role: "user", content: "not the assistant" });
  assert.equal(await last(), "last");

  child.remember({ role: "assistant", content: `${"🦀".repeat(300_000)}!!` });
  assert.match(await last(), /^\[… cut\]\n\n🦀.*🦀!!$/u);
  assert.ok(Buffer.byteLength(await last()) <= 1 << 20);
});

test("a Pi that inherits its parent's name is still another agent", async (t) => {
  const env = { PI_SUBAGENT_CHILD_AGENT: "lead" };
  childOf(t, echoMeta, env);
  const paths = [new Child({ ...env }), new Child({ ...env, PI_SUBAGENT_CHILD_AGENT: "worker" })].map(
    async (child) => (await child.ask({ contentType: "t" })).agentPath.join("/"),
  );
  assert.deepEqual(await Promise.all(paths), ["lead/subagent", "lead/worker"]);
});

test("no failure or odd reply reads as an answer, and a lost connection is made again", async (t) => {
  t.mock.method(console, "error", () => {});
  const yes = { confirmed: true, value: "Yes" };
  let response = {};
  const ui = bridgedDialogs(childOf(t, () => response));
  const ask = async () => [await ui.confirm("?", ""), await ui.select("?", ["Yes", "No"])];
  for (response of [
    { payload: yes, error: "cancelled" },
    { payload: { ...yes, cancelled: true } },
    { payload: { confirmed: "true", value: "Maybe" } },
    { payload: null },
    undefined,
  ]) {
    assert.deepEqual(await ask(), [false, undefined]);
  }
  response = { payload: yes };
  assert.deepEqual(await ask(), [true, "Yes"]);
});

test("a Pi without the hook is detected", () => {
  assert.equal(forwardDialogs({ ExtensionRunner: class {} }, new Child({})), false);
});

test("escapes and overrides become placeholders", () => {
  assert.equal(visible("a\x1b[2J\x9b\u202e\x7f\rb\r\n🦀"), "a␛[2J<U+009B><U+202E>␡␍b\n🦀");
});
