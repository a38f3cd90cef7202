// Swaps a code, from a link or typed, for this device's token.

import { explain, pair } from "./api.js";
import { byId, fill, inputById, withCode } from "./dom.js";

const [code, name] = [inputById("code"), inputById("name")];
name.value = /iPhone|iPad|Android|Mac|Windows|Linux(?!.*Android)/.exec(navigator.userAgent)?.[0] ?? "Browser";

/** Why the last try failed. It says more than why the device was unpaired. */
let failure = "";
let isPairing = false;

/** @param {string} why */
export function showWhyUnpaired(why) {
  fill(byId("unpaired"), failure || why, (words) => withCode(words));
}

/** @param {() => void} then Called after each try, and at once if the address has no code. */
export function startPairing(then) {
  const tryCode = async () => {
    if (isPairing) return;
    isPairing = true;
    byId("submit").ariaDisabled = "true";
    try {
      await pair(code.value.slice(code.value.indexOf("#") + 1), name.value);
      [code.value, failure] = ["", ""];
    } catch (error) {
      // The code stays in its field for another try.
      failure = explain(error);
    }
    showWhyUnpaired("");
    isPairing = false;
    byId("submit").ariaDisabled = "false";
    then();
  };
  const takeLink = () => {
    if (location.hash.length < 2 || location.hash.startsWith("#/")) return false;
    code.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname);
    void tryCode();
    return true;
  };
  byId("pair").addEventListener("submit", (event) => {
    event.preventDefault();
    void tryCode();
  });
  addEventListener("hashchange", takeLink);
  if (!takeLink()) then();
}

/** Whether a code is still in its field, since its try has failed. */
export function hasUntriedCode() {
  return code.value !== "";
}
