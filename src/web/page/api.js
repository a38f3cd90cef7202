// Calls to the server. The token is a header from this origin's storage, since a cookie would go to every port.

const TOKEN = "token";

/** Longer than the server ever holds a call. */
const CALL_MS = 35_000;

/** The server said no. Its message is for the person. */
export class Refusal extends Error {
  status = 0;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<unknown>}
 */
export async function call(method, path, body, signal = AbortSignal.timeout(CALL_MS)) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
    // With no referrer at all, some browsers send a null origin.
    referrerPolicy: "same-origin",
    signal,
  });
  if (response.ok) return response.json();
  throw Object.assign(new Refusal(await response.text()), { status: response.status });
}

/**
 * Resolves once the state is past version `seen`, or has been still for a while.
 * @param {number} seen
 * @param {AbortController} stop
 */
export async function nextState(seen, stop) {
  const timer = setTimeout(() => stop.abort(), CALL_MS);
  try {
    return /** @type {State} */ (await call("GET", `state/${seen}`, undefined, stop.signal));
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} code
 * @param {string} name
 */
export async function pair(code, name) {
  const { token } = /** @type {{token: string}} */ (await call("POST", "pair", { code, name }));
  localStorage.setItem(TOKEN, token);
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal
    ? error.message
    : "The server can't be reached, so that may not have been sent.";
}
