import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Deframer, decode, encode, Refusal, replyOf } from "../src/wire.ts";

const fixtures = JSON.parse(readFileSync(new URL("../../tests/fixtures/wire.json", import.meta.url), "utf8"));

function read(frame) {
  try {
    return { payload: replyOf(decode(Buffer.from(frame))) };
  } catch (error) {
    return error instanceof Refusal ? { error: error.message } : "malformed";
  }
}

for (const { name, frame, reads } of fixtures) {
  test(`the fixture reads as it says: ${name}`, () => assert.deepEqual(read(frame), reads));
}

test("frames survive any split", () => {
  const messages = ["", "日本語 🦀", "x".repeat(99)].map((payload) => ({
    id: "1",
    contentType: "t",
    payload,
  }));
  const bytes = Buffer.concat(messages.map(encode));
  for (let size = 1; size <= bytes.length; size++) {
    const deframer = new Deframer();
    const received = [];
    for (let at = 0; at < bytes.length; at += size)
      received.push(...deframer.push(bytes.subarray(at, at + size)));
    assert.deepEqual(received.map(decode), messages);
  }
});

test("a message may fill a frame but not pass it", () => {
  const sized = (bytes) => ({ id: "1", contentType: "t", payload: "x".repeat(bytes - 41) });
  assert.equal(encode(sized(10 << 20)).readUInt32BE(), 10 << 20);
  assert.throws(() => encode(sized((10 << 20) + 1)), { code: "too_large" });
});
