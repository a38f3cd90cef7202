// Makes one npm tarball in FOLDER: pack.mjs FOLDER for the main package, or pack.mjs FOLDER PLATFORM BINARY.
// The main one takes its client from `lib`, which `tsc --project npm/client.json` writes.

import { execSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PLATFORMS = ["linux", "darwin", "win32"].flatMap((os) => [`${os}-x64`, `${os}-arm64`]);

const [folder = "dist", platform, binary] = process.argv.slice(2);
const repo = fileURLToPath(new URL("..", import.meta.url));
const stage = mkdtempSync(join(tmpdir(), "pi-bridge-"));
const own = JSON.parse(readFileSync(join(repo, "package.json"), "utf8"));
const { name, version, license, repository } = own;

/** @returns {object} */
function stageMain() {
  for (const path of [
    "extension/src",
    "lib",
    "npm/pi-bridge.mjs",
    "README.md",
    "docs",
    "examples",
    "schemas",
  ])
    cpSync(join(repo, path), join(stage, path), { recursive: true });
  return {
    ...own,
    private: undefined,
    devDependencies: undefined,
    types: "./lib/node.d.ts",
    exports: { ".": { types: "./lib/node.d.ts", default: "./lib/node.js" }, "./*": "./*" },
    // The extension needs what Pi needs, and the client Node 20, but the command runs on less.
    engines: { node: ">=18" },
    bin: { [name]: "npm/pi-bridge.mjs" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((it) => [`${name}-${it}`, version])),
  };
}

/**
 * @param {string} platform
 * @param {string} binary
 * @returns {object}
 */
function stageBinary(platform, binary) {
  const [[os, cpu], staged] = [platform.split("-"), join(stage, "bin", basename(binary))];
  cpSync(binary, staged);
  chmodSync(staged, 0o755);
  cpSync(join(repo, "npm/NOTICE"), join(stage, "NOTICE"));
  const description = `The ${name} binary for ${os} on ${cpu}`;
  return {
    name: `${name}-${platform}`,
    version,
    description,
    license,
    repository,
    os: [os],
    cpu: [cpu],
    preferUnplugged: true,
  };
}

writeFileSync(
  join(stage, "package.json"),
  JSON.stringify(platform && binary ? stageBinary(platform, binary) : stageMain(), null, 2),
);
cpSync(join(repo, "LICENSE"), join(stage, "LICENSE"));
// On Windows npm is a script, which only a shell starts.
execSync("npm pack --silent", { cwd: stage });
const tarball = `${platform ? `${name}-${platform}` : name}-${version}.tgz`;
mkdirSync(folder, { recursive: true });
cpSync(join(stage, tarball), resolve(folder, tarball));
rmSync(stage, { recursive: true });
console.log(join(folder, tarball));
