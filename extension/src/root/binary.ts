// Where the `pi-bridge` binary is. PATH comes last: it may lack it, or have npm's launcher, which Windows can't spawn.

import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";

export function findBinary(): string {
  return process.env.PI_BRIDGE_BIN || existing(packaged) || existing(recordedBySetup) || "pi-bridge";
}

function existing(find: () => string): string | undefined {
  try {
    return [find()].find(existsSync);
  } catch {
    return undefined;
  }
}

function packaged(): string {
  const file = process.platform === "win32" ? "pi-bridge.exe" : "pi-bridge";
  return createRequire(import.meta.url).resolve(`pi-bridge-${process.platform}-${process.arch}/bin/${file}`);
}

function recordedBySetup(): string {
  return readFileSync(join(homedir(), ".pi-bridge", "extension", "binary"), "utf8");
}
