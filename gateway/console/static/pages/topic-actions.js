// What can be done to a topic. Each dialog reads the topic as it opens, and its change is refused if that is no longer how it is.

import { visit } from "../address.js";
import { call, get, path, query, send } from "../api.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { checkboxes, field, fields, input, numberInput, select, textarea } from "../forms.js";
import { soft } from "../ui.js";
import { retentionFields, retentionOf, totals } from "./topics.js";

/** @param {string} url @returns {(signal: AbortSignal) => Promise<Topic>} */
const reader = (url) => (signal) => get(url, signal);

/** The partitions that share out the keys. @param {Topic} topic */
const keyed = (topic) => topic.partitions.filter((p) => p.status === "writable" && p.hash_first);

/** The partition whose keys come next. @param {Topic} topic @param {number} partition */
export function rightOf(topic, partition) {
  const ring = keyed(topic).sort((a, b) => ((a.hash_first ?? "") < (b.hash_first ?? "") ? -1 : 1));
  const at = ring.findIndex((p) => p.partition === partition);
  return at < 0 ? undefined : ring[at + 1];
}

/** @param {string} url @param {number} partition */
export function split(url, partition) {
  openDialog({
    title: `Split partition ${partition}?`,
    danger: true,
    load: reader(url),
    content: (topic) => h("p", {},
      `A new partition, ${topic.partitions.length + 1}, takes the upper half of its keys. Groups take it up at once, and key order holds.`),
    action: "Split",
    submit: (_, topic) => call("POST", url + path("partitions", partition, "split"), undefined, topic.etag),
  });
}

/** @param {string} url @param {number} partition */
export function merge(url, partition) {
  openDialog({
    title: `Merge partition ${partition}?`,
    danger: true,
    async load(signal) {
      const topic = await reader(url)(signal);
      const right = rightOf(topic, partition);
      if (!right) throw new Error(`The topic has changed, and partition ${partition} no longer has one to merge with.`);
      return { topic, right };
    },
    content: ({ right }) => h("p", {},
      `It takes over the keys of partition ${right.partition}, which becomes read-only for good and keeps its records.`),
    action: "Merge",
    submit: (_, { topic }) => call("POST", url + path("partitions", partition, "merge"), undefined, topic.etag),
  });
}

/** @param {string} url */
export function write(url) {
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-"); // so that a repeat after a lost reply is stored once
  openDialog({
    title: "Write a test record",
    content: () => [
      field("Record", textarea("body", '{"level":"info","message":"hello"}', { required: true }), "It is one record, however many lines it has."),
      fields(field("Kind", select("kind", [["json", "JSON"], ["text", "Text"]])), field("Key", input("key", { placeholder: "None" }))),
    ],
    action: "Write",
    submit(v) {
      const content = v.text("kind") === "json" ? `"body":${onOneLine(v.text("body"))}` : `"text":${JSON.stringify(v.text("body"))}`;
      const headers = { "Content-Type": "application/vnd.weir.records+json", "Idempotency-Key": attempt };
      return send("POST", `${url}/records${query({ key: v.text("key") })}`, { body: `{${content}}`, headers });
    },
  });
}

/** Checks JSON, and keeps its digits as they were typed. @param {string} json */
function onOneLine(json) {
  try {
    JSON.parse(json);
  } catch (error) {
    throw new Error(`This is not JSON: ${/** @type {Error} */ (error).message}. Mend it, or write it as text.`, { cause: error });
  }
  return json.replace(/\s*\n\s*/g, " ");
}

/** @param {string} url */
export function setRetention(url) {
  openDialog({
    title: "Change retention",
    danger: true,
    load: reader(url),
    content: (topic) => [retentionFields(topic), soft("Records past either limit are removed within seconds, read or not.")],
    action: "Save",
    submit: (v, topic) => call("PATCH", url, retentionOf(v), topic.etag),
  });
}

/** @param {string} url */
export function setCanary(url) {
  openDialog({
    title: "Canary settings",
    load: reader(url),
    content(topic) {
      const canary = topic.canary ?? { add: 1 };
      return [
        fields(
          field("New partitions for the canary", numberInput("add", canary.add ?? 0), "These move no key."),
          field("Percent of records", numberInput("percent", canary.percent ?? 0, { max: 100, step: "any" }), "A key stays in its lane.")),
        field("And records that match", textarea("when", canary.when, { placeholder: 'op_eq(v("version"), "2.0")' })),
        checkboxes("Existing partitions to use as well", "partition",
          keyed(topic).map((p) => String(p.partition)), (canary.partitions ?? []).map(String)),
      ];
    },
    action: "Save",
    submit(v, topic) {
      const settings = { add: v.number("add"), percent: v.number("percent"), when: v.text("when"), partitions: v.all("partition").map(Number) };
      return call("PUT", `${url}/canary`, settings, topic.etag);
    },
  });
}

/** @param {string} url */
export function endCanary(url) {
  openDialog({
    title: "End the canary?",
    danger: true,
    load: reader(url),
    content: () => h("p", {}, "All partitions return to the default lane, and those added for the canary become read-only. No record is lost."),
    action: "End canary",
    submit: (_, topic) => call("DELETE", `${url}/canary`, undefined, topic.etag),
  });
}

/** @param {string} url @param {string} name */
export function deleteTopic(url, name) {
  openDialog({
    title: `Delete ${name}?`,
    danger: true,
    load: reader(url),
    content(topic) {
      const { records } = totals(topic);
      const loss = records ? `It holds ${plural(records, "record")} now. All are lost for good, with any that are written meanwhile.`
        : "It holds no records.";
      return h("p", {}, `${loss} Groups are unsubscribed from it.`);
    },
    action: "Delete topic",
    async submit(_, topic) {
      await call("DELETE", `${url}?force=true&if_empty=${totals(topic).records === 0}`, undefined, topic.etag);
      visit("topics");
    },
  });
}
