// Reading a whole topic, with no group.
import { reportGaps } from "./consumer.js";
import { decodeReply, mediaType, type Gap, type LogRecord } from "./records.js";
import { resolveTime, type Moment } from "./settings.js";
import { brieflyMs, segment, type Request, type Transport } from "./transport.js";

const pageSize = 1000;
const waitSeconds = 20;

/** As in docs/searching.md. */
export interface SearchOptions {
  text?: string;
  query?: string;
  start_time?: Moment;
  end_time?: Moment;
  order?: "oldest" | "newest";
  signal?: AbortSignal;
  onGap?: (gap: Gap) => void;
}

export async function* search(transport: Transport, topic: string, options: SearchOptions, follow: boolean): AsyncGenerator<LogRecord, void> {
  const query: NonNullable<Request["query"]> = {
    text: options.text,
    query: options.query,
    order: options.order,
    start_time: resolveTime(options.start_time ?? (follow ? "end" : undefined), "start"),
    end_time: resolveTime(options.end_time, "end"),
    limit: pageSize,
    wait: follow ? waitSeconds : undefined,
  };
  const path = `${transport.logset}/topics/${segment(topic)}/records`;
  const request = { method: "GET", path, query, headers: { Accept: mediaType }, retryForMs: follow ? Infinity : brieflyMs, signal: options.signal };
  const endless = follow && query.end_time === undefined;
  for (;;) {
    const page = decodeReply<{ gaps?: Gap[]; done: boolean; next: string }>(await transport.call(request));
    reportGaps(transport, page.gaps, options.onGap);
    yield* page.records;
    if (page.done && !endless) return;
    query.after = page.next;
  }
}
