// One topic: its partitions, its settings and its records.

import { href, inLogset } from "../address.js";
import { get } from "../api.js";
import { can } from "../caller.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { use } from "../state.js";
import { badge, bar, button, card, heading, loaded, pagedTable, pageInAddress, row, stats } from "../ui.js";
import { recordBrowser } from "./search.js";
import { deleteTopic, endCanary, merge, rightOf, setCanary, setRetention, split, write } from "./topic-actions.js";
import { retention, totals } from "./topics.js";

/** Where a hash lies on the range, from 0 to 1. @param {string} hash */
const along = (hash) => parseInt(hash.slice(0, 12), 16) / 16 ** 12;

/** By id, so that nothing acts on a later topic of the same name. @param {Topic} topic */
const urlOf = (topic) => inLogset("topics", topic.id);

/** @param {string} name */
export function topicPage(name) {
  const named = inLogset("topics", name);
  /** @type {Resource<Topic>} */
  const resource = use(named, (signal) => get(named, signal), 4000);
  const topic = resource.data;
  return [
    heading(topic?.name ?? name, [h("a", { href: href("topics") }, "Topics"), topic && ` · ${topic.id}`], topic && actions(topic)),
    loaded(resource, drawTopic),
  ];
}

/** @param {Topic} topic */
function actions(topic) {
  const url = urlOf(topic);
  return [
    can("write") && button("Write a test record", () => write(url), "primary"),
    can("admin") && [
      button("Retention", () => setRetention(url)),
      button("Canary", () => setCanary(url)),
      topic.canary && button("End canary", () => endCanary(url)),
      button("Delete", () => deleteTopic(url, topic.name), "bad"),
    ],
  ];
}

/** @param {Topic} topic */
function drawTopic(topic) {
  const sum = totals(topic);
  /** @type {Column<Partition>[]} */
  const columns = [
    { title: "Partition",
      cell: (p) => row(p.partition, p.lane === "canary" && badge("canary", "canary"), p.status !== "writable" && badge("read-only")) },
    { title: "Key range", cell: keyRange },
    { title: "Start", class: "number", cell: (p) => count(p.start) },
    { title: "End", class: "number", cell: (p) => count(p.end) },
    { title: "Stored", class: "number", cell: (p) => bytes(p.bytes) },
    { title: "", cell: (p) => can("admin") && reshapeButtons(topic, p) },
  ];
  return [
    stats(["Partitions", count(sum.writable)], ["Records", count(sum.records)], ["Stored", bytes(sum.bytes)], ["Retention", retention(topic)]),
    can("consume") && card("Records", recordBrowser(urlOf(topic), topic)),
    card("Partitions", pagedTable(columns, topic.partitions, pageInAddress("partitions"), { size: 10 })),
  ];
}

/** @param {Partition} p */
function keyRange({ status, hash_first: first, hash_last: last }) {
  if (status !== "writable" || !first || !last) return "–";
  return row(bar(along(first), along(last)), h("code", { class: "soft" }, `${first.slice(0, 6)}–${last.slice(0, 6)}`));
}

/** @param {Topic} topic @param {Partition} p */
function reshapeButtons(topic, p) {
  if (p.status !== "writable" || p.lane === "canary" || !p.hash_first) return null;
  const url = urlOf(topic);
  return h("div", { class: "row end" },
    rightOf(topic, p.partition)?.lane === "default" && button("Merge", () => merge(url, p.partition), "small", `Merge partition ${p.partition}`),
    button("Split", () => split(url, p.partition), "small", `Split partition ${p.partition}`));
}
