// Sees whether a gate in a headless session would have asked a person.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Surface } from "../pi-internals/sessions.ts";
import { onlyNotifies } from "./guesses.ts";

const DIALOGS = new Set<PropertyKey>(["select", "confirm", "input", "editor", "custom"]);

export class Wish {
  /** It opened a dialog, which Pi resolved at once as if a person had dismissed it. */
  hasAsked = false;
  #hasReadHasUI = false;
  #file: string | undefined;

  /** Whether it looked for a UI to ask in. */
  get hasLooked(): boolean {
    return this.#hasReadHasUI && !onlyNotifies(this.#file);
  }

  /** What to give the extension in `file` in place of `own`. It behaves the same. */
  watch(own: Surface, file: string | undefined): Partial<Surface> {
    const wish = this;
    this.#file = file;
    const get = (ui: ExtensionUIContext, name: PropertyKey): unknown => {
      wish.hasAsked ||= DIALOGS.has(name);
      return Reflect.get(ui, name);
    };
    return {
      ui: new Proxy(own.ui, { get }),
      get hasUI(): boolean {
        wish.#hasReadHasUI = true;
        return own.hasUI;
      },
    };
  }
}
