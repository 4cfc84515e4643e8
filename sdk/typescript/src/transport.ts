// Calls over HTTP: finding the region, compression and retries.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import zlib from "node:zlib";
import * as errors from "./errors.js";
import type { Connection } from "./settings.js";

const gzip = promisify(zlib.gzip);
const gunzip = promisify(zlib.gunzip);

const defaultEndpoint = "http://127.0.0.1:7480";
const compressFrom = 1024;
const maxRedirects = 2;
const warnEveryMs = 30_000;
/** For how long a call that is not a consumer's or a producer's is retried. */
export const brieflyMs = 15_000;

/** One call. A path that starts with /v1/ is whole, and any other is below the region's. */
export interface Request {
  method: string;
  path: string;
  /** Only records come as a string, and only the calls that carry them take compression. */
  body?: string | object;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  timeoutMs?: number;
  retryForMs?: number;
  /** False if it must not be repeated where it may have been carried out. */
  repeatable?: boolean;
  signal?: AbortSignal;
}

export type Warn = (message: string) => void;

/** Escapes one part of a path. */
export function segment(name: string | number): string {
  if (/^\.*$/.test(String(name))) throw new RangeError(`"${name}" is not a name; it needs a letter or a digit`);
  return encodeURIComponent(name);
}

/** The pause before a try, with jitter so that clients which failed together do not return together. */
export function backoffMs(failures: number): number {
  return (Math.min(50 * 2 ** failures, 2000) * (1 + Math.random())) / 4;
}

export function hasCode(error: unknown, code: string): error is errors.WeirError {
  return error instanceof errors.WeirError && error.code === code;
}

export class Transport {
  readonly logset: string;
  readonly #endpoint: string;
  readonly #key: string;
  readonly #internal: boolean;
  readonly #httpAgent = new http.Agent({ keepAlive: true });
  readonly #httpsAgent: https.Agent;
  #region?: string;
  #regionEndpoint?: string;

  constructor(
    connection: Connection,
    readonly warn: Warn,
  ) {
    const env = process.env;
    this.#endpoint = (connection.endpoint || env.WEIR_ENDPOINT || defaultEndpoint).replace(/\/+$/, "");
    if (!/^https?:\/\/./.test(this.#endpoint)) {
      throw new errors.SettingsError(`the endpoint must be an http:// or https:// URL, such as ${defaultEndpoint}`);
    }
    this.#key = (connection.key || env.WEIR_KEY || "").trim();
    if (!/^[ -~]+$/.test(this.#key)) throw new errors.SettingsError("no key is given, or it has stray characters; set WEIR_KEY to ID:SECRET");
    this.#internal = connection.internal ?? false;
    this.#region = connection.region || env.WEIR_REGION;
    this.#regionEndpoint = this.#region && !this.#internal ? this.#endpoint : undefined;
    this.logset = `/logsets/${segment(connection.logset_id || env.WEIR_LOGSET || "default")}`;
    const authority = connection.tls_ca || env.WEIR_TLS_CA;
    this.#httpsAgent = new https.Agent({ keepAlive: true, ca: authority ? readFileSync(authority) : undefined });
  }

  /** Returns the reply's JSON, or undefined if it has no body. */
  async ask<Reply>(request: Request): Promise<Reply> {
    const body = await this.call(request);
    return body.length > 0 ? JSON.parse(body.toString()) : (undefined as Reply);
  }

  async call(request: Request): Promise<Buffer> {
    const { retryForMs = Infinity, repeatable = true, signal } = request;
    const giveUp = performance.now() + retryForMs;
    let warned = -Infinity;
    for (let failures = 1; ; failures++) {
      try {
        return await this.#attempt(request);
      } catch (error) {
        if (!(error instanceof errors.RateLimitedError || (error instanceof errors.UnavailableError && repeatable))) throw error;
        const pause = Math.max(backoffMs(failures), error.retryAfter * 1000);
        if (performance.now() + pause > giveUp) throw error;
        if (performance.now() - warned > warnEveryMs) {
          warned = performance.now();
          this.warn(`retrying ${request.method} ${request.path}: ${error.message}`);
        }
        await sleep(pause, undefined, { signal });
      }
    }
  }

  async #attempt(request: Request, redirects = 0): Promise<Buffer> {
    if (request.path.startsWith("/v1/")) return this.#exchange(this.#endpoint, request);
    if (!this.#regionEndpoint) await this.#findRegion(request.signal);
    try {
      return await this.#exchange(`${this.#regionEndpoint}/v1/regions/${segment(this.#region ?? "")}`, request);
    } catch (error) {
      if (!hasCode(error, "wrong_region") || redirects === maxRedirects) throw error;
      this.#moveTo(error.details.endpoint);
      return this.#attempt(request, redirects + 1);
    }
  }

  async #findRegion(signal?: AbortSignal): Promise<void> {
    const listed = await this.#attempt({ method: "GET", path: "/v1/regions", signal });
    const regions: { name: string; internal_endpoint?: string }[] = JSON.parse(listed.toString()).regions;
    const region = regions.find(({ name }) => !this.#region || name === this.#region);
    if (!region) throw new errors.NotFoundError({ code: "not_found", message: `this key reaches no region "${this.#region ?? ""}"` });
    this.#region = region.name;
    this.#moveTo(this.#internal ? region.internal_endpoint : this.#endpoint);
  }

  #moveTo(endpoint?: string): void {
    if (!endpoint) throw new errors.SettingsError(`region ${this.#region} has no endpoint on this network`);
    if (this.#endpoint.startsWith("https:") && !endpoint.startsWith("https:") && !this.#internal) {
      throw new errors.SettingsError(`region ${this.#region} is at ${endpoint}, where the key would travel in clear; set that as the endpoint`);
    }
    this.#regionEndpoint = endpoint.replace(/\/+$/, "");
  }

  async #exchange(base: string, request: Request): Promise<Buffer> {
    const url = new URL(base + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const headers: Record<string, string> = {
      Authorization: `Bearer ${this.#key}`,
      "Content-Type": "application/json",
      "Accept-Encoding": "gzip",
      ...request.headers,
    };
    let body: string | Buffer | undefined = typeof request.body === "object" ? JSON.stringify(request.body) : request.body;
    if (typeof request.body === "string" && request.body.length >= compressFrom) {
      body = await gzip(request.body, { level: 1 });
      headers["Content-Encoding"] = "gzip";
    }
    const agent = url.protocol === "https:" ? this.#httpsAgent : this.#httpAgent;
    const { method, signal, timeoutMs = 60_000 } = request;
    const { response, content } = await send(url, { method, headers, agent, signal, timeout: timeoutMs }, body).catch((cause) => {
      signal?.throwIfAborted();
      if (/CERT|UNABLE_TO_VERIFY/.test(cause.code)) {
        throw new errors.SettingsError(`the certificate of ${url.host} is not trusted; give its authority as tls_ca: ${cause.message}`);
      }
      throw new errors.UnavailableError({ code: "unavailable", message: `no answer from ${url.host}: ${cause.message}` }, 0, { cause });
    });
    if (response.statusCode === undefined || response.statusCode >= 300) throw refusal(response, content);
    return content;
  }
}

async function send(url: URL, options: http.RequestOptions, body?: string | Buffer): Promise<{ response: http.IncomingMessage; content: Buffer }> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const out = (url.protocol === "https:" ? https : http).request(url, options, resolve);
    out.on("timeout", () => out.destroy(new Error("timed out")));
    out.on("error", reject);
    out.end(body);
  });
  const content = await buffer(response);
  return { response, content: response.headers["content-encoding"] === "gzip" ? await gunzip(content) : content };
}

const byStatus: Record<number, typeof errors.WeirError> = {
  400: errors.BadRequestError,
  401: errors.ForbiddenError,
  403: errors.ForbiddenError,
  404: errors.NotFoundError,
  409: errors.ConflictError,
  413: errors.BadRequestError,
  415: errors.BadRequestError,
  429: errors.RateLimitedError,
  502: errors.UnavailableError,
  503: errors.UnavailableError,
  504: errors.UnavailableError,
};

/** Reads an error reply, which may be a load balancer's own. */
function refusal({ statusCode = 0, headers }: http.IncomingMessage, content: Buffer): errors.WeirError {
  let details: errors.ErrorDetails = { code: `http_${statusCode}`, message: "the reply is not Weir's; check the endpoint" };
  try {
    details = { ...details, ...JSON.parse(content.toString()).error };
  } catch {
    // The status is all that is known.
  }
  return new (byStatus[statusCode] ?? errors.WeirError)(details, Number(headers["retry-after"]) || 0);
}
