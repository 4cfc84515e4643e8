// Batching, with one write in flight, which is repeated under its sequence until it is answered.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { NotWrittenError } from "./errors.js";
import { encodeEnvelope, type MessageOptions } from "./messages.js";
import { segment, type Transport } from "./transport.js";

const batchBytes = 2 << 20;
const lingerMs = 10;

export interface ProducerOptions {
  /** About how many bytes the producer holds before send waits. The default is 32 MiB. */
  maxBuffered?: number;
  /** For how long a write is retried before the producer fails. The default is two minutes. */
  retryForMs?: number;
}

interface Batch {
  lines: string[];
  bytes: number;
}

/** Writes to one topic, in order, and stores each record once. Await flush before the program ends. */
export class Producer {
  readonly #transport: Transport;
  readonly #path: string;
  readonly #options: Required<ProducerOptions>;
  readonly #name = `node-${randomUUID()}`;
  readonly #progress = new EventEmitter().setMaxListeners(0);
  readonly #queued: Batch[] = [];
  #sequence = 0;
  /** Bytes, with those in flight. */
  #buffered = 0;
  #added = 0;
  #stored = 0;
  #writing = false;
  #failure?: unknown;

  constructor(transport: Transport, topic: string, { maxBuffered = 32 << 20, retryForMs = 120_000 }: ProducerOptions) {
    this.#transport = transport;
    this.#path = `${transport.logset}/topics/${segment(topic)}/records`;
    this.#options = { maxBuffered, retryForMs };
  }

  /**
   * Queues a record, and then waits only while the buffer is full, so await it.
   * A string is text, a Uint8Array is binary, a LogRecord is copied, and the rest is JSON.
   */
  async send(value: unknown, options: MessageOptions = {}): Promise<void> {
    this.#throwFailure();
    const line = encodeEnvelope(value, options);
    const bytes = Buffer.byteLength(line);
    let batch = this.#queued.at(-1);
    if (!batch || batch.bytes >= batchBytes) {
      batch = { lines: [], bytes: 0 };
      this.#queued.push(batch);
    }
    batch.lines.push(line);
    batch.bytes += bytes;
    this.#buffered += bytes;
    this.#added++;
    if (!this.#writing) void this.#writeAll();
    await this.#waitUntil(() => this.#buffered <= this.#options.maxBuffered);
  }

  /** Waits until all that was sent before is stored, or throws NotWrittenError. */
  async flush(): Promise<void> {
    const added = this.#added;
    await this.#waitUntil(() => this.#stored >= added);
  }

  async #waitUntil(condition: () => boolean): Promise<void> {
    while (!this.#failure && !condition()) await once(this.#progress, "progress");
    this.#throwFailure();
  }

  #throwFailure(): void {
    if (this.#failure) throw new NotWrittenError(this.#added - this.#stored, this.#failure);
  }

  async #writeAll(): Promise<void> {
    this.#writing = true;
    await sleep(lingerMs);
    try {
      for (let batch = this.#queued.shift(); batch; batch = this.#queued.shift()) await this.#write(batch);
    } catch (error) {
      this.#failure = error;
      this.#transport.warn(`a producer has failed: ${error}`); // in case nothing asks it again
      this.#progress.emit("progress");
    }
    this.#writing = false;
  }

  async #write({ lines, bytes }: Batch): Promise<void> {
    const headers = { "Content-Type": "application/vnd.weir.records+json", "Weir-Producer": this.#name, "Weir-Sequence": `${++this.#sequence}` };
    await this.#transport.call({ method: "POST", path: this.#path, body: lines.join("\n"), headers, retryForMs: this.#options.retryForMs });
    this.#buffered -= bytes;
    this.#stored += lines.length;
    this.#progress.emit("progress");
  }
}
