// The extension's entry. It imports nothing of Pi's until it has seen that this Pi has it, since an
// import that fails stops Pi from starting.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Bridge, isGateWanted, OTHER_BRIDGE_FLAG } from "./bridge.ts";
import { reportIfUnpriced, reportToLauncher, watchLauncher } from "./child/launcher.ts";

const STATE = Symbol.for("pi-bridge.state");
const HAS_STOOD_ASIDE = Symbol.for("pi-bridge.stood-aside");

/** Pi evaluates extensions anew for each session and on `/reload`; only globals survive. */
const globals = globalThis as {
  /** The first copy to load stays in charge. */
  [STATE]?: Bridge;
  [HAS_STOOD_ASIDE]?: true;
  [OTHER_BRIDGE_FLAG]?: boolean;
};

export default async function (pi: ExtensionAPI): Promise<void> {
  const isLaunched = watchLauncher();
  if (globals[OTHER_BRIDGE_FLAG] && !globals[STATE]?.owner) {
    return standAside(pi, "the TypeScript bridge loaded first. Run `pi-bridge setup pi`, and start Pi again");
  }
  const piPackage = await import("@earendil-works/pi-coding-agent").catch(() => undefined);
  if (!piPackage) {
    return standAside(
      pi,
      "this Pi is too old. Get a newer one: npm install -g @earendil-works/pi-coding-agent",
    );
  }
  if (isLaunched) {
    reportToLauncher(piPackage);
    pi.on("session_start", (_, ctx) => reportIfUnpriced(ctx.model));
  }
  globals[STATE] ??= new Bridge(piPackage, isLaunched);
  globals[STATE].load(pi, import.meta.url);
}

function standAside(pi: ExtensionAPI, reason: string): void {
  const message = `pi-bridge is off, because ${reason}`;
  if (isGateWanted()) {
    console.error(`${message}. Without its gate this Pi must not run.`);
    process.exit(1);
  }
  pi.on("session_start", (_, ctx) => {
    if (globals[HAS_STOOD_ASIDE]) return;
    globals[HAS_STOOD_ASIDE] = true;
    if (ctx.hasUI) ctx.ui.notify(message, "warning");
    else console.error(message);
  });
}
