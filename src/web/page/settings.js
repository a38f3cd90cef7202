// The paired devices, and the running hosts.

import { call, explain } from "./api.js";
import { box, button, byId, element, fill, span } from "./dom.js";
import { say } from "./strips.js";
import { date } from "./words.js";

/** The size of a QR code's square, in pixels. */
const SQUARE = 6;

export async function refresh() {
  /** @type {ListedDevice[]} */
  const devices = await call("GET", "devices");
  fill(byId("devices"), devices, () => devices.map(device));
}

/** @param {string[]} hosts */
export function showHosts(hosts) {
  const lines = hosts.length > 0 ? hosts : ["None besides this page's own"];
  fill(byId("hosts"), lines, () => lines.map((line) => element("li", { className: "row" }, [line])));
}

/** @param {ListedDevice} device */
function device({ id, name, paired, lastSeen, isThis }) {
  const rename = () => {
    const typed = prompt(`A new name for ${name}:`, name);
    if (typed?.trim())
      void change(call("POST", `devices/${id}`, { name: typed }), `Renamed ${name} to ${typed}.`);
  };
  const revoke = () =>
    confirm(`Unpair ${name}?`) && change(call("DELETE", `devices/${id}`), `Unpaired ${name}.`);
  return element("li", { className: "row" }, [
    span(
      "words",
      span("", element("strong", {}, [name]), ` ${id}${isThis ? ", this device" : ""}`),
      span("faint", `Last seen ${date(lastSeen)}`),
      span("faint", `Paired ${date(paired)}`),
    ),
    button("Rename", rename, { className: "quiet", ariaLabel: `Rename ${name}` }),
    button("Unpair", revoke, { className: "quiet", ariaLabel: `Unpair ${name}` }),
  ]);
}

/**
 * @param {Promise<unknown>} made
 * @param {string} words
 */
async function change(made, words) {
  try {
    await made;
    say(words);
    await refresh();
  } catch (error) {
    say(explain(error));
  }
}

/** @param {string} picture */
function qrCode(picture) {
  const rows = picture.split("\n");
  const side = rows.length * SQUARE;
  const canvas = element("canvas", {
    width: side,
    height: side,
    role: "img",
    ariaLabel: "The link as a QR code",
  });
  const pen = canvas.getContext("2d");
  for (const [y, row] of rows.entries()) {
    for (const [x, square] of [...row].entries())
      if (square === "#") pen?.fillRect(x * SQUARE, y * SQUARE, SQUARE, SQUARE);
  }
  return canvas;
}

byId("invite").addEventListener("click", async () => {
  try {
    /** @type {Invitation} */
    const { link, picture } = await call("POST", "invitation", {});
    const advice =
      "Scan this with the other device, or type the code after the # there. It works once, within ten minutes.";
    byId("invitation").replaceChildren(box("panel", advice, qrCode(picture), element("pre", {}, [link])));
  } catch (error) {
    say(explain(error));
  }
});
addEventListener("hashchange", () => byId("invitation").replaceChildren());
