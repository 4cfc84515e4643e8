// The parameter set, from code or from the file that every SDK and `weir consume` read. Its names are the file's.
import { readFile } from "node:fs/promises";
import { isMap, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { SettingsError } from "./errors.js";

export type Moment = string | number | Date;

/** Where Weir is, and who is calling. What is left out comes from WEIR_ENDPOINT, WEIR_KEY, WEIR_REGION, WEIR_LOGSET and WEIR_TLS_CA. */
export interface Connection {
  endpoint?: string;
  key?: string;
  region?: string;
  logset_id?: string;
  internal?: boolean;
  tls_ca?: string;
}

/** A partition that a consumer chooses. An offset moves the group's checkpoint, once. */
export interface Partition {
  topic: string;
  partition: number;
  offset?: number;
}

/** A consumer's parameters, as in docs/consuming.md. Intervals are in seconds. */
export interface ConsumerSettings {
  consumer_group_name: string;
  consumer_name?: string;
  topic_ids?: string | string[];
  heartbeat_interval?: number;
  data_fetch_interval?: number;
  offset_start_time?: Moment;
  offset_end_time?: Moment;
  max_fetch_log_group_size?: number;
  max_records?: number;
  max_tries?: number;
  query?: string;
  lane?: string;
  assignment?: string;
  partitions?: Partition[];
}

const millisIn: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const span = /(\d+(?:\.\d+)?)(ms|[dhms])/g;
const spans = new RegExp(`^-?(${span.source})+$`);
const localTime = /^(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d)?))?$/;

/** Turns now, 10m (ago) and local dates into UNIX milliseconds. The service reads or refuses the rest. */
export function resolveTime(moment: Moment | undefined, side: "start" | "end"): string | undefined {
  if (moment instanceof Date) return inMillis(moment.getTime());
  const text = String(moment ?? "").trim();
  if (text === "" || (side === "end" && text === "0")) return undefined;
  if (side === "end" && (text === "now" || text === "end")) return inMillis(Date.now() + 1); // An end is excluded.
  if (text === "now") return inMillis(Date.now());
  if (spans.test(text)) {
    const ago = [...text.matchAll(span)].reduce((sum, [, count, unit]) => sum + Number(count) * millisIn[unit], 0);
    return inMillis(Date.now() - ago);
  }
  const local = localTime.exec(text);
  if (!local) return text;
  const [, date, day, clock = "00:00"] = local;
  const time = new Date(`${date}T${clock}`);
  if (time.getDate() !== Number(day)) throw new SettingsError(`"${text}" is not a time: there is no such day or hour`);
  return inMillis(time.getTime());
}

function inMillis(time: number): string {
  return String(Math.max(Math.trunc(time), 1));
}

/** How a setting is read from its text, which gives undefined if that is not what is wanted. */
interface Kind {
  wanted: string;
  read(text: string): unknown;
}

const text: Kind = { wanted: "one value; put quotes round it", read: (value) => value };
const seconds: Kind = { wanted: "a number of seconds", read: (value) => (value && Number.isFinite(+value) ? +value : undefined) };
const count: Kind = { wanted: "a whole number", read: (value) => (/^[-+]?\d[\d_]*$/.test(value) ? +value.replaceAll("_", "") : undefined) };
const flag: Kind = {
  wanted: "true or false",
  read: (value) => (/^(true|yes|on|false|no|off)$/i.test(value) ? /^(true|yes|on)$/i.test(value) : undefined),
};

const kinds: Record<Exclude<keyof (Connection & ConsumerSettings), "partitions">, Kind> = {
  endpoint: text,
  key: text,
  region: text,
  logset_id: text,
  internal: flag,
  tls_ca: text,
  consumer_group_name: text,
  consumer_name: text,
  topic_ids: text,
  heartbeat_interval: seconds,
  data_fetch_interval: seconds,
  offset_start_time: text,
  offset_end_time: text,
  max_fetch_log_group_size: count,
  max_records: count,
  max_tries: count,
  query: text,
  lane: text,
  assignment: text,
};

/** Reads a YAML or JSON file. A key that is unknown or repeated is an error. */
export async function loadSettings(path: string): Promise<Connection & ConsumerSettings> {
  const bytes = await readFile(path);
  let source: string;
  try {
    source = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new SettingsError(`${path}: the text is not UTF-8; save it as UTF-8`);
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(source.replace(/\r\n?/g, "\n"), { lineCounter, uniqueKeys: false });
  if (document.errors.length > 0) throw new SettingsError(`${path}: ${document.errors[0].message}`);
  if (!isMap(document.contents)) throw new SettingsError(`${path}: it holds no settings; give lines such as consumer_group_name: billing`);

  const settings: Record<string, unknown> = {};
  for (const { key, value } of document.contents.items) {
    const name = String(key);
    const place = `${path}: line ${lineCounter.linePos(key.range[0]).line}`;
    if (!Object.hasOwn(kinds, name)) throw new SettingsError(`${place}: ${JSON.stringify(name)} is not a consumer's setting`);
    if (Object.hasOwn(settings, name)) throw new SettingsError(`${place}: ${name} is given twice`);
    const read = (node: unknown) => readValue(node, kinds[name as keyof typeof kinds], `${place}: ${name}`);
    settings[name] = name === "topic_ids" && isSeq(value) ? value.items.map(read) : read(value);
  }
  if (!settings.consumer_group_name) throw new SettingsError(`${path}: consumer_group_name is missing`);
  return settings as unknown as Connection & ConsumerSettings;
}

/** A curly quote or an odd space where YAML's own would be. It would become part of the value. */
const pasted = /^[\u2018-\u201f\p{Zs}\p{Cf}]|[\p{Zs}\p{Cf}](#|$)/u;

/** Text keeps its spelling, so a name such as 007 needs no quotes. */
function readValue(node: unknown, kind: Kind, subject: string): unknown {
  if (node === null || (isScalar(node) && node.value === null)) return undefined;
  const lookalike = isScalar(node) && node.type === "PLAIN" && pasted.exec(node.source ?? "");
  if (lookalike) {
    const code = lookalike[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    throw new SettingsError(`${subject} has U+${code}, which only looks like a quote or a space; retype it`);
  }
  const value = isScalar(node) ? kind.read(node.source ?? "") : undefined;
  if (value === undefined) throw new SettingsError(`${subject} must be ${kind.wanted}`);
  return value;
}
