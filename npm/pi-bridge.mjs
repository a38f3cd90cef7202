#!/usr/bin/env node
// Runs this platform's binary. Exit code 0 can mean "yes", so nothing here exits 0 on its own.

import { spawn } from "node:child_process";
import { accessSync, closeSync, constants, openSync } from "node:fs";
import { createRequire } from "node:module";
import { constants as os } from "node:os";
import { isatty } from "node:tty";

const NOT_STARTED = 127;
/** @type {NodeJS.Signals[]} */
const FROM_KEYS = ["SIGINT", "SIGQUIT"];
/** @type {NodeJS.Signals[]} */
const OTHERS = ["SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];

const isWindows = process.platform === "win32";
const args = process.argv.slice(2);

/** @returns {string} */
function findBinary() {
  const name = `pi-bridge-${process.platform}-${process.arch}`;
  try {
    const binary = createRequire(import.meta.url).resolve(`${name}/bin/pi-bridge${isWindows ? ".exe" : ""}`);
    accessSync(binary, constants.X_OK);
    return binary;
  } catch {
    console.error(
      `pi-bridge: there is no binary for ${process.platform} on ${process.arch} here. Install the package ${name} ` +
        "beside this one, and don't use --omit=optional. If there is no such package, build from source with cargo.",
    );
    process.exit(NOT_STARTED);
  }
}

/** @returns {boolean} */
function hasTerminal() {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} binary
 * @param {number[]} descriptors
 */
function runAsChild(binary, descriptors) {
  // A terminal sends its keys' signals to the child too.
  const passed = isWindows ? [] : hasTerminal() ? OTHERS : [...FROM_KEYS, ...OTHERS];
  for (const signal of isWindows ? FROM_KEYS.slice(0, 1) : [...FROM_KEYS, ...OTHERS])
    process.on(signal, () => passed.includes(signal) && child.kill(signal));

  const length = Math.max(2, ...descriptors) + 1;
  const stdio = Array.from({ length }, (_, fd) => (fd < 3 || descriptors.includes(fd) ? fd : "ignore"));
  const child = spawn(binary, args, { stdio });
  process.exitCode = NOT_STARTED;
  child.on("error", (error) => console.error(`pi-bridge: can't run ${binary}: ${error.message}`));
  child.on("exit", (code, signal) => {
    process.exitCode = signal ? 128 + os.signals[signal] : (code ?? NOT_STARTED);
    if (!signal || signal === "SIGUSR1") return;
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

const binary = findBinary();
// Node undoes `nohup` before any script runs. All that is left to go by is that no output is a terminal.
if (!isatty(1) && !isatty(2)) process.env.PI_BRIDGE_NOHUP = "1";
else delete process.env.PI_BRIDGE_NOHUP;
// Node closes the low descriptors on exec, and a shell may have put `<(…)` on one.
const named = args
  .flatMap((arg) => /(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/.exec(arg)?.[1] ?? [])
  .map(Number);
if (process.execve && !isWindows && named.every((fd) => fd < 3))
  process.execve(binary, [binary, ...args], process.env);
else runAsChild(binary, named);
