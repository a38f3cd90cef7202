// The extension's entry: decides once whether this Pi is a child or a root, and wires that side up.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import * as piPackage from "@earendil-works/pi-coding-agent";
import { Child, type Question } from "./child/client.ts";
import { forwardDialogs } from "./child/forward.ts";
import { watchLauncher } from "./child/launcher-watch.ts";
import type { Root } from "./root/root.ts";
import { READY_EVENT, SOCKET } from "./wire.ts";

const STATE = Symbol.for("pi-bridge.state");
const NO_FORWARD = "PI_BRIDGE_NO_FORWARD";
const RULES_FLAG = "bridge-rules";
const LOG_FLAG = "bridge-log";

/** Pi evaluates extensions anew on `/reload` and `/new`; only globals survive. */
interface State {
  child?: Child;
  root?: Root;
  /** Which copy of this extension acts, if it is loaded more than once. */
  owner?: string;
}

const globals = globalThis as { [STATE]?: State; __avtcPiSubagentUiBridgeWired?: boolean };

export default function (pi: ExtensionAPI): void {
  watchLauncher();
  // Read once: a root goes on to set this variable itself.
  globals[STATE] ??= { child: process.env[SOCKET] ? new Child(process.env) : undefined };
  const state = globals[STATE];
  if (state.owner && state.owner !== import.meta.url) return;
  if (!state.owner && globals.__avtcPiSubagentUiBridgeWired) {
    standAside(pi);
    return;
  }

  state.owner = import.meta.url;
  // The TypeScript bridge does nothing when it finds its flag set.
  globals.__avtcPiSubagentUiBridgeWired = true;
  pi.on("session_shutdown", () => {
    state.owner = undefined;
    globals.__avtcPiSubagentUiBridgeWired = false;
  });
  // A child may be started with its parent's flags, so it accepts them too.
  pi.registerFlag(RULES_FLAG, {
    type: "string",
    description: "Answer subagents by the rules in this TOML file",
  });
  pi.registerFlag(LOG_FLAG, { type: "string", description: "Log each subagent request to this file" });
  if (state.child) actAsChild(pi, state.child);
  else actAsRoot(pi, state);
}

function actAsChild(pi: ExtensionAPI, child: Child): void {
  if (!process.env[NO_FORWARD] && !forwardDialogs(piPackage, child)) {
    const message =
      "pi-bridge can't forward dialogs in this version of Pi; use Pi 1.10, or upgrade pi-bridge";
    console.error(message);
    child.tell("ui.notify", { message, notifyType: "warning" }).catch(() => {});
  }
  pi.on("session_start", (_, ctx) => {
    child.sessionFile = ctx.sessionManager.getSessionFile();
    const sendAndWait = async (question: Question) => ({ payload: await child.ask(question) });
    pi.events.emit(READY_EVENT, { sendAndWait });
  });
  pi.on("message_end", ({ message }) => child.remember(message));
  pi.on("session_shutdown", () => child.flush());
}

function actAsRoot(pi: ExtensionAPI, state: State): void {
  let isPromptOpen = false;
  pi.on("ui_prompt_start", () => {
    isPromptOpen = true;
  });
  pi.on("ui_prompt_end", () => {
    isPromptOpen = false;
  });
  pi.on("session_start", async (_, ctx) => {
    if (!ctx.hasUI) return;
    // Imported here, so that a child pays nothing for it.
    const { Root } = await import("./root/root.ts");
    const option = (flag: string, name: string): string[] => {
      const file = pi.getFlag(flag) || process.env[`PI_BRIDGE_${name.toUpperCase()}`];
      return file ? [`--${name}=${file}`] : [];
    };
    state.root ??= new Root([...option(RULES_FLAG, "rules"), ...option(LOG_FLAG, "log")]);
    await state.root.enter({
      ctx,
      isPromptOpen: () => isPromptOpen,
      announce: (registerHandler) => pi.events.emit(READY_EVENT, { registerHandler }),
    });
  });
  pi.on("session_shutdown", () => state.root?.leave());
}

function standAside(pi: ExtensionAPI): void {
  const message =
    "pi-bridge is off, because the TypeScript bridge loaded first. " +
    "Remove that with: pi remove npm:avtc-pi-subagent-ui-bridge";
  pi.on("session_start", (_, ctx) =>
    ctx.hasUI ? ctx.ui.notify(message, "warning") : console.error(message),
  );
}
