// Ends this Pi when `pi-bridge run` dies without the chance to end it.

const LAUNCHER_PID = "PI_BRIDGE_LAUNCHER_PID";
const POLL_MS = 250;
const STOP_MS = 2000;

export function watchLauncher(): void {
  const launcher = Number(process.env[LAUNCHER_PID]);
  // Descendants have launchers of their own.
  delete process.env[LAUNCHER_PID];
  // On Windows the launcher's job object ends us.
  if (!(launcher > 0) || process.platform === "win32") return;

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
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
