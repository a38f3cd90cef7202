// Runs a `ctx.ui.custom` component here, for a viewer elsewhere.

import type { ExtensionUIContext, KeybindingsManager } from "@earendil-works/pi-coding-agent";
import * as piTui from "@earendil-works/pi-tui";
import type { Session } from "../pi-internals/sessions.ts";
import { standInTui } from "../pi-internals/tui.ts";
import type { Outcome } from "./calls.ts";
import type { Client } from "./client.ts";
import { describe } from "./describe.ts";
import { isDismissal } from "./dialogs.ts";
import { CLOSED, checked, Frames } from "./frames.ts";

export type Custom = Parameters<ExtensionUIContext["custom"]>;

const LEAST_COLUMNS = 12;

/** Rejects if the component throws, or if the request fails. */
export async function showScreen(
  [factory, options]: Custom,
  session: Session,
  client: Client,
): Promise<{ value: unknown; outcome: Outcome }> {
  const withdraw = new AbortController();
  const broken = Promise.withResolvers<never>();
  const guarded = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      broken.reject(error);
    }
  };
  const screen = standInTui(piTui, () => guarded(() => frames.show(screen.lines())));
  const frames = new Frames(({ columns, rows, keys }) =>
    guarded(() => {
      screen.resize(Math.max(LEAST_COLUMNS, columns), Math.max(1, rows));
      if (keys) screen.press(keys);
    }),
  );
  let result: { value: unknown } | undefined;
  const untouched = Promise.withResolvers<undefined>();
  const done = (value: unknown): void => {
    if (result) return;
    result = { value };
    if (frames.hasHadKeys) frames.settle(CLOSED);
    else untouched.resolve(undefined);
  };

  let component: Awaited<ReturnType<typeof factory>> | undefined;
  try {
    const keys = piTui.getKeybindings() as KeybindingsManager;
    component = await factory(screen.tui, session.own.ui.theme, keys, done);
    let reply: unknown;
    if (!result) {
      screen.mount(component);
      options?.onHandle?.(inPlace(screen.tui, component));
      const payload = { lines: checked(screen.lines()) };
      const signal = AbortSignal.any([withdraw.signal, session.signal ?? []].flat());
      const asked = client.ask(
        { contentType: "ui.screen", payload, signal, timeoutMs: Infinity, live: frames },
        describe(session),
      );
      reply = await Promise.race([broken.promise, untouched.promise, asked]);
    }
    const undecided = { kind: "dismissed", isChoice: true } as const;
    if (isDismissal(reply)) return { value: undefined, outcome: { ...undecided, isScreen: true } };
    if (!result) throw new Error("the reply doesn't fit a screen");
    // A spinner's result is wanted, but a countdown's "allow" is nobody's decision.
    return { ...result, outcome: frames.hasHadKeys ? { kind: "answered" } : undecided };
  } finally {
    broken.promise.catch(() => {});
    withdraw.abort();
    screen.tui.stop();
    guarded(() => component?.dispose?.());
  }
}

/** An overlay is drawn in place, with nothing behind it to make way for. */
function inPlace(tui: piTui.TUI, component: piTui.Component): piTui.OverlayHandle {
  return {
    hide: () => {},
    setHidden: () => {},
    isHidden: () => false,
    focus: () => tui.setFocus(component),
    unfocus: () => {},
    isFocused: () => true,
    getBounds: () => undefined,
  };
}
