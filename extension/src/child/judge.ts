// Who decides a tool call: the root, or where that lacks the user's rules, the binary.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findBinary } from "../root/binary.ts";
import { type Meta, Refusal } from "../wire.ts";
import type { Client } from "./client.ts";

/** Resolves to the reply's payload. */
type Decide = (payload: unknown, meta: Meta, signal: AbortSignal | undefined) => Promise<unknown>;

/** The user's rules, and their last good copy, which holds for a moment after the file has gone. */
const USER_FILES = ["rules.toml", "accepted/user.json"];

export function hasUserRules(): boolean {
  return USER_FILES.some((file) => existsSync(join(homedir(), ".pi-bridge", file)));
}

export class Judge {
  /** In a root, it comes once the sidecar has started. */
  client: Client | undefined;
  /** Whether the root was given rules of its own, which must not lapse if it goes. */
  #hadRules = false;
  readonly #isLaunched: boolean;
  readonly #complain: (message: string) => void;

  constructor(isLaunched: boolean, complain: (message: string) => void) {
    this.#isLaunched = isLaunched;
    this.#complain = complain;
  }

  /** Undefined if no rule could speak of the call, and nobody could be asked. */
  async pick(isUnasked: boolean): Promise<Decide | undefined> {
    const { client } = this;
    const features = await client?.features().catch(() => undefined);
    this.#hadRules ||= features?.has("rules") ?? false;
    const hasFile = hasUserRules();
    if (!isUnasked || this.#hadRules || (hasFile && this.#isLaunched)) reachDescendants();
    const byRoot: Decide | undefined =
      client &&
      ((payload, meta, signal) =>
        client.ask({ contentType: "ui.approval", payload, signal, timeoutMs: Infinity }, meta));
    const isRootGone = client !== undefined && features === undefined;
    if (!hasFile) return isUnasked && !this.#hadRules ? undefined : byRoot;
    if (features?.has("user_rules") || (isRootGone && this.#hadRules)) return byRoot;
    return (payload, meta, signal) => this.#byBinary(payload, client?.complete(meta) ?? meta, signal);
  }

  #byBinary(payload: unknown, meta: Meta, signal: AbortSignal | undefined): Promise<unknown> {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const input = { payload, meta: { agentName: "pi", agentPath: ["pi"], pid: process.pid, ...meta } };
    const judge = execFile(
      findBinary(),
      ["judge"],
      { signal, windowsHide: true },
      (error, stdout, stderr) => {
        const said = stderr.trim().replace(/^pi-bridge: /gm, "");
        if (error?.code === "ENOENT" && meta.vetting) {
          this.#complain("your rules are not enforced, as the pi-bridge program has gone");
          return reject(new Refusal("there is no program", "unopposed"));
        }
        if (error) return reject(error.name === "AbortError" ? error : new Error(said || error.message));
        if (said) this.#complain(said);
        try {
          const { reply, errorCode } = JSON.parse(stdout);
          if (errorCode) reject(new Refusal("No handler registered", errorCode));
          else resolve(reply);
        } catch (flaw) {
          reject(flaw);
        }
      },
    );
    judge.stdin?.on("error", () => {}).end(JSON.stringify(input));
    return promise;
  }
}

/** Has every Pi that this one starts load the extension, even if it isn't installed. */
function reachDescendants(): void {
  const preload = JSON.stringify(fileURLToPath(new URL("preload.cjs", import.meta.url)));
  const options = process.env.NODE_OPTIONS ?? "";
  if (!options.includes(preload)) process.env.NODE_OPTIONS = `${options} --require ${preload}`.trim();
}
