// Resetting a group: a choice, and then exactly the offsets that its preview shows.

import { call, get } from "../api.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { count, place, plural } from "../format.js";
import { field, fields, input, numberInput, select } from "../forms.js";
import { pagedTable, pageInMemory } from "../ui.js";

/** @typedef {Ref & {from?: number, to: number}} Moved */

/** @param {string} url @param {string} name */
export function reset(url, name) {
  openDialog({
    title: `Reset ${name}`,
    load: (signal) => /** @type {Promise<GroupPage>} */ (get(url, signal)),
    content: (group, typed) => [
      field("Move to",
        select("to", [["begin", "The oldest record"], ["end", "The end"], ["time", "A time"], ["offset", "An offset in one partition"]])),
      typed?.text("to") === "time" && field("Time", input("time", { type: "datetime-local", step: 1, required: true })),
      typed?.text("to") === "offset" && fields(
        field("Partition", select("partition", group.partitions.map((p, i) => [String(i), place(p)]))),
        field("Offset", numberInput("offset", 1, { min: 1, required: true }))),
    ],
    action: "Preview",
    async submit(v, group) {
      const one = group.partitions[v.number("partition")];
      const target = v.text("to") === "offset"
        ? { offsets: [{ topic: one?.topic, partition: one?.partition, offset: v.number("offset") }] }
        : { to: v.time("time") ?? v.text("to") };
      /** @type {{partitions: Moved[]}} */
      const { partitions } = await call("POST", `${url}/reset`, { ...target, dry_run: true });
      confirmReset(url, group, partitions);
    },
  });
}

/** @type {Column<Moved>[]} */
const columns = [
  { title: "Partition", cell: place },
  { title: "From", class: "number", cell: (p) => count(p.from) },
  { title: "To", class: "number", cell: (p) => count(p.to) },
];

/** @param {string} url @param {GroupPage} group @param {Moved[]} moves */
function confirmReset(url, group, moves) {
  const paging = pageInMemory();
  const sum = (/** @type {number} */ sign) => moves.reduce((n, p) => n + Math.max(sign * (p.to - (p.from ?? p.to)), 0), 0);
  const offsets = moves.map(({ topic, partition, to }) => ({ topic, partition, offset: to }));
  openDialog({
    title: `Reset ${group.name}?`,
    danger: true,
    content: () => [
      h("p", {}, `As the group stands now, ${plural(sum(-1), "record")} will be read again, and ${count(sum(1))} skipped.`),
      pagedTable(columns, moves, paging, { size: 8 }),
    ],
    action: "Reset now",
    submit: () => call("POST", `${url}/reset`, { offsets }, group.etag),
  });
}
