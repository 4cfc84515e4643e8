// What can be done to a group.

import { visit } from "../address.js";
import { call, get, path } from "../api.js";
import { confirm, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { place, plural } from "../format.js";
import { checkboxes } from "../forms.js";
import { badge, caution, pagedTable, pageInMemory, row, soft } from "../ui.js";
import { topicNames } from "./groups.js";
import { recordColumns } from "./records.js";

/** @param {string} url @param {AbortSignal} signal */
export async function groupAndTopics(url, signal) {
  /** @type {[GroupPage, string[]]} */
  const [group, topics] = await Promise.all([get(url, signal), topicNames(signal)]);
  return { group, topics: [...new Set([...topics, ...group.topics])] };
}

/** @param {string} url */
export function subscribe(url) {
  openDialog({
    title: "Topic Subscription",
    load: (signal) => groupAndTopics(url, signal),
    content({ group, topics }, typed) {
      const removed = group.topics.filter((name) => typed && !typed.all("topic").includes(name));
      return [
        checkboxes("Topics", "topic", topics, group.topics),
        removed.length ? caution(`The group will stop reading ${removed.join(", ")} at once.`)
          : soft("Running consumers take up the change at once."),
      ];
    },
    action: "Save",
    submit: (v, { group }) => call("PATCH", url, { topic_ids: v.all("topic") }, group.etag),
  });
}

/** @type {Column<DialTest["checks"][number]>[]} */
const checkColumns = [
  { title: "Partition", cell: place },
  { title: "Result", class: "wrap", cell: (c) => (c.ok ? badge("readable", "good") : [badge("failed", "bad"), " ", c.error]) },
  { title: "Latency", class: "number", cell: (c) => `${c.latency_ms.toFixed(2)} ms` },
];

/** @param {string} url */
export function dialTest(url) {
  const checksPage = pageInMemory();
  const recordsPage = pageInMemory();
  openDialog({
    title: "Consumption Dial Test",
    wide: true,
    load: () => /** @type {Promise<DialTest>} */ (call("POST", `${url}/dial-test`)),
    content: (test) => [
      row(test.ok ? badge("Passed", "good") : badge("Failed", "bad"), soft("The test joined nothing and committed nothing.")),
      pagedTable(checkColumns, test.checks.toSorted((a, b) => Number(a.ok) - Number(b.ok)), checksPage, { size: 6 }),
      h("h2", {}, "Sample records"),
      pagedTable([{ title: "Topic", cell: (r) => r.topic }, ...recordColumns], test.records, recordsPage,
        { size: 5, whenEmpty: soft(test.ok ? "The topics hold no records." : "None could be read.") }),
    ],
  });
}

/** @param {string} url @param {string} name */
export function removeConsumer(url, name) {
  confirm(`Remove ${name}?`,
    "Its partitions move at once, and what it has not committed is delivered again. A consumer that is still running registers again.",
    "Remove", () => call("DELETE", url + path("consumers", name)));
}

/** @param {string} url @param {string} name */
export function deleteGroup(url, name) {
  openDialog({
    title: `Delete ${name}?`,
    danger: true,
    load: (signal) => /** @type {Promise<GroupPage>} */ (get(url, signal)),
    content: ({ consumers }) => h("p", {}, "Its progress is lost for good. Its topics keep their records. ",
      consumers.length ? `It has ${plural(consumers.length, "running consumer")} now, and all will be cut off.` : "It has no running consumer."),
    action: "Delete group",
    async submit(_, group) {
      await call("DELETE", `${url}?force=${group.consumers.length > 0}`, undefined, group.etag);
      visit("groups");
    },
  });
}
