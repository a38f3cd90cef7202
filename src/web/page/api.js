// Calls to the server. The token is a header from this origin's storage, since a cookie would go to every port.

const TOKEN = "token";

/** The server holds a call for the state for 4 s, and any other for 30 s at most. */
const STATE_SILENCE_MS = 8000;
const SILENCE_MS = 35_000;

/** A call that failed. Its message is for the person, and has commands in backticks. */
export class Failure extends Error {
  /** Zero unless pi-bridge itself has refused the call. */
  status = 0;
}

/**
 * Resolves to the reply's JSON, of the type that the caller expects.
 * @template Reply
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @param {{signal?: AbortSignal, silenceMs?: number}} options
 * @returns {Promise<Reply>}
 */
export async function call(method, path, body, { signal, silenceMs = SILENCE_MS } = {}) {
  const silence = new AbortController();
  let timer = 0;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), silenceMs);
  };
  const token = localStorage.getItem(TOKEN);
  restartTimer();
  try {
    const response = await fetch(`api/${path}`, {
      method,
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify(body),
      // With no referrer at all, some browsers send a null origin.
      referrerPolicy: "same-origin",
      signal: AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]),
    });
    if (!response.headers.has("x-pi-bridge")) throw new Failure(notOurs(response.status));
    const watched = new TransformStream({
      transform(chunk, stream) {
        restartTimer();
        stream.enqueue(chunk);
      },
    });
    const text = await new Response(response.body?.pipeThrough(watched)).text();
    if (response.ok) return JSON.parse(text);
    throw Object.assign(new Failure(text), { status: response.status });
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(unreachable(silence.signal.aborted));
  } finally {
    clearTimeout(timer);
  }
}

/** @param {number} status */
function notOurs(status) {
  const cause =
    status >= 500 ? "`pi-bridge web` has probably stopped." : "It may want you to sign in: reload.";
  return `A proxy answers in place of pi-bridge, with status ${status}. ${cause}`;
}

/** @param {boolean} isSilent */
function unreachable(isSilent) {
  if (!navigator.onLine) return "This device is offline.";
  if (isSilent) return `The connection to ${location.host} hangs. Its machine may be asleep.`;
  return `Nothing answers at ${location.host}. \`pi-bridge web\` has stopped, or the way to it is closed.`;
}

/**
 * Resolves once the state is past version `seen`, or has been still for a while.
 * @param {number} seen
 * @param {AbortSignal} signal
 * @returns {Promise<State>}
 */
export function nextState(seen, signal) {
  return call("GET", `state/${seen}`, undefined, { signal, silenceMs: STATE_SILENCE_MS });
}

/**
 * @param {string} code
 * @param {string} name
 */
export async function pair(code, name) {
  /** @type {{token: string | null}} */
  const { token } = await call("POST", "pair", { code, name });
  if (token) localStorage.setItem(TOKEN, token);
}

/** @param {unknown} error */
export function statusOf(error) {
  return error instanceof Failure ? error.status : 0;
}

/** @param {unknown} error */
export function explain(error) {
  const words = error instanceof Error ? error.message : String(error);
  if (!words)
    return statusOf(error) === 401 ? "" : `pi-bridge has refused that, with status ${statusOf(error)}.`;
  return words.replace(/^[a-z](?!i-bridge)/, (first) => first.toUpperCase());
}
