// A consumer's loop: fetch, handle, commit.
import { setTimeout as sleep } from "node:timers/promises";
import { RecordFailed, SettingsError, UnavailableError, WeirError } from "./errors.js";
import { Member, type Fetched } from "./member.js";
import type { Output } from "./messages.js";
import type { Gap, LogRecord } from "./records.js";
import type { ConsumerSettings } from "./settings.js";
import { backoffMs, hasCode, type Transport } from "./transport.js";

const defaultMaxTries = 5;
/** For how long a consumer that is stopping waits for a commit. */
const graceMs = 10_000;
const stopSignals = ["SIGINT", "SIGTERM"] as const;

export interface ConsumeOptions {
  /** Stops the consumer, once its handler has returned. Without one, SIGINT and SIGTERM do so. */
  signal?: AbortSignal;
  /** Is told of records that were removed before they were read. The default warns. */
  onGap?: (gap: Gap) => void;
}

/** It returns undefined, unless it is a job whose outputs are stored with its commits. */
type Handler = (records: LogRecord[]) => Promise<Output[] | undefined>;

export function reportGaps(transport: Transport, gaps: Gap[] | undefined, onGap: ConsumeOptions["onGap"]): void {
  for (const gap of gaps ?? []) {
    if (onGap) onGap(gap);
    else transport.warn(`records were removed before they were read: ${JSON.stringify(gap)}`);
  }
}

export class Consumer {
  readonly #member: Member;
  readonly #maxTries: number;
  readonly #stopping = new AbortController();
  #deletedTopics = "";

  constructor(
    private readonly transport: Transport,
    settings: ConsumerSettings,
    private readonly handler: Handler,
    private readonly options: ConsumeOptions & { hasOutputs: boolean },
  ) {
    if ((settings.max_tries ?? 0) < 0) throw new SettingsError("max_tries must not be negative");
    this.#member = new Member(transport, settings);
    this.#maxTries = settings.max_tries || defaultMaxTries;
  }

  async run(): Promise<void> {
    const unlisten = this.#listenForStop();
    try {
      while (!this.#stopping.signal.aborted && !(await this.#runLease())) this.transport.warn("the lease has expired; registering again");
    } catch (error) {
      if (!(this.#stopping.signal.aborted && error instanceof Error && error.name === "AbortError")) throw error;
    } finally {
      unlisten();
      await this.#finish();
    }
  }

  /** A second signal has its usual effect. */
  #listenForStop(): () => void {
    const { signal } = this.options;
    const unlisten = () => {
      signal?.removeEventListener("abort", stop);
      for (const name of stopSignals) process.off(name, stop);
    };
    const stop = () => {
      unlisten();
      this.#stopping.abort();
    };
    if (signal?.aborted) stop();
    else if (signal) signal.addEventListener("abort", stop);
    else for (const name of stopSignals) process.on(name, stop);
    return unlisten;
  }

  async #finish(): Promise<void> {
    const timeout = AbortSignal.timeout(graceMs);
    try {
      await this.#member.commit(timeout);
    } catch (error) {
      if (!timeout.aborted) throw error;
      throw new UnavailableError({ code: "unavailable", message: "the last commit was not answered, so its records may be handled again" });
    } finally {
      await this.#member.leave();
    }
  }

  /** Returns whether the consumer has finished. If not, its lease has expired. */
  async #runLease(): Promise<boolean> {
    const stopping = this.#stopping.signal;
    await this.#withGrace((signal) => this.#member.register(signal));
    const heartbeats = new AbortController();
    void this.#member.keepAlive(heartbeats.signal);
    try {
      while (!stopping.aborted) {
        const fetched = await this.#member.fetch(stopping);
        this.#report(fetched);
        if (fetched.done) break;
        await this.#take(fetched);
      }
      return true;
    } catch (error) {
      if (!hasCode(error, "lease_expired")) throw error;
    } finally {
      heartbeats.abort();
    }
    await this.#member.commit(stopping); // It counts where nobody has taken over yet.
    return false;
  }

  #report(fetched: Fetched): void {
    reportGaps(this.transport, fetched.gaps, this.options.onGap);
    const deleted = fetched.deleted_topics?.join(", ") ?? "";
    if (deleted && deleted !== this.#deletedTopics) {
      this.transport.warn(`topics of the group were deleted, and new ones of those names are not read: ${deleted}`);
    }
    this.#deletedTopics = deleted;
  }

  async #take({ records, cursor }: Fetched): Promise<void> {
    try {
      for (let pending = records; pending.length > 0; ) {
        pending = pending.slice(await this.#handleSome(pending, cursor));
        if (pending.length > 0) this.#stopping.signal.throwIfAborted();
      }
      this.#member.cursor = cursor;
    } catch (error) {
      if (!(error instanceof StaleCommit)) throw error;
      // An earlier try of it may have been stored. With no cursor, the next fetch starts from the checkpoints.
      this.#member.cursor = undefined;
    }
  }

  /** Gets past the first record at least, and returns how many it got past. */
  async #handleSome(records: LogRecord[], cursor: string): Promise<number> {
    for (let tries = 0; ; ) {
      let outputs: Output[] | undefined;
      try {
        outputs = await this.handler([...records]);
      } catch (failure) {
        if (!(failure instanceof RecordFailed) || !records.includes(failure.record)) throw failure;
        const done = records.slice(0, records.indexOf(failure.record));
        if (done.length > 0 && this.options.hasOutputs) {
          records = done; // Their outputs were lost with the exception.
        } else if (done.length > 0) {
          await this.#commit(cursor, done, {});
          return done.length;
        } else if (++tries >= this.#maxTries) {
          await this.#reject(cursor, failure);
          return 1;
        } else {
          await sleep(backoffMs(tries), undefined, { signal: this.#stopping.signal });
        }
        continue;
      }
      if (!outputs) {
        this.#member.noteHandled(records);
        return records.length;
      }
      try {
        await this.#commit(cursor, records, { outputs });
        return records.length;
      } catch (error) {
        if (!hasCode(error, "too_large") || records.length === 1) throw error;
        records = records.slice(0, Math.floor(records.length / 2));
      }
    }
  }

  async #reject(cursor: string, failure: RecordFailed): Promise<void> {
    try {
      await this.#commit(cursor, [failure.record], { reason: failure.reason });
    } catch (error) {
      if (!(error instanceof WeirError)) throw error;
      failure.cause = error; // The group has no dead-letter topic, or cannot write to it.
      throw failure;
    }
  }

  async #commit(cursor: string, records: LogRecord[], extra: { outputs?: Output[]; reason?: string }): Promise<void> {
    try {
      await this.#withGrace((signal) => this.#member.commitRecords(cursor, records, extra, signal));
    } catch (error) {
      throw hasCode(error, "stale_commit") ? new StaleCommit() : error;
    }
  }

  /** Gives a call up a while after a stop. One that begins after the stop has as long, however slow the handler before it was. */
  async #withGrace(call: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const stopping = this.#stopping.signal;
    const overdue = new AbortController();
    const countDown = () => setTimeout(() => overdue.abort(), graceMs).unref();
    if (stopping.aborted) countDown();
    else stopping.addEventListener("abort", countDown);
    try {
      await call(overdue.signal);
    } finally {
      stopping.removeEventListener("abort", countDown);
    }
  }
}

class StaleCommit extends Error {}
