// Calls to the API, and who makes them.

/** The tab's session: it ends with the tab, and no other site can reach it. */
export const session = {
  get token() { return sessionStorage.getItem("token") ?? ""; },
  set token(value) { sessionStorage.setItem("token", value); },
  get region() { return sessionStorage.getItem("region") ?? ""; },
  set region(value) { sessionStorage.setItem("region", value); },
  get logset() { return sessionStorage.getItem("logset") ?? "default"; },
  set logset(value) { sessionStorage.setItem("logset", value); },
  get operator() { return !/^wk_\w+:/.test(this.token); },
};

export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Joins the parts of a path, each escaped. @param {(string | number)[]} parts */
export const path = (...parts) => parts.map((part) => `/${encodeURIComponent(part)}`).join("");

/** @param {(string | number)[]} parts */
export const inLogset = (...parts) => path("v1", "regions", session.region, "logsets", session.logset, ...parts);

/** Leaves out what is empty. @param {Record<string, string | number | undefined>} values */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {string} method @param {string} url @param {RequestInit & {headers?: Record<string, string>}} init */
export async function send(method, url, init = {}) {
  let response;
  try {
    // With no credentials of its own in play, the browser shows no password prompt on a 401.
    response = await fetch(`..${url}`, {
      ...init, method, credentials: "omit", headers: { ...init.headers, Authorization: `Bearer ${session.token}` },
    });
  } catch (error) {
    throw init.signal?.aborted ? error : new ApiError("unavailable", "The gateway does not answer.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  const where = error?.endpoint ? ` Its console is at ${error.endpoint}/console/.` : "";
  throw new ApiError(error?.code ?? "internal", (error?.message ?? `The gateway answered with status ${response.status}.`) + where);
}

/** @template T @param {string} method @param {string} url @param {unknown} [body] @param {AbortSignal} [signal] @returns {Promise<T>} */
export async function call(method, url, body, signal) {
  const response = await send(method, url, { body: body === undefined ? null : JSON.stringify(body), signal: signal ?? null });
  return JSON.parse(quoteBodies(await response.text()) || "null");
}

/** @template T @param {string} url @param {AbortSignal} [signal] @returns {Promise<T>} */
export const get = (url, signal) => call("GET", url, undefined, signal);

/** Gets every page of a list. @template T @param {string} url @param {string} field @param {AbortSignal} [signal] @returns {Promise<T[]>} */
export async function list(url, field, signal) {
  const items = [];
  for (let after = ""; ; ) {
    /** @type {Record<string, T[]> & {next?: string}} */
    const page = await get(url + query({ limit: 1000, after }), signal);
    items.push(...(page[field] ?? []));
    if (!page.next) return items;
    after = page.next;
  }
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
