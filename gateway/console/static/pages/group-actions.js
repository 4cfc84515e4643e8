// What can be done to a group.

import { call, path } from "../api.js";
import { h, show } from "../dom.js";
import { count, place, plural } from "../format.js";
import { ask, confirm, field, fields, input, notice, select } from "../forms.js";
import { badge, messageOf, pagedTable, reload, row, soft, stack } from "../ui.js";
import { topicChoice } from "./groups.js";
import { recordTable } from "./records.js";

/** @param {string} url @param {GroupPage} group */
export async function subscribe(url, group) {
  ask("Topic Subscription", [await topicChoice(group.topics), soft("Running consumers take up the change at once.")], "Save", async (v) => {
    await call("PATCH", url, { topic_ids: v.all("topic") });
    reload();
  });
}

/** @param {string} url */
export async function dialTest(url) {
  const result = stack(soft("Reading a sample of each partition…"));
  notice("Consumption Dial Test", result, "wide");
  try {
    /** @type {DialTest} */
    const test = await call("POST", `${url}/dial-test`);
    const checks = pagedTable(/** @type {Column<DialTest["checks"][number]>[]} */ ([
      { title: "Partition", cell: place },
      { title: "Result", class: "wrap", cell: (c) => (c.ok ? badge("readable", "good") : [badge("failed", "bad"), " ", c.error]) },
      { title: "Latency", class: "number", cell: (c) => `${c.latency_ms.toFixed(2)} ms` },
    ]), undefined, 6);
    show(result, row(test.ok ? badge("Passed", "good") : badge("Failed", "bad"), soft("The test joined nothing and committed nothing.")),
      checks.update(test.checks.toSorted((a, b) => Number(a.ok) - Number(b.ok))),
      h("h2", {}, "Sample records"), recordTable(soft("The topics hold no records."), 5).update(test.records));
  } catch (error) {
    show(result, h("p", { class: "error", role: "alert" }, messageOf(error)));
  }
}

/** The first press shows a dry run, and the second carries it out. @param {string} url @param {GroupPage} group @param {() => Promise<void>} changed */
export function reset(url, group, changed) {
  const to = select("to", [["begin", "The oldest record"], ["end", "The end"], ["time", "A time"], ["offset", "An offset in one partition"]]);
  const when = field("Time", input("time", { type: "datetime-local", step: 1 }));
  const where = fields(field("Partition", select("partition", group.partitions.map((p, i) => [String(i), place(p)]))),
    field("Offset", input("offset", { type: "number", min: 1, value: 1 })));
  const preview = h("div", { class: "stack" }), go = h("button", { class: "primary" }, "Preview");
  let edits = 0;
  function startOver() {
    edits++;
    [when.hidden, where.hidden, preview.hidden] = [to.value !== "time", to.value !== "offset", true];
    [go.textContent, go.className] = ["Preview", "primary"];
  }
  startOver();
  ask(`Reset ${group.name}`, [h("div", { class: "stack", input: startOver }, field("Move to", to), when, where), preview], go, async (v) => {
    const one = group.partitions[v.number("partition")];
    const body = to.value === "offset" ? { offsets: [{ topic: one?.topic, partition: one?.partition, offset: v.number("offset") }] }
      : { to: to.value === "time" ? v.time("time") : to.value };
    const dryRun = preview.hidden, editsWhenSent = edits;
    /** @type {{partitions: (Ref & {from?: number, to: number})[]}} */
    const { partitions } = await call("POST", `${url}/reset`, { ...body, dry_run: dryRun });
    if (!dryRun) return changed();
    // A preview of other values than the form now holds must not arm the button.
    if (edits !== editsWhenSent) return false;
    const sum = (/** @type {number} */ sign) => partitions.reduce((n, p) => n + Math.max(sign * (p.to - (p.from ?? p.to)), 0), 0);
    show(preview, h("p", {}, `${plural(sum(-1), "record")} will be read again, and ${count(sum(1))} skipped.`),
      pagedTable(/** @type {Column<typeof partitions[number]>[]} */ ([
        { title: "Partition", cell: place },
        { title: "From", class: "number", cell: (p) => count(p.from) },
        { title: "To", class: "number", cell: (p) => count(p.to) },
      ]), undefined, 8).update(partitions));
    [preview.hidden, go.textContent, go.className] = [false, "Reset now", "primary bad"];
    return false;
  });
}

/** @param {string} url @param {string} name @param {() => Promise<void>} changed */
export function removeConsumer(url, name, changed) {
  confirm(`Remove ${name}?`, "Its partitions move at once, and what it has not committed is delivered again. A consumer that is still running registers again.",
    "Remove", () => call("DELETE", url + path("consumers", name)).then(changed));
}

/** @param {string} url @param {GroupPage} group */
export function deleteGroup(url, group) {
  confirm(`Delete ${group.name}?`, `Its progress is lost for good, and ${plural(group.consumers.length, "running consumer")} will be cut off. Its topics keep their records.`,
    "Delete group", async () => {
      await call("DELETE", `${url}?force=true`);
      location.hash = "/groups";
    });
}
