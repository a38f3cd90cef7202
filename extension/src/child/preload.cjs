// Node loads this into every process below a Pi whose calls are judged. In a Pi, or in a program of a Pi
// package's that makes sessions of its own, it adds our extension. Anywhere else it does nothing.

const fs = require("node:fs");
const path = require("node:path");

const PI = "@earendil-works/pi-coding-agent";

/** Pi takes these only as its first argument, and they start no session. */
const SUBCOMMANDS = ["auth", "config", "install", "list", "mcp", "remove", "uninstall", "update"];

/**
 * The manifest of the package that `file` lies in.
 * @param {string} file
 * @returns {{ name?: string, pi?: unknown }}
 */
function manifestOf(file) {
  for (let folder = path.dirname(file); folder !== path.dirname(folder); folder = path.dirname(folder)) {
    const manifest = path.join(folder, "package.json");
    const found = fs.existsSync(manifest) && JSON.parse(fs.readFileSync(manifest, "utf8"));
    if (found?.name) return found;
  }
  return {};
}

/**
 * By the path that Pi's settings would have, so that Pi loads it only once.
 * @returns {string}
 */
function extension() {
  const unpacked = path.join(__dirname, "../../pi-bridge.ts");
  return fs.existsSync(unpacked) ? unpacked : path.join(__dirname, "../index.ts");
}

/** @returns {void} */
function addToSessions() {
  const patch = `
    const { reload: piBridgeReload } = DefaultResourceLoader.prototype;
    DefaultResourceLoader.prototype.reload = function (...options) {
      this.additionalExtensionPaths = [...new Set([${JSON.stringify(extension())}, ...this.additionalExtensionPaths])];
      return piBridgeReload.apply(this, options);
    };`;
  require("node:module").registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      const isLoader = url.endsWith("/pi-coding-agent/dist/core/resource-loader.js");
      return isLoader ? { ...loaded, source: `${loaded.source}\n${patch}` } : loaded;
    },
  });
}

try {
  const { name, pi } = manifestOf(fs.realpathSync(process.argv[1] ?? ""));
  if (name !== PI) {
    if (pi) addToSessions();
  } else if (!SUBCOMMANDS.includes(process.argv[2] ?? "")) {
    process.argv.splice(2, 0, "-e", extension());
  }
} catch {
  // It has no script, or one that is in no package.
}
