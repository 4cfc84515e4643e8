// Records as they are read, and the binary replies that carry them (docs/formats.md).
import { decompress, init } from "@bokuweb/zstd-wasm";
import { isInteger, isSafeNumber, LosslessNumber, parse } from "lossless-json";

// A frame may be as its writer compressed it, so it takes the reference decoder to open all that the service accepts.
await init();

export const mediaType = "application/vnd.weir.batch;version=2";
const magic = Buffer.from("WEIR\x02");
const kinds = ["json", "text", "binary"] as const;
// The low bits of a record's head. The length of its body is above them.
const kindBits = 0b11;
const hasKey = 0b100;
const hasMeta = 0b1000;
const hasSkip = 0b10000;
const flagBits = 5;

/** Offsets from `from` up to `to` that retention or damage removed before they were read. */
export interface Gap {
  topic: string;
  partition: number;
  from: number;
  to: number;
  reason?: string;
}

export type Header = [name: string, value: Buffer | null];

/** One record. Its buffers share the memory of the reply that brought it. */
export class LogRecord {
  readonly #frame: Buffer;
  readonly #bounds: Bounds;

  constructor(
    readonly topic: string,
    readonly partition: number,
    readonly offset: number,
    /** Of receipt, in UNIX milliseconds. */
    readonly time: number,
    readonly kind: (typeof kinds)[number],
    frame: Buffer,
    bounds: Bounds,
  ) {
    this.#frame = frame;
    this.#bounds = bounds;
  }

  /** The bytes as they were written. */
  get body(): Buffer {
    return this.#frame.subarray(this.#bounds.body, this.#bounds.end);
  }

  get key(): Buffer {
    return this.#frame.subarray(this.#bounds.key, this.#bounds.meta);
  }

  /** In order. A name may repeat. */
  get headers(): Header[] {
    return this.#fields().flatMap(([tag, value]): Header[] => {
      if (tag === "N") return [[value.toString(), null]];
      if (tag !== "H") return [];
      const header = new Reader(value);
      return [[header.sized().toString(), header.rest()]];
    });
  }

  /** When the writer said that the event happened, in UNIX milliseconds. */
  get eventTime(): number | undefined {
    const field = this.#fields().find(([tag]) => tag === "e");
    return field && new Reader(field[1]).varint();
  }

  /** Whether the body is null, and not just empty. */
  get isNull(): boolean {
    return this.#fields().some(([tag]) => tag === "0");
  }

  text(): string {
    return this.#frame.toString("utf8", this.#bounds.body, this.#bounds.end);
  }

  /** Parses the body with every digit kept. What a number cannot hold is a bigint, or else a LosslessNumber. */
  json(): unknown {
    return parse(this.text(), null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  }

  #fields(): [tag: string, value: Buffer][] {
    const meta = new Reader(this.#frame.subarray(this.#bounds.meta, this.#bounds.body));
    const fields: [string, Buffer][] = [];
    while (meta.hasMore()) fields.push([meta.take(1).toString("latin1"), meta.sized()]);
    return fields;
  }
}

/** Where each of a record's parts starts in its frame. */
interface Bounds {
  key: number;
  meta: number;
  body: number;
  end: number;
}

function parseNumber(digits: string): number | bigint | LosslessNumber {
  if (isInteger(digits)) return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
  return isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits);
}

class Reader {
  constructor(
    private readonly data: Buffer,
    private at = 0,
  ) {}

  hasMore(): boolean {
    return this.at < this.data.length;
  }

  varint(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 0x80) {
      const byte = this.data.readUInt8(this.at++);
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
  }

  take(count: number): Buffer {
    this.at += count;
    if (this.at > this.data.length) throw new RangeError("the reply is cut short");
    return this.data.subarray(this.at - count, this.at);
  }

  sized(): Buffer {
    return this.take(this.varint());
  }

  rest(): Buffer {
    return this.data.subarray(this.at);
  }
}

/** Returns the records of a fetch or a search, beside its other fields. */
export function decodeReply<Fields>(data: Buffer): Fields & { records: LogRecord[] } {
  if (!data.subarray(0, magic.length).equals(magic)) throw new Error("the reply is not Weir's; check the endpoint");
  const reader = new Reader(data, magic.length);
  const fields = JSON.parse(reader.sized().toString()) as Fields;
  const records: LogRecord[] = [];
  while (reader.hasMore()) readChunk(reader, records);
  return { ...fields, records };
}

/** Returns a function that gives each record's time in turn. */
function readTimes(reader: Reader): () => number {
  let time = reader.varint();
  const stamps = Array.from({ length: reader.varint() }, () => ({ count: reader.varint(), later: reader.varint() }));
  let next = 0;
  let left = 0;
  return () => {
    if (left === 0 && next < stamps.length) {
      left = stamps[next].count;
      time += stamps[next++].later;
    }
    left--;
    return time;
  };
}

function readChunk(reader: Reader, records: LogRecord[]): void {
  const topic = reader.sized().toString();
  const partition = reader.varint();
  let offset = reader.varint();
  const nextTime = readTimes(reader);
  const compressed = reader.take(1)[0] === 1;
  const count = reader.varint();
  const size = reader.varint();
  const stored = reader.sized();
  const plain = compressed ? decompress(stored) : stored;
  const frame = Buffer.from(plain.buffer, plain.byteOffset, plain.length);

  const heads = new Reader(frame, size);
  let key = 0;
  for (let i = 0; i < count; i++) {
    const head = heads.varint();
    if (head & hasSkip) offset += heads.varint();
    const meta = key + (head & hasKey ? heads.varint() : 0);
    const body = meta + (head & hasMeta ? heads.varint() : 0);
    const end = body + (head >>> flagBits);
    records.push(new LogRecord(topic, partition, offset++, nextTime(), kinds[head & kindBits], frame, { key, meta, body, end }));
    key = end;
  }
}
