// What a Pi owes the `pi-bridge run` that started it.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { PiPackage } from "../pi-internals/sessions.ts";
import { watchWork } from "../pi-internals/work.ts";

const LAUNCHER_PID = "PI_BRIDGE_LAUNCHER_PID";
const POLL_MS = 250;
const STOP_MS = 2000;

/** Nothing, unless a launcher reads this Pi's events. */
let report = (_type: string, _message?: string): void => {};

/** A gate has blocked a call by its own default, for want of a person. */
export function reportBlocked(): void {
  report("pi_bridge_blocked");
}

/** The person has stopped this run. Pi itself would exit as if all was well. */
export function reportStopped(): void {
  report("pi_bridge_stopped");
}

/** Pi will count this model's work as free, so a limit on cost can't hold. */
export function reportIfUnpriced(model: ExtensionContext["model"]): void {
  if (model && !model.cost?.input && !model.cost?.output)
    report("pi_bridge_unpriced", `${model.provider}/${model.id}`);
}

/** Adds records to Pi's event stream, so that the launcher ends no work and misses no failure. */
export function reportToLauncher(pi: PiPackage): void {
  // Pi sends what extensions write to stdout on to stderr.
  const { write } = Object.getPrototypeOf(process.stdout) as NodeJS.WriteStream;
  report = (type, message): void => void write.call(process.stdout, `${JSON.stringify({ type, message })}\n`);
  watchWork(pi, {
    busy: () => report("pi_bridge_busy"),
    idle: () => report("pi_bridge_idle"),
    commandFailed: (message) => report("pi_bridge_command_failed", message),
  });
}

/** Ends this Pi if its launcher dies. True on the first call in a Pi that has one. */
export function watchLauncher(): boolean {
  const launcher = Number(process.env[LAUNCHER_PID]);
  // Descendants have launchers of their own.
  delete process.env[LAUNCHER_PID];
  // On Windows the launcher's job object ends us.
  if (!(launcher > 0) || process.platform === "win32") return launcher > 0;

  // Behind a wrapper script the launcher isn't our parent, and in a container its id means nothing.
  const parent = process.ppid;
  const isGone = (): boolean => process.ppid !== parent || (wasVisible && !exists(launcher));
  const wasVisible = exists(launcher) || parent === 1;
  const watch = setInterval(() => {
    if (!isGone()) return;
    clearInterval(watch);
    // SIGTERM lets Pi end its tools first.
    process.kill(process.pid, "SIGTERM");
    setTimeout(() => process.kill(process.pid, "SIGKILL"), STOP_MS).unref();
  }, POLL_MS).unref();
  return true;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
