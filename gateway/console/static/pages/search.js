// Finding a topic's records: its newest, those in a time range or that match a filter, or those that arrive.

import { get, path, query } from "../api.js";

/** How many records a search looks for at a time. */
export const batch = 50;

// A browser opens only six connections to a host, so a few partitions are read at once, and no read waits.
const readers = 4, kept = 1000, readBytes = 64 << 10;

/** One search: where it has got to in each partition, and what it has found. */
export class Search {
  /** @type {LogRecord[]} */
  found = [];
  /** Whether a step may find more. */
  more = true;
  /** Whether a tail has passed over records, to stay live. */
  skipped = false;
  /** @type {Partition[] | undefined} A search stops at these ends, however fast the topic grows. */
  #partitions;
  /** @type {Map<number, number>} The next offset in each partition. */
  #next = new Map();

  /** @param {string} url The topic's. @param {import("../forms.js").Values} v @param {boolean} tail */
  constructor(url, v, tail) {
    this.url = url;
    this.tail = tail;
    this.partition = v.number("partition");
    this.from = v.time("from");
    this.filter = { query: v.text("query"), end_time: tail ? undefined : v.time("to") };
    /** With nothing asked for, it shows the newest records. */
    this.newestFirst = tail || !(this.from || this.filter.end_time || this.filter.query);
  }

  /** Reads on in every partition that has more. @param {AbortSignal} signal */
  async step(signal) {
    const first = !this.#partitions;
    const partitions = this.#partitions && !this.tail ? this.#partitions : await this.#findEnds(signal);
    const unread = (/** @type {Partition} */ p) => (this.#next.get(p.partition) ?? 0) < p.end;
    // One read is made even with nothing to read, since that is what checks the filter.
    const queue = partitions.filter((p, i) => unread(p) || (first && i === 0));
    await Promise.all(Array.from({ length: readers }, async () => {
      for (let p = queue.shift(); p; p = queue.shift()) await this.#read(p, signal);
    }));
    this.more = this.tail || partitions.some(unread);
    this.found.sort((a, b) => (this.newestFirst ? -1 : 1) * (a.time - b.time || a.partition - b.partition || a.offset - b.offset));
    if (this.newestFirst) this.found.splice(this.tail ? kept : batch);
  }

  /** @param {AbortSignal} signal */
  async #findEnds(signal) {
    /** @type {Topic} */
    const topic = await get(this.url, signal);
    const chosen = topic.partitions.filter((p) => !this.partition || p.partition === this.partition);
    const share = Math.min(batch, Math.ceil(kept / chosen.filter((p) => p.end > p.start).length));
    for (const p of this.newestFirst ? chosen : []) {
      const next = this.tail && !this.#partitions ? p.end : this.#next.get(p.partition) ?? p.start;
      const from = this.filter.query ? next : Math.max(next, p.end - share);
      this.skipped ||= this.tail && from > next;
      this.#next.set(p.partition, from);
    }
    return (this.#partitions = chosen);
  }

  /** @param {Partition} p @param {AbortSignal} signal */
  async #read(p, signal) {
    const offset = this.#next.get(p.partition), from = offset ? { offset } : { start_time: this.from ?? "begin" };
    /** @type {{records: LogRecord[], next_offset: number, done: boolean}} */
    const reply = await get(this.url + path("partitions", p.partition, "records") + query({ ...from, ...this.filter, max_bytes: readBytes }), signal);
    this.found.push(...reply.records);
    this.#next.set(p.partition, reply.done || reply.next_offset === offset ? Math.max(p.end, reply.next_offset) : reply.next_offset);
  }
}
