// Calls to the API.

/** After this long with no answer, a call has failed. */
const timeoutMs = 20000;

/** The key lasts as long as the tab, and no other site can reach it. */
export const session = {
  get token() { return sessionStorage.getItem("token") ?? ""; },
  set token(value) { sessionStorage.setItem("token", value); },
  get operator() { return !/^wk_\w+:/.test(this.token); },
};

export class ApiError extends Error {
  /** @param {string} code @param {string} message @param {{endpoint?: string, retryAfterMs?: number}} [details] */
  constructor(code, message, details = {}) {
    super(message);
    this.code = code;
    this.details = details;
  }

  get mayPass() {
    return ["unavailable", "rate_limited", "internal"].includes(this.code);
  }
}

/** Joins the parts of a path, each escaped. @param {(string | number)[]} parts */
export const path = (...parts) => parts.map((part) => `/${encodeURIComponent(part)}`).join("");

/** Leaves out what is empty. @param {Params} values */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @typedef {{body?: BodyInit, headers?: Record<string, string>, signal?: AbortSignal, token?: string}} Sending */

/** @param {string} method @param {string} url @param {Sending} [sending] @returns {Promise<{text: string, etag: string}>} */
export async function send(method, url, { body, headers, signal, token = session.token } = {}) {
  let response, text;
  try {
    response = await fetch(`..${url}`, {
      method, body, cache: "no-store", headers: { ...headers, Authorization: `Bearer ${token}` },
      credentials: "omit", // With none of its own in play, the browser shows no password prompt on a 401.
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    const doubt = method === "GET" ? "" : " The change may have been made: look before you repeat it.";
    throw new ApiError("unavailable", `The gateway does not answer.${doubt}`);
  }
  if (response.ok) return { text, etag: response.headers.get("ETag") ?? "" };
  if (response.status === 401 && token === session.token) dispatchEvent(new Event("key-refused"));
  throw refusal(response, text);
}

/** @param {Response} response @param {string} text */
function refusal(response, text) {
  if (!text.startsWith('{"error":')) return new ApiError("unavailable", `A proxy answered in the gateway's place, with status ${response.status}.`);
  const { code, message, endpoint } = JSON.parse(text).error;
  return new ApiError(code, message, { endpoint, retryAfterMs: Number(response.headers.get("Retry-After") ?? 1) * 1000 });
}

/**
 * With an etag, the change is refused unless the thing is still as it was read.
 * @template T @param {string} method @param {string} url @param {unknown} [body] @param {string} [etag] @returns {Promise<T>}
 */
export async function call(method, url, body, etag) {
  const { text } = await send(method, url, { body: JSON.stringify(body), headers: etag ? { "If-Match": etag } : {} });
  return JSON.parse(quoteBodies(text) || "null");
}

/** Adds the reply's etag. It waits out a quota a few times. @template T @param {string} url @param {AbortSignal} signal @returns {Promise<T>} */
export async function get(url, signal) {
  for (let triesLeft = 3; ; triesLeft--) {
    try {
      const { text, etag } = await send("GET", url, { signal });
      return { ...JSON.parse(quoteBodies(text)), etag };
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "rate_limited" || triesLeft === 0) throw error;
      await pause(error.details.retryAfterMs ?? 0, signal);
    }
  }
}

/**
 * Gets every page of a list.
 * @template T @param {string} url @param {string} field @param {AbortSignal} signal @param {Params} [params] @returns {Promise<T[]>}
 */
export async function list(url, field, signal, params) {
  const items = [];
  for (let after = ""; ; ) {
    /** @type {Record<string, T[]> & {next?: string}} */
    const page = await get(url + query({ ...params, limit: 1000, after }), signal);
    items.push(...(page[field] ?? []));
    if (!page.next) return items;
    after = page.next;
  }
}

/** Saves a reply as a CSV file. @param {string} url @param {string} name */
export async function downloadCSV(url, name) {
  const { text } = await send("GET", url, { headers: { Accept: "text/csv" } });
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/**
 * Turns each record's body into a string that holds it as written. Parsing it would round 9007199254740993.
 * @param {string} reply
 */
function quoteBodies(reply) {
  if (!reply.startsWith('{"records":')) return reply;
  const recordDepth = 3;
  let out = "", copied = 0, depth = 0, start = -1;
  for (let i = 0; i < reply.length; i++) {
    const c = reply[i];
    if (c === '"') {
      const opens = start < 0 && depth === recordDepth && reply.startsWith('"body":', i);
      for (i++; i < reply.length && reply[i] !== '"'; i++) if (reply[i] === "\\") i++;
      if (opens) start = i + 2;
      continue;
    }
    if (start >= 0 && depth === recordDepth && (c === "," || c === "}")) {
      out += reply.slice(copied, start) + JSON.stringify(reply.slice(start, i));
      [copied, start] = [i, -1];
    }
    if (c === "{" || c === "[") depth++;
    else if (c === "}" || c === "]") depth--;
  }
  return out + reply.slice(copied);
}

/** @param {number} ms @param {AbortSignal} signal @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}
