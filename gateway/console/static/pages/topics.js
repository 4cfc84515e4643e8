// The list of topics.

import { call, inLogset, list, path } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, duration } from "../format.js";
import { ask, field, fields, input, numberInput } from "../forms.js";
import { badge, button, card, empty, heading, pagedTable, row, weir } from "../ui.js";

const day = 86400, mib = 1 << 20;

/** @param {Topic} t */
export const totals = (t) => ({
  writable: t.partitions.filter((p) => p.status === "writable").length,
  records: t.partitions.reduce((n, p) => n + p.end - p.start, 0),
  bytes: t.partitions.reduce((n, p) => n + p.bytes, 0),
});

/** @param {Topic} t */
export const retention = (t) => duration(t.retention) + (t.retention_bytes ? ` or ${bytes(t.retention_bytes)}` : "");

/** @param {Topic} [t] */
export const retentionFields = (t) => fields(
  field("Keep for, in days", numberInput("days", (t?.retention ?? 7 * day) / day, { step: "any", required: true })),
  field("Keep at most, in MiB", numberInput("mib", t?.retention_bytes && t.retention_bytes / mib, { step: "any", placeholder: "No limit" })));

/** @param {import("../forms.js").Values} v */
export const retentionOf = (v) => ({ retention: Math.round(v.number("days") * day * 1000) / 1000, retention_bytes: Math.round(v.number("mib") * mib) });

/** @type {Page} */
export async function topicsPage(signal) {
  const topics = pagedTable(/** @type {Column<Topic>[]} */ ([
    { title: "Topic", cell: (t) => row(h("a", { href: `#${path("topics", t.name)}` }, t.name), t.canary && badge("canary", "canary")) },
    { title: "Partitions", class: "number", cell: (t) => count(totals(t).writable) },
    { title: "Records", class: "number", cell: (t) => count(totals(t).records) },
    { title: "Stored", class: "number", cell: (t) => bytes(totals(t).bytes) },
    { title: "Retention", class: "number", cell: retention },
  ]), empty("No topics yet", "Create one here, or from the command line.", weir("topic create logs --partitions 4")));
  return [
    heading("Topics", "Partitioned logs that applications write to.", button("Create topic", create, "primary")),
    card("", topics.update(await list(inLogset("topics"), "topics", signal))),
  ];
}

function create() {
  ask("Create topic", [
    fields(field("Name", input("name", { required: true })), field("Partitions", numberInput("partitions", 1, { min: 1, max: 1024, required: true }))),
    retentionFields(),
  ], "Create", async (v) => {
    await call("POST", inLogset("topics"), { name: v.text("name"), partitions: v.number("partitions"), ...retentionOf(v) });
    location.hash = path("topics", v.text("name"));
  });
}
