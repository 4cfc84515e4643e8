// Records as they are written: envelopes (docs/writing.md).
import { stringify } from "lossless-json";
import { LogRecord } from "./records.js";

const maxBody = 1 << 20;
const maxKey = 1 << 10;

type HeaderValue = string | Uint8Array | null;

export interface MessageOptions {
  key?: string | Uint8Array;
  headers?: Record<string, HeaderValue> | [string, HeaderValue][];
  /** In UNIX milliseconds. */
  eventTime?: number;
}

/** A record for a topic of the consumer's logset. The other fields are those of a producer's send. */
export interface Output extends MessageOptions {
  topic: string;
  value: unknown;
}

/** Refuses a record that is too large, so that it does not cost its whole batch. */
export function encodeEnvelope(value: unknown, options: MessageOptions): string {
  const copied = value instanceof LogRecord ? value : undefined;
  const { key = copied?.key, headers = copied?.headers ?? [], eventTime = copied?.eventTime } = options;
  const fields = [encodeBody(value)];
  if (key?.length) fields.push(`"key_base64":${inBase64(within(maxKey, "key", key))}`);
  const pairs = Array.isArray(headers) ? headers : Object.entries(headers);
  if (pairs.length > 0) fields.push(`"headers":[${pairs.map(encodeHeader).join(",")}]`);
  if (eventTime !== undefined) fields.push(`"event_time":${Math.trunc(eventTime)}`);
  return `{${fields.join(",")}}`;
}

function encodeBody(value: unknown): string {
  if (value instanceof LogRecord) {
    if (value.isNull) return `"null":true`;
    if (value.kind === "json") return `"body":${value.text()}`;
    return encodeBody(value.kind === "text" ? value.text() : value.body);
  }
  if (value instanceof Uint8Array) return `"base64":${inBase64(within(maxBody, "record", value))}`;
  if (typeof value === "string") return `"text":${JSON.stringify(within(maxBody, "record", value))}`;
  const json = stringify(value);
  if (json === undefined) throw new TypeError(`a record cannot be ${typeof value}`);
  return `"body":${within(maxBody, "record", json)}`;
}

function encodeHeader([name, value]: [string, HeaderValue]): string {
  const content = value === null ? `"null":true` : `"base64":${inBase64(value)}`;
  return `{"name":${JSON.stringify(name)},${content}}`;
}

function inBase64(value: string | Uint8Array): string {
  return `"${Buffer.from(value).toString("base64")}"`;
}

function within<T extends string | Uint8Array>(limit: number, what: string, value: T): T {
  const size = Buffer.byteLength(value);
  if (size > limit) throw new RangeError(`the ${what} has ${size} bytes, and the most is ${limit}`);
  return value;
}
