// A group's dead letters, and sending them back.

import { href, inLogset } from "../address.js";
import { call, get } from "../api.js";
import { can } from "../caller.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { count, plural, time } from "../format.js";
import { field, fields, numberInput, select } from "../forms.js";
import { use } from "../state.js";
import { button, card, caution, loaded, pagedTable, pageInAddress, soft } from "../ui.js";
import { groupAndTopics } from "./group-actions.js";
import { bodyOf, searchPage } from "./records.js";

const shown = 50;

/** @param {LogRecord} record @param {string} name */
const header = (record, name) => record.headers?.findLast((h) => h.name === `weir-${name}`)?.value;

/** @type {Column<LogRecord>[]} */
const columns = [
  { title: "Set aside", cell: (r) => time(r.time) },
  { title: "From", cell: (r) => `${header(r, "topic")}/${header(r, "partition")} at ${header(r, "offset")}` },
  { title: "Reason", class: "wrap", cell: (r) => header(r, "reason") || "–" },
  { title: "Record", class: "wrap", cell: bodyOf },
];

/** @param {string} url @param {GroupPage} group */
export function deadLetterCard(url, group) {
  const settings = can("admin") && button("Dead-letter settings", () => changeSettings(url));
  const topic = group.dead_letter?.topic;
  if (!topic) return card("Dead letters",
    soft("The group has no dead-letter topic, so a record that always fails holds up its partition."), settings);
  const waiting = group.dead_letters ?? 0;
  return card("Dead letters", [
    group.dead_letters_stopped && caution("Weir has stopped setting records aside, because the consumers crash on every one. Mend them first."),
    soft(`${plural(waiting, "record")} since the last redrive, in `, h("a", { href: href("topics", topic) }, topic), ". The newest are below."),
    can("consume") && letters(topic, group),
  ], settings, can("admin") && waiting > 0 && button("Redrive", () => redrive(url)));
}

/** Reads are billed, so the list is read again only when the count changes. @param {string} topic @param {GroupPage} group */
function letters(topic, group) {
  const url = inLogset("topics", topic, "records");
  const page = use(`${url} ${group.id} ${group.dead_letters}`, (signal) => searchPage(url, { order: "newest", text: group.name }, shown, signal));
  return loaded(page, ({ records }) => {
    const own = records.filter((r) => header(r, "group") === group.name);
    return pagedTable(columns, own, pageInAddress("letters"), { size: 5 });
  });
}

/** @param {string} url */
function changeSettings(url) {
  openDialog({
    title: "Dead-letter settings",
    load: (signal) => groupAndTopics(url, signal),
    content: ({ group, topics }) => fields(
      field("Dead-letter topic", select("topic", [["", "None"], ...topics.filter((name) => !group.topics.includes(name))], group.dead_letter?.topic)),
      field("Deliveries", numberInput("deliveries", group.dead_letter?.max_deliveries, { min: 1, max: 100, placeholder: "No limit" }),
        "A record that crashes this many consumers is set aside.")),
    action: "Save",
    submit(v, { group }) {
      const settings = v.text("topic") ? { topic: v.text("topic"), max_deliveries: v.number("deliveries") } : {};
      return call("PATCH", url, { dead_letter: settings }, group.etag);
    },
  });
}

/** @param {string} url */
function redrive(url) {
  openDialog({
    title: "Redrive the dead letters?",
    danger: true,
    load: (signal) => /** @type {Promise<GroupPage>} */ (get(url, signal)),
    content: (group) => h("p", {}, `All that are waiting, ${count(group.dead_letters ?? 0)} now, are written back to the ends of their topics. `,
      "Every group of those topics reads them."),
    action: "Redrive",
    async submit() {
      let redriven = 0;
      let lost = 0;
      /** @type {{until?: number, done?: boolean, redriven?: number, gaps?: Gap[]}} */
      let reply = {};
      while (!reply.done) {
        reply = await call("POST", `${url}/redrive`, { until: reply.until });
        redriven += reply.redriven ?? 0;
        lost += (reply.gaps ?? []).reduce((sum, gap) => sum + gap.to - gap.from, 0);
      }
      const content = () => [h("p", {}, `${plural(redriven, "record")} written back.`), lost > 0 && caution(`${count(lost)} had already expired.`)];
      openDialog({ title: "Redriven", content });
    },
  });
}
