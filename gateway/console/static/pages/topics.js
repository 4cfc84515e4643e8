// The list of topics.

import { href, inLogset, param, visit } from "../address.js";
import { call, list } from "../api.js";
import { can } from "../caller.js";
import { openDialog } from "../dialogs.js";
import { bytes, count, duration } from "../format.js";
import { field, fields, input, matcher, numberInput, searchBox, select, viewChoice } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, empty, heading, loaded, pagedTable, pageInAddress, row, shortName, soft, weir } from "../ui.js";

const mib = 1 << 20;
/** @type {[seconds: string, name: string][]} */
const units = [["86400", "days"], ["3600", "hours"], ["60", "minutes"], ["1", "seconds"]];
const defaultRetention = 7 * 86400;

/** @param {Topic} t */
export const totals = (t) => ({
  writable: t.partitions.filter((p) => p.status === "writable").length,
  records: t.partitions.reduce((n, p) => n + p.end - p.start, 0),
  bytes: t.partitions.reduce((n, p) => n + p.bytes, 0),
});

/** @param {Topic} t */
export const retention = (t) => duration(t.retention) + (t.retention_bytes ? ` or ${bytes(t.retention_bytes)}` : "");

/** The time is shown in the largest unit that it is a whole number of. @param {Topic} [t] */
export function retentionFields(t) {
  const seconds = t?.retention ?? defaultRetention;
  const unit = units.find(([size]) => seconds % Number(size) === 0)?.[0] ?? "1";
  return fields(
    field("Keep for", numberInput("keep", seconds / Number(unit), { step: "any", required: true })),
    field("Unit", select("unit", units, unit)),
    field("Keep at most, in MiB",
      numberInput("mib", t?.retention_bytes && t.retention_bytes / mib, { min: 1e-6, step: "any", placeholder: "No limit" })));
}

/** @param {import("../forms.js").Values} v */
export const retentionOf = (v) => ({
  retention: Math.round(v.number("keep") * v.number("unit") * 1000) / 1000, retention_bytes: Math.round(v.number("mib") * mib),
});

/** @typedef {Topic & {sum: ReturnType<typeof totals>}} Row */

/** @type {Column<Row>[]} */
const columns = [
  { title: "Topic", cell: (t) => row(shortName(t.name, href("topics", t.name)), t.canary && badge("canary", "canary")) },
  { title: "Partitions", class: "number", cell: (t) => count(t.sum.writable) },
  { title: "Records", class: "number", cell: (t) => count(t.sum.records) },
  { title: "Stored", class: "number", cell: (t) => bytes(t.sum.bytes) },
  { title: "Retention", class: "number", cell: retention },
];

export function topicsPage() {
  const url = inLogset("topics");
  /** @type {Resource<Row[]>} */
  const topics = use(url, async (signal) => /** @type {Topic[]} */ (await list(url, "topics", signal)).map((t) => ({ ...t, sum: totals(t) })), 10000);
  const matches = matcher();
  const none = empty("No topics yet", "Create one here, or from the command line.", weir("topic create logs --partitions 4"));
  return [
    heading("Topics", "Partitioned logs that applications write to.", can("admin") && button("Create topic", create, "primary")),
    card("", [
      row(searchBox("Find a topic"), viewChoice("order", "Order", [["name", "By name"], ["size", "Largest first"]], param("order") || "name")),
      loaded(topics, (all) => {
        const found = all.filter((t) => matches(t.name, t.id));
        if (param("order") === "size") found.sort((a, b) => b.sum.bytes - a.sum.bytes);
        return pagedTable(columns, found, pageInAddress("page"), { whenEmpty: all.length ? soft("No topic matches.") : none });
      }),
    ]),
  ];
}

function create() {
  openDialog({
    title: "Create topic",
    content: () => [
      fields(field("Name", input("name", { required: true })),
        field("Partitions", numberInput("partitions", 1, { min: 1, max: 1024, required: true }))),
      retentionFields(),
    ],
    action: "Create",
    async submit(v) {
      await call("POST", inLogset("topics"), { name: v.text("name"), partitions: v.number("partitions"), ...retentionOf(v) });
      visit("topics", v.text("name"));
    },
  });
}
