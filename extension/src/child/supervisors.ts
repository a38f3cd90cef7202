// What stands between Pi and the extensions of a session that has no person of its own.
//
// The bridge adds a person and takes nothing away: a call that such a session would block, it still
// blocks unless somebody decided otherwise, and the model is never told of a decision nobody made.

import type { Session, Supervisor, ToolResult, Verdict } from "../pi-internals/sessions.ts";
import { Refusal, Unreachable } from "../wire.ts";
import { Call, Calls, conclude, DISMISSED, isTurnedDown, type Outcome } from "./calls.ts";
import type { Client } from "./client.ts";
import { describe } from "./describe.ts";
import { type Dialog, isDismissal, plainDialogs } from "./dialogs.ts";
import { blamesAPerson } from "./guesses.ts";
import { reportBlocked } from "./launcher.ts";
import { blocked, explain, NO_ANSWERER } from "./reasons.ts";
import type { Custom } from "./screen.ts";
import { Wish } from "./wish.ts";

const NO_FORWARD = "PI_BRIDGE_NO_FORWARD";

const NO_SCREEN = "Nobody was asked: an extension opened a custom dialog, and nothing here can show one.";

export type Complain = (message: string) => void;

/** Sends the session's dialogs over the bridge, or leaves it headless if that could only fail. */
export async function supervise(session: Session, client: Client, complain: Complain): Promise<Supervisor> {
  const leave = (why: string, isIntended: boolean): Supervisor =>
    unforwarded(session.own.hasUI ? undefined : `Nobody was asked: ${why}.`, isIntended);
  if (process.env[NO_FORWARD]) return leave("this run has nobody to answer questions", true);
  let hasScreens = false;
  try {
    const features = await client.features();
    if (!features.has("dialogs")) return leave(NO_ANSWERER, false);
    hasScreens = features.has("screens");
  } catch (error) {
    if (error instanceof Unreachable) {
      complain(`dialogs are not forwarded: ${error.message}`);
      return leave(error.message, false);
    }
  }
  return new Forwarded(session, client, complain, hasScreens);
}

/** Extensions act as they do with no bridge. Only what a gate tells the model is put right. */
function unforwarded(why: string | undefined, isIntended: boolean): Supervisor {
  return {
    async gate(handler): Promise<Verdict> {
      const wish = new Wish();
      const verdict = await handler(wish);
      if (!why || !verdict?.block) return verdict;
      const isMistaken = wish.hasAsked || blamesAPerson(verdict.reason ?? "");
      if (!isMistaken && !wish.hasLooked) return verdict;
      reportBlocked();
      if (isMistaken) return { ...verdict, reason: blocked(why) };
      return isIntended ? verdict : { ...verdict, reason: `${verdict.reason ?? "Blocked"}\n${why}` };
    },
    veto: (handler) => handler(),
    tool: (execute) => execute(),
    command: (handler) => handler(),
  };
}

class Forwarded implements Supervisor {
  readonly hasScreens: boolean;
  readonly #session: Session;
  readonly #client: Client;
  readonly #complain: Complain;
  readonly #calls = new Calls();
  #dialogCount = 0;

  constructor(session: Session, client: Client, complain: Complain, hasScreens: boolean) {
    this.hasScreens = hasScreens;
    this.#session = session;
    this.#client = client;
    this.#complain = complain;
    const notify = (message: string, notifyType?: string): void =>
      void client.tell("ui.notify", { message, notifyType }, describe(session)).catch((error: Error) => {
        complain(`a notification was lost: ${error.message}`);
      });
    const custom = <T>(...custom: Custom): Promise<T> =>
      (hasScreens ? this.#showCustom(custom) : this.#refuseCustom()) as Promise<T>;
    // "rpc" is Pi's own word for a session in which plain dialogs work.
    session.giveUI({ ...plainDialogs((dialog) => this.#ask(dialog)), notify, custom }, "rpc");
  }

  async gate(handler: () => Promise<Verdict>): Promise<Verdict> {
    const call = new Call();
    const verdict = await this.#run(call, handler);
    if (call.gap) return { ...verdict, block: true, reason: blocked(call.gap) };
    // Some gates block only on a "no", and would take silence for consent.
    return call.isDismissed && !verdict?.block ? { block: true, reason: DISMISSED } : verdict;
  }

  async veto<T>(handler: () => Promise<T>, unbridged: () => Promise<T>): Promise<T> {
    const call = new Call();
    const verdict = await this.#run(call, handler);
    return call.gap ? unbridged() : verdict;
  }

  async tool(execute: () => Promise<ToolResult>, replacesBuiltIn: boolean): Promise<ToolResult> {
    const call = new Call(replacesBuiltIn);
    const note = (): string => `${call.gap} Whatever follows, no person decided it.`;
    const result = await this.#run(call, execute).catch((error: unknown) => {
      if (call.isStrict || !call.gap) return call.excuse(error);
      throw new Error(`${note()}\n${error instanceof Error ? error.message : error}`, { cause: error });
    });
    if (!call.gap) return result;
    return { ...result, content: [{ type: "text", text: note() }, ...(result.content ?? [])] };
  }

  command(handler: () => Promise<void>): Promise<void> {
    return this.#run(new Call(), handler);
  }

  async #run<T>(call: Call, work: () => Promise<T>): Promise<T> {
    try {
      return await this.#calls.run(call, work);
    } finally {
      if (call.unshown) await this.#report(call.unshown);
    }
  }

  async #ask<T>(dialog: Dialog<T>): Promise<T | undefined> {
    this.#dialogCount++;
    const calls = this.#calls.opening();
    if (isTurnedDown(calls)) return undefined;
    let answer: T | undefined;
    let outcome: Outcome;
    try {
      const reply = ((await this.#client.ask(dialog, describe(this.#session))) ?? {}) as object;
      const isDismissed = isDismissal(reply);
      answer = isDismissed ? undefined : dialog.read(reply);
      if (answer === undefined && !isDismissed) throw new Error("the reply doesn't fit the dialog");
      outcome = isDismissed ? { kind: "dismissed", isChoice: dialog.isChoice } : { kind: "answered" };
    } catch (thrown) {
      const error = thrown as Error;
      if (error.name !== "AbortError") this.#complain(`a dialog got no answer: ${error.message}`);
      outcome = { kind: "failed", why: explain(error) };
    }
    conclude(calls, outcome);
    return answer;
  }

  async #showCustom(custom: Custom): Promise<unknown> {
    this.#dialogCount++;
    const calls = this.#calls.opening();
    if (isTurnedDown(calls)) return undefined;
    const { showScreen } = await import("./screen.ts");
    const { value, outcome } = await showScreen(custom, this.#session, this.#client).catch(
      async (thrown: unknown) => {
        const error = thrown instanceof Error ? thrown : new Error(String(thrown));
        const why = explain(error);
        if (error instanceof Refusal || error.name === "AbortError")
          this.#complain(`a screen got no answer: ${error.message}`);
        else await this.#report(why);
        return { value: undefined, outcome: { kind: "failed", why } as const };
      },
    );
    conclude(calls, outcome);
    return value;
  }

  /** Pi's RPC mode resolves it to undefined too, and some tools then fall back to plain dialogs. */
  async #refuseCustom(): Promise<undefined> {
    const calls = this.#calls.opening();
    if (calls.length === 0) {
      const count = this.#dialogCount;
      setImmediate(() => count === this.#dialogCount && void this.#report(NO_SCREEN));
    }
    conclude(calls, { kind: "unshown", why: NO_SCREEN });
    return undefined;
  }

  /** Has the root count and log a dialog that never reached it. */
  async #report(title: string): Promise<void> {
    this.#complain(title);
    try {
      await this.#client.ask({ contentType: "ui.unshown", payload: { title } }, describe(this.#session));
    } catch {
      // The root always refuses it.
    }
  }
}
