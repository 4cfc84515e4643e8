// These need a server, in WEIR_ENDPOINT and WEIR_KEY. `make test` gives them one.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { LosslessNumber } from "lossless-json";
import { Client, ForbiddenError, NotFoundError, RecordFailed } from "weir-client";

const client = new Client();

async function newTopic(values = [], options = {}) {
  const { name } = await client.admin.createTopic({ name: `t${randomBytes(4).toString("hex")}` });
  await write(name, values, options);
  return name;
}

async function write(topic, values, options) {
  const producer = client.producer(topic, options);
  for (const value of values) await producer.send(value);
  await producer.flush();
}

async function stored(topic) {
  const records = [];
  for await (const record of client.search(topic)) records.push(record);
  return records;
}

function untilNow(topic, more) {
  return { consumer_group_name: topic, topic_ids: topic, offset_start_time: "begin", offset_end_time: "now", ...more };
}

test("records keep their bytes, digits and metadata through a copy", async () => {
  const [topic, copy] = [await newTopic(), await newTopic()];
  const value = { id: 2n ** 63n + 1n, price: new LosslessNumber("0.10000000000000000001"), n: 1.5 };
  const headers = [["a", Buffer.from("1")], ["a", Buffer.from([0xff])], ["b", null]];
  const producer = client.producer(topic);
  await producer.send(value, { key: "k", headers, eventTime: 1_700_000_000_123 });
  await producer.send("é\n");
  await producer.send(Buffer.from([0, 0xff]));
  await producer.flush();
  await client.process(untilNow(topic), (records) => records.map((record) => ({ topic: copy, value: record })));
  const [first, text, binary] = await stored(copy);
  assert.deepEqual([first.json(), String(first.key), first.eventTime, first.headers], [value, "k", 1_700_000_000_123, headers]);
  assert.deepEqual([text.kind, text.text(), binary.kind, binary.body], ["text", "é\n", "binary", Buffer.from([0, 0xff])]);
});

test("a small buffer keeps order, and a filter keeps offsets", async () => {
  const values = Array.from({ length: 2500 }, (_, i) => ({ n: i + 1 }));
  const topic = await newTopic(values, { maxBuffered: 10_000 });
  assert.deepEqual((await stored(topic)).map((record) => record.json()), values);
  const seen = [];
  await client.consume(untilNow(topic, { query: 'op_or(op_eq(v("n"), 7), op_eq(v("n"), 2000))' }), (records) => seen.push(...records));
  assert.deepEqual(seen.map((record) => record.offset), [7, 2000]);
});

test("a tail gives new records", async () => {
  const topic = await newTopic(["a"]);
  const tail = client.tail(topic, { start_time: "begin" });
  assert.equal((await tail.next()).value.text(), "a");
  await write(topic, ["b"]);
  assert.equal((await tail.next()).value.text(), "b");
});

test("a chosen partition starts at its offset", async () => {
  const topic = await newTopic("abc");
  const seen = [];
  await client.consume(untilNow(topic, { partitions: [{ topic, partition: 1, offset: 3 }] }), (records) => seen.push(...records));
  assert.deepEqual(seen.map((record) => record.text()), ["c"]);
});

test("a failure with no dead letters ends the consumer at that record", async () => {
  const topic = await newTopic("abc");
  const failAtB = (records) => Promise.reject(new RecordFailed(records.find((record) => record.text() === "b"), "no"));
  await assert.rejects(client.consume(untilNow(topic, { max_tries: 2 }), failAtB), RecordFailed);
  const page = await client.admin.showGroup(topic);
  assert.deepEqual([page.partitions[0].committed, page.consumers], [2, []]);
});

test("outputs that do not fit one commit are made from fewer records", async () => {
  const [topic, copy] = [await newTopic(Array(20).fill(1)), await newTopic()];
  await client.process(untilNow(topic), (records) => records.map(() => ({ topic: copy, value: "x".repeat(1_000_000) })));
  assert.equal((await client.admin.showTopic(copy)).partitions[0].end, 21);
});

test("errors have types", async () => {
  await assert.rejects(client.admin.showTopic("missing"), NotFoundError);
  await assert.rejects(write("missing", "ab"), { name: "NotWrittenError", count: 2 });
  await assert.rejects(new Client({ key: "a:b" }).admin.listTopics(), ForbiddenError);
});

test("an aborted consumer finishes its batch, commits and leaves", async () => {
  const topic = await newTopic("a");
  const stop = new AbortController();
  await client.consume(untilNow(topic, { offset_end_time: 0 }), () => stop.abort(), { signal: stop.signal });
  const page = await client.admin.showGroup(topic);
  assert.deepEqual([page.lag, page.consumers], [0, []]);
});

test("a job that ends long after a stop still stores its outputs", async (t) => {
  const [topic, copy] = [await newTopic("a"), await newTopic()];
  const stop = new AbortController();
  const slowJob = (records) => {
    t.mock.timers.enable();
    stop.abort();
    t.mock.timers.tick(60_000);
    t.mock.timers.reset();
    return records.map((record) => ({ topic: copy, value: record }));
  };
  await client.process(untilNow(topic), slowJob, { signal: stop.signal });
  assert.equal((await stored(copy)).length, 1);
});

test("empty settings are the defaults, and negative tries are refused", async () => {
  const topic = await newTopic("a");
  const seen = [];
  await client.consume(untilNow(topic, { max_records: 0, query: "", lane: "", assignment: "" }), (records) => seen.push(...records));
  assert.equal(seen.length, 1);
  await assert.rejects(client.consume(untilNow(topic, { max_tries: -1 }), assert.fail), /max_tries must not be negative/);
});
