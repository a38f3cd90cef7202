// When a headless Pi is really done, which its event stream doesn't say.

import type { PiPackage } from "./sessions.ts";

export interface WorkWatcher {
  /** The process's own session has started. */
  busy(): void;
  /** Its commands have returned, and so has every handler of its last `session_shutdown`. */
  idle(): void;
  commandFailed(message: string): void;
}

interface Runner {
  emit(event: { type: string; reason?: string }, ...rest: unknown[]): Promise<unknown>;
  emitError(error: { event: string; extensionPath: string; error: string }): void;
}

export function watchWork(pi: PiPackage, watcher: WorkWatcher): void {
  const prototype = pi.ExtensionRunner?.prototype as Partial<Runner> | undefined;
  if (!prototype?.emit || !prototype.emitError) return;
  const { emit, emitError } = prototype;
  /** The first session, and then whichever replaces it. Any other is a subagent's. */
  let own: unknown;
  let isReplaced = false;

  prototype.emit = function (event, ...rest): Promise<unknown> {
    if (event.type === "session_start" && (!own || (isReplaced && event.reason !== "startup"))) {
      [own, isReplaced] = [this, false];
      watcher.busy();
    }
    const handled = emit.call(this, event, ...rest);
    if (event.type !== "session_shutdown" || this !== own) return handled;
    isReplaced = event.reason !== "quit";
    return isReplaced ? handled : handled.finally(watcher.idle);
  };

  prototype.emitError = function (failure): void {
    if (failure.event === "command")
      watcher.commandFailed(`${failure.extensionPath.replace(/^command:/, "/")} failed: ${failure.error}`);
    emitError.call(this, failure);
  };
}
