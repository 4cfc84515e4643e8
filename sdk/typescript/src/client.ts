import { Admin } from "./admin.js";
import { Consumer, type ConsumeOptions } from "./consumer.js";
import type { Output } from "./messages.js";
import { Producer, type ProducerOptions } from "./producer.js";
import type { LogRecord } from "./records.js";
import { search, type SearchOptions } from "./search.js";
import type { Connection, ConsumerSettings } from "./settings.js";
import { Transport, type Warn } from "./transport.js";

/** Calls one region and logset. It needs no closing, since idle connections do not keep a program running. */
export class Client {
  readonly admin: Admin;
  readonly #transport: Transport;

  /** `warn` hears of retries, gaps and lost leases. */
  constructor(connection: Connection = {}, warn: Warn = (message) => console.warn(`weir: ${message}`)) {
    this.#transport = new Transport(connection, warn);
    this.admin = new Admin(this.#transport);
  }

  /**
   * Calls the handler with each batch, and commits the batch once that has resolved, until the group is done or the consumer is stopped.
   * An error from the handler, other than RecordFailed, ends it with that batch uncommitted.
   * The handler must not block the event loop, which also sends the heartbeats.
   */
  async consume(settings: ConsumerSettings, handler: (records: LogRecord[]) => unknown, options: ConsumeOptions = {}): Promise<void> {
    const handle = async (records: LogRecord[]) => void (await handler(records));
    await new Consumer(this.#transport, settings, handle, { ...options, hasOutputs: false }).run();
  }

  /** Is consume for a job whose outputs are stored together with its commits, and so exactly once. */
  async process(
    settings: ConsumerSettings,
    job: (records: LogRecord[]) => Iterable<Output> | Promise<Iterable<Output>>,
    options: ConsumeOptions = {},
  ): Promise<void> {
    const handle = async (records: LogRecord[]) => [...(await job(records))];
    await new Consumer(this.#transport, settings, handle, { ...options, hasOutputs: true }).run();
  }

  producer(topic: string, options: ProducerOptions = {}): Producer {
    return new Producer(this.#transport, topic, options);
  }

  /** Yields the records that match, in order of time. */
  search(topic: string, options: SearchOptions = {}): AsyncGenerator<LogRecord, void> {
    return search(this.#transport, topic, options, false);
  }

  /** Is search from now on, unless a start_time is given, and waits for new records. */
  tail(topic: string, options: SearchOptions = {}): AsyncGenerator<LogRecord, void> {
    return search(this.#transport, topic, options, true);
  }
}
