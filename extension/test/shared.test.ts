// What the Rust crates also do. They are tested against the same file.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { cutLastMessage } from "../src/child/about.ts";
import { claimPath } from "../src/child/client.ts";
import { visible, visibleLine } from "../src/text.ts";

const shared = JSON.parse(readFileSync(new URL("../../tests/fixtures/shared.json", import.meta.url), "utf8"));

test("text is made safe", () => {
  for (const { text, lines, line } of shared.visible)
    assert.deepEqual([visible(text), visibleLine(text)], [lines, line]);
});

test("a last message is cut", () => {
  for (const { repeat, times, end, kept, mark } of shared.lastMessage) {
    assert.ok(cutLastMessage(repeat.repeat(times) + end) === mark + repeat.repeat(kept) + end, repeat + end);
  }
});

test("the agent path is read", () => {
  for (const { above, name, path } of shared.agentPath) {
    const env = { PI_SUBAGENT_UI_BRIDGE_AGENT_PATH: above, PI_SUBAGENT_CHILD_AGENT: name };
    assert.equal(claimPath(env).join("/"), path);
  }
});
