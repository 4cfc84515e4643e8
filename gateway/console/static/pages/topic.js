// One topic: its partitions, its settings and its records.

import { call, get, inLogset, path, query, send } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, plural } from "../format.js";
import { ask, checkboxes, confirm, field, fields, input, numberInput } from "../forms.js";
import { badge, bar, button, card, heading, pagedTable, reload, row, soft, stats } from "../ui.js";
import { recordBrowser } from "./records.js";
import { retention, retentionFields, retentionOf, totals } from "./topics.js";

/** Where a hash lies on the range, from 0 to 1. @param {string} hash */
const along = (hash) => parseInt(hash.slice(0, 12), 16) / 16 ** 12;

/** @type {Page} */
export async function topicPage(signal, name) {
  /** @type {Topic} */
  const topic = await get(inLogset("topics", name), signal);
  // By id, so that nothing here acts on a later topic of the same name.
  const url = inLogset("topics", topic.id);
  const sum = totals(topic);
  const ring = topic.partitions.filter((p) => p.status === "writable" && p.hash_first).sort((a, b) => ((a.hash_first ?? "") < (b.hash_first ?? "") ? -1 : 1));
  const partitions = pagedTable(/** @type {Column<Partition>[]} */ ([
    { title: "Partition", cell: (p) => row(p.partition, p.lane === "canary" && badge("canary", "canary"), p.status !== "writable" && badge("read-only")) },
    { title: "Key range", cell: (p) => (ring.includes(p) && p.hash_first && p.hash_last
      ? row(bar(along(p.hash_first), along(p.hash_last)), h("code", { class: "soft" }, `${p.hash_first.slice(0, 6)}–${p.hash_last.slice(0, 6)}`)) : "–") },
    { title: "Start", class: "number", cell: (p) => count(p.start) },
    { title: "End", class: "number", cell: (p) => count(p.end) },
    { title: "Stored", class: "number", cell: (p) => bytes(p.bytes) },
    { title: "", cell: (p) => ring.includes(p) && p.lane !== "canary" && reshapeButtons(url, p, ring[ring.indexOf(p) + 1]) },
  ]), undefined, 10);
  return [
    heading(topic.name, [h("a", { href: "#/topics" }, "Topics"), ` · ${topic.id}`],
      button("Write a test record", () => write(url), "primary"), button("Retention", () => setRetention(url, topic)),
      button("Canary", () => setCanary(url, topic, ring)), topic.canary && button("End canary", () => endCanary(url)),
      button("Delete", () => remove(url, topic), "bad")),
    stats(["Partitions", count(sum.writable)], ["Records", count(sum.records)], ["Stored", bytes(sum.bytes)], ["Retention", retention(topic)]),
    card("Partitions", partitions.update(topic.partitions)),
    card("Records", recordBrowser(url, topic, signal)),
  ];
}

/** @param {string} url @param {Partition} p @param {Partition | undefined} right */
function reshapeButtons(url, p, right) {
  /** @param {string} action @param {string} consequence */
  const offer = (action, consequence) => button(action, () => confirm(`${action} partition ${p.partition}?`, consequence, action,
    () => call("POST", url + path("partitions", p.partition, action.toLowerCase())).then(reload)), "small", `${action} partition ${p.partition}`);
  return h("div", { class: "row end" },
    right?.lane === "default" && offer("Merge", `It takes over the keys of partition ${right.partition}, which becomes read-only for good and keeps its records.`),
    offer("Split", "A new partition takes the upper half of its keys. Groups take it up at once, and key order holds."));
}

/** @param {string} url */
function write(url) {
  ask("Write a test record", [
    field("Record", h("textarea", { name: "body", rows: 5, required: true }, '{"level":"info","message":"hello"}'), "A JSON object, or text with a record on each line."),
    field("Key", input("key", { placeholder: "None" })),
  ], "Write", async (v) => {
    // Bytes go with no content type, which leaves the gateway to tell JSON from text.
    await send("POST", `${url}/records${query({ key: v.text("key") })}`, { body: new TextEncoder().encode(v.text("body")) });
    reload();
  });
}

/** @param {string} url @param {Topic} topic */
function setRetention(url, topic) {
  confirm("Change retention", [retentionFields(topic), soft("Records past either limit are removed within seconds, read or not.")], "Save",
    (v) => call("PATCH", url, retentionOf(v)).then(reload));
}

/** @param {string} url @param {Topic} topic @param {Partition[]} ring */
function setCanary(url, topic, ring) {
  const canary = topic.canary ?? { add: 1 };
  ask("Canary settings", [
    fields(field("New partitions for the canary", numberInput("add", canary.add ?? 0), "These move no key."),
      field("Percent of records", numberInput("percent", canary.percent ?? 0, { max: 100, step: "any" }), "A key stays in its lane.")),
    field("And records that match", input("when", { class: "code", value: canary.when, placeholder: 'op_eq(v("version"), "2.0")' })),
    checkboxes("Existing partitions to use as well", "partition", ring.map((p) => p.partition).sort((a, b) => a - b).map(String), (canary.partitions ?? []).map(String)),
  ], "Save", (v) => call("PUT", `${url}/canary`, {
    add: v.number("add"), percent: v.number("percent"), when: v.text("when"), partitions: v.all("partition").map(Number),
  }).then(reload));
}

/** @param {string} url */
function endCanary(url) {
  confirm("End the canary?", "All partitions return to the default lane, and those added for the canary become read-only. No record is lost.",
    "End canary", () => call("DELETE", `${url}/canary`).then(reload));
}

/** @param {string} url @param {Topic} topic */
function remove(url, topic) {
  confirm(`Delete ${topic.name}?`, `Its ${plural(totals(topic).records, "record")} are lost for good, and groups are unsubscribed from it.`, "Delete topic", async () => {
    await call("DELETE", `${url}?force=true`);
    location.hash = "/topics";
  });
}
