import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { Client } from "../src/child/client.ts";
import { describe } from "../src/child/describe.ts";
import { supervise } from "../src/child/supervisors.ts";
import { superviseSessions } from "../src/pi-internals/sessions.ts";
import { CONNECT_MS, Deframer, decode, encode, SOCKET, TOKEN } from "../src/wire.ts";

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
  return new Client(Object.assign(env, { [SOCKET]: path, [TOKEN]: "token" }));
}

const echoMeta = ({ meta }) => ({ payload: meta });

function historyOf(messages, name) {
  return {
    getBranch: () => messages.map(([role, content]) => ({ type: "message", message: { role, content } })),
    getSessionName: () => name,
    getSessionFile: () => undefined,
  };
}

/** A headless session under `client`, and the UI that its extensions are given. */
async function sessionUnder(client) {
  const session = {
    history: historyOf([]),
    own: { hasUI: false },
    giveUI: (ui) => Object.assign(session, { ui }),
  };
  const supervisor = await supervise(session, client, () => {});
  return { supervisor, ui: session.ui };
}

test("the last text block is the last message, and a message with none keeps the one before", () => {
  const history = historyOf([
    ["assistant", ["first", "last", " "].map((text) => ({ type: "text", text }))],
    ["assistant", [{ type: "toolCall" }]],
    ["user", "not the assistant"],
  ]);
  assert.equal(describe({ history }).lastMessage, "last");
});

test("a label is the session's name, or else the start of its task", () => {
  const messages = [
    ["user", `\n Fix\nthe ${"🦀".repeat(99)}`],
    ["user", "later"],
  ];
  assert.equal(describe({ history: historyOf(messages, "named") }).label, "named");
  assert.equal(describe({ history: historyOf(messages) }).label, `Fix the ${"🦀".repeat(51)}…`);
});

test("a Pi that inherits its parent's name is still another agent", async (t) => {
  const env = { PI_SUBAGENT_CHILD_AGENT: "lead" };
  childOf(t, echoMeta, env);
  const paths = [new Client({ ...env }), new Client({ ...env, PI_SUBAGENT_CHILD_AGENT: "worker" })].map(
    async (child) => (await child.ask({ contentType: "t" }, {})).agentPath.join("/"),
  );
  assert.deepEqual(await Promise.all(paths), ["lead/subagent", "lead/worker"]);
});

test("no failure or odd reply reads as an answer, and a lost connection is made again", async (t) => {
  const yes = { confirmed: true, value: "Yes" };
  let response = {};
  const { ui } = await sessionUnder(childOf(t, () => response));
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

test("under a TypeScript root with no handler, a gate blocks and says that nobody was asked", async (t) => {
  const error = 'No handler registered for contentType "ui.select"';
  const { ui, supervisor } = await sessionUnder(childOf(t, () => ({ payload: null, error })));
  const verdict = await supervisor.gate(async () => void (await ui.select("?", ["Yes", "No"])));
  assert.ok(verdict.block);
  assert.match(verdict.reason, /Nobody was asked: the bridge's root has no person/);
});

test("a failure counts against the call that asked, and not one that runs beside it", async (t) => {
  const respond = ({ payload }) =>
    payload.title === "a" ? { error: "boom" } : { payload: { confirmed: true } };
  const { ui, supervisor } = await sessionUnder(childOf(t, respond));
  const gate = (title) => supervisor.gate(async () => void (await ui.confirm(title, "")));
  const [first, second] = await Promise.all([gate("a"), gate("b")]);
  assert.deepEqual([first.block, second], [true, undefined]);
});

test("a Pi without the hook is detected", () => {
  assert.equal(superviseSessions({ ExtensionRunner: class {} }), false);
});

test("a root that refuses while it has a lock file is tried again", {
  skip: process.platform === "win32",
}, async (t) => {
  const env = {};
  const client = childOf(t, echoMeta, env);
  const [path, dead] = [env[SOCKET], createServer().listen(`${env[SOCKET]}.dead`)];
  renameSync(path, `${path}.live`);
  renameSync(`${path}.dead`, path);
  dead.close();
  await assert.rejects(client.features(), /ECONNREFUSED/);

  writeFileSync(`${path}.lock`, "");
  t.after(() => rmSync(`${path}.lock`));
  const features = client.features();
  await setImmediate();
  renameSync(`${path}.live`, path);
  assert.ok((await features).has("dialogs"));
});

test("a program that blocks while it joins still reaches the root", async (t) => {
  const features = childOf(t, echoMeta).features();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, CONNECT_MS + 100);
  assert.ok((await features).has("dialogs"));
});
