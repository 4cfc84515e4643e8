import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { loadSettings } from "weir-client";
import { resolveTime } from "../dist/settings.js";

async function load(content) {
  const folder = await mkdtemp(join(tmpdir(), "weir-"));
  await writeFile(join(folder, "consumer.yaml"), content);
  return loadSettings(join(folder, "consumer.yaml")).finally(() => rm(folder, { recursive: true }));
}

test("a file means the same however it is saved", async () => {
  for (const content of [
    "consumer_group_name: 007\ntopic_ids: [a, 1]\ninternal: true\nheartbeat_interval: 1.5\n",
    "consumer_group_name: 007\rtopic_ids: [a, 1]\rinternal: true\rheartbeat_interval: 1.5\r",
    "\ufeff# ours\r\n\r\nconsumer_group_name: '007'\r\ntopic_ids:\r\n- a\r\n- 1\r\ninternal: Yes\r\nheartbeat_interval: 1.5",
    '{\n\t"consumer_group_name": "007",\n\t"topic_ids": ["a", "1"],\n\t"internal": true,\n\t"heartbeat_interval": 1.5\n}',
  ]) {
    assert.deepEqual(await load(content), { consumer_group_name: "007", topic_ids: ["a", "1"], internal: true, heartbeat_interval: 1.5 });
  }
});

test("a bad file is refused with its cause", async () => {
  await assert.rejects(load(""), /no settings/);
  await assert.rejects(load("topic_ids: a"), /consumer_group_name is missing/);
  await assert.rejects(load("consumer_group_name: g\ntopics: a"), /line 2: "topics" is not/);
  await assert.rejects(load("consumer_group_name: g\nconsumer_group_name: h"), /given twice/);
  await assert.rejects(load("consumer_group_name: g\nmax_records: 1.5"), /a whole number/);
  await assert.rejects(load("consumer_group_name: \u201cg\u201d"), /line 1: consumer_group_name has U\+201C/);
  await assert.rejects(load("consumer_group_name: g\u00a0# ours"), /U\+00A0/);
  await assert.rejects(load(Buffer.from("\ufeffconsumer_group_name: g", "utf16le")), /not UTF-8/);
});

test("times are read as on the command line", () => {
  const before = Date.now();
  const then = Number(resolveTime("1d12h", "start")) + 36 * 3_600_000;
  assert.ok(before <= then && then <= Date.now());
  assert.equal(resolveTime("2026-01-02 15:04", "start"), resolveTime(new Date(2026, 0, 2, 15, 4), "start"));
  assert.equal(resolveTime(0, "end"), undefined);
  assert.throws(() => resolveTime("2026-02-30", "start"), /not a time/);
});
