// A consumer's place in its group: its registration, its lease and its commits.
import { randomBytes, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { ConflictError, SettingsError } from "./errors.js";
import { encodeEnvelope, type Output } from "./messages.js";
import { decodeReply, mediaType, type Gap, type LogRecord } from "./records.js";
import { resolveTime, type ConsumerSettings, type Partition } from "./settings.js";
import { hasCode, segment, type Request, type Transport } from "./transport.js";

// A gateway that is stopping answers a heartbeat at once.
const betweenHeartbeatsMs = 10;
const leaveTimeoutMs = 2000;

type Position = Required<Partition>;

interface Registration {
  registration: string;
  lease: string;
  heartbeat_interval: number;
  data_fetch_interval: number;
  partitions: Partition[];
}

export interface Fetched {
  records: LogRecord[];
  cursor: string;
  done: boolean;
  partitions: Partition[];
  gaps?: Gap[];
  started?: Position[];
  deleted_topics?: string[];
  topic_ids_by_name?: Record<string, string>;
}

function keyOf({ topic, partition }: Partition): string {
  return `${partition}/${topic}`;
}

/** Returns the offsets that records cover in each of their partitions. */
function rangesOf(records: LogRecord[]): (Position & { from: number })[] {
  const ranges = new Map<string, Position & { from: number }>();
  let range: (Position & { from: number }) | undefined;
  for (const record of records) {
    const { topic, partition, offset } = record;
    if (range?.partition !== partition || range.topic !== topic) {
      range = ranges.get(keyOf(record)) ?? { topic, partition, from: offset, offset };
      ranges.set(keyOf(record), range);
    }
    range.offset = offset + 1;
  }
  return [...ranges.values()];
}

export class Member {
  /** All before it has been handled. */
  cursor?: string;
  readonly #transport: Transport;
  readonly #name: string;
  readonly #path: string;
  readonly #body: Record<string, unknown>;
  readonly #chosen?: Partition[];
  #registration?: Registration;
  #topicIds = new Map<string, string>();
  /** The next offset in each partition, for status requests. */
  #handled = new Map<string, Position>();

  constructor(transport: Transport, settings: ConsumerSettings) {
    if (settings.assignment === "client" && !settings.partitions) throw new SettingsError("assignment is client, so give the partitions too");
    if (!settings.consumer_group_name) throw new SettingsError("consumer_group_name is missing");
    this.#transport = transport;
    this.#name = settings.consumer_name || `${hostname().slice(0, 64).replace(/[^\w.-]/g, "-")}-${randomBytes(4).toString("hex")}`;
    this.#path = `${transport.logset}/groups/${segment(settings.consumer_group_name)}/consumers/${segment(this.#name)}`;
    this.#chosen = settings.partitions;
    this.#body = {
      topic_ids: settings.topic_ids?.length ? settings.topic_ids : undefined,
      heartbeat_interval: settings.heartbeat_interval || undefined,
      data_fetch_interval: settings.data_fetch_interval || undefined,
      offset_start_time: resolveTime(settings.offset_start_time, "start"),
      offset_end_time: resolveTime(settings.offset_end_time, "end"),
      max_fetch_log_group_size: settings.max_fetch_log_group_size || undefined,
      max_records: settings.max_records || undefined,
      query: settings.query || undefined,
      lane: settings.lane || undefined,
      assignment: settings.partitions ? "client" : settings.assignment || undefined,
    };
  }

  /** A newcomer replaces whoever has its name. One that comes back replaces only itself, since the other may be its successor. */
  async register(signal: AbortSignal): Promise<void> {
    const previous = this.#registration?.registration;
    const body = { ...this.#body, replaces: "none" };
    const request = { method: "PUT", path: this.#path, body, headers: { "Idempotency-Key": randomUUID() }, signal };
    for (;;) {
      try {
        this.#registration = await this.#transport.ask<Registration>(request);
        break;
      } catch (error) {
        if (!hasCode(error, "already_exists") || !error.details.registration) throw error;
        if (previous && error.details.registration !== previous) {
          throw new ConflictError({ code: "consumer_replaced", message: `another process has registered as "${this.#name}"` });
        }
        body.replaces = error.details.registration;
      }
    }
    this.cursor = undefined;
    delete this.#body.topic_ids; // The group's topics may change before the next registration.
    if (!this.#chosen) return;

    // A consumer inherits the claims of the one that it replaces.
    const inherited = this.#registration.partitions;
    if (inherited.length > 0) await this.#transport.call(this.#post("release", { partitions: inherited, sequence: 1 }, signal));
    const partitions = this.#chosen.map(({ topic, partition, offset }) => ({ topic, partition, offset: previous ? undefined : offset }));
    await this.#transport.call(this.#post("claim", { partitions, sequence: 2 }, signal));
  }

  #post(call: string, body: object, signal: AbortSignal): Request {
    return { method: "POST", path: `${this.#path}/${call}`, body: { lease: this.#registration?.lease, ...body }, signal };
  }

  /** Keeps a heartbeat waiting, so that a request for the status is heard at once. The next fetch learns why it has ended. */
  async keepAlive(signal: AbortSignal): Promise<void> {
    const interval = this.#registration?.heartbeat_interval ?? 0;
    // A call with no answer is given up in time to try another gateway within the lease.
    const timeoutMs = Math.max(interval * 1250, 1000);
    try {
      for (let report = false; ; await sleep(betweenHeartbeatsMs)) {
        const body: object = { wait: interval / 2, offsets: report ? [...this.#handled.values()] : undefined };
        ({ report } = await this.#transport.ask<{ report: boolean }>({ ...this.#post("heartbeat", body, signal), timeoutMs }));
      }
    } catch (error) {
      if (!signal.aborted) this.#transport.warn(`heartbeats have ended: ${error}`);
    }
  }

  /** Commits the cursor, and returns what follows it. */
  async fetch(signal: AbortSignal): Promise<Fetched> {
    const request = this.#post("fetch", { cursor: this.cursor, commit: true }, signal);
    const timeoutMs = ((this.#registration?.data_fetch_interval ?? 0) + 30) * 1000;
    const fetched = decodeReply<Fetched>(await this.#transport.call({ ...request, headers: { Accept: mediaType }, timeoutMs }));
    this.#topicIds = new Map(Object.entries(fetched.topic_ids_by_name ?? {}));
    for (const position of fetched.started ?? []) this.#handled.set(keyOf(position), position);
    const held = new Set(fetched.partitions.map(keyOf));
    this.#handled = new Map([...this.#handled].filter(([key]) => held.has(key)));
    return fetched;
  }

  noteHandled(records: LogRecord[]): void {
    for (const { topic, partition, offset } of rangesOf(records)) this.#handled.set(keyOf({ topic, partition }), { topic, partition, offset });
  }

  async commit(signal: AbortSignal): Promise<void> {
    if (!this.cursor) return;
    try {
      await this.#transport.call({ method: "POST", path: `${this.#path}/commit`, body: { cursor: this.cursor }, signal });
    } catch (error) {
      if (!hasCode(error, "stale_commit")) throw error;
      this.#transport.warn(`some partitions have moved, and their last records may be handled again: ${error.message}`);
    }
  }

  /** Commits some of a fetch's records together with their outputs, or with the first of them as a dead letter. */
  async commitRecords(cursor: string, records: LogRecord[], extra: { outputs?: Output[]; reason?: string }, signal: AbortSignal): Promise<void> {
    // Topics are named by their ids, since they may be renamed meanwhile.
    const offsets = rangesOf(records).map((range) => ({ ...range, topic: this.#topicIds.get(range.topic) ?? range.topic }));
    const { topic, partition, from } = offsets[0];
    const reject = extra.reason === undefined ? undefined : [{ topic, partition, offset: from, reason: extra.reason }];
    let body = JSON.stringify({ cursor, offsets, reject });
    if (extra.outputs?.length) body = `${body.slice(0, -1)},"writes":${encodeWrites(extra.outputs)}}`;
    await this.#transport.call({ method: "POST", path: `${this.#path}/commit`, body, signal });
    this.noteHandled(records);
  }

  async leave(): Promise<void> {
    if (!this.#registration) return;
    const query = { lease: this.#registration.lease };
    try {
      await this.#transport.call({ method: "DELETE", path: this.#path, query, signal: AbortSignal.timeout(leaveTimeoutMs) });
    } catch {
      // The partitions move when the lease ends, if it has not already.
    }
  }
}

function encodeWrites(outputs: Output[]): string {
  const byTopic = new Map<string, string[]>();
  for (const output of outputs) {
    const lines = byTopic.get(output.topic) ?? [];
    lines.push(encodeEnvelope(output.value, output));
    byTopic.set(output.topic, lines);
  }
  return `[${[...byTopic].map(([topic, lines]) => `{"topic":${JSON.stringify(topic)},"records":[${lines.join(",")}]}`).join(",")}]`;
}
