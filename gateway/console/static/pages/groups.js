// The list of consumer groups.

import { href, inLogset, param, visit } from "../address.js";
import { call, list } from "../api.js";
import { can } from "../caller.js";
import { openDialog } from "../dialogs.js";
import { count, duration } from "../format.js";
import { checkbox, checkboxes, field, fields, input, matcher, searchBox, select, viewChoice } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, empty, heading, loaded, pagedTable, pageInAddress, row, shortName, soft, weir } from "../ui.js";
import { health } from "./health.js";

/** A group that could not be measured may be the worst, so it comes first. @type {Record<string, (a: Group, b: Group) => number>} */
const orders = {
  age: (a, b) => (b.progress?.lag_seconds ?? Infinity) - (a.progress?.lag_seconds ?? Infinity) || 0,
  lag: (a, b) => (b.progress?.lag ?? Infinity) - (a.progress?.lag ?? Infinity) || 0,
  name: () => 0,
};

export function groupsPage() {
  const url = inLogset("groups");
  /** @type {Resource<Group[]>} */
  const groups = use(url, (signal) => list(url, "groups", signal, { progress: "true" }), 4000);
  const order = Object.hasOwn(orders, param("order")) ? param("order") : "age";
  const matches = matcher();
  const none = empty("No consumer groups yet", "A consumer creates its own group.", weir("consume TOPIC --group my-group --from begin"));
  return [
    heading("Consumer groups", "Each shares its topics' partitions among its consumers, and keeps their progress.",
      can("admin") && button("Create Consumer Group", create, "primary")),
    card("", [
      row(searchBox("Find a group or a topic"),
        viewChoice("order", "Order", [["age", "Furthest behind first"], ["lag", "Most lag first"], ["name", "By name"]], order)),
      loaded(groups, (all, current) => {
        const found = all.filter((g) => matches(g.name, ...g.topics)).sort(orders[order]);
        return pagedTable(columns(current), found, pageInAddress("page"), { whenEmpty: all.length ? soft("No group matches.") : none });
      }),
    ]),
  ];
}

/** @param {boolean} current @returns {Column<Group>[]} */
const columns = (current) => [
  { title: "Group", cell: (g) => shortName(g.name, href("groups", g.name)) },
  { title: "State", cell: (g) => badge(...health(g, current ? g.progress : undefined)) },
  { title: "Lag", class: "number", cell: (g) => count(g.progress?.lag) },
  { title: "Oldest waiting", class: "number", cell: (g) => (g.progress?.lag ? duration(g.progress.lag_seconds) : "–") },
  { title: "Consumers", class: "number", cell: (g) => count(g.progress?.consumers) },
  { title: "Topics", cell: (g) => shortName(g.topics.join(", ") || "–") },
];

/** @param {AbortSignal} signal */
export async function topicNames(signal) {
  /** @type {Topic[]} */
  const topics = await list(inLogset("topics"), "topics", signal);
  return topics.map((t) => t.name);
}

function create() {
  openDialog({
    title: "Create Consumer Group",
    load: topicNames,
    content: (topics) => [
      field("Name", input("name", { required: true })),
      checkboxes("Topics", "topic", topics, []),
      fields(
        field("Start from", select("start", [["", "Where its first consumer says"], ["begin", "The oldest record"], ["end", "New records"]])),
        field("Strategy", select("strategy", [["sticky", "Sticky: fewest moves"], ["range", "Range: same numbers together"]]))),
      checkbox("ordered", "Keep key order across splits and merges", true),
    ],
    action: "Create",
    async submit(v) {
      await call("POST", inLogset("groups"), {
        name: v.text("name"), topic_ids: v.all("topic"), strategy: v.text("strategy"), ordered: Boolean(v.text("ordered")),
        offset_start_time: v.text("start") || undefined,
      });
      visit("groups", v.text("name"));
    },
  });
}
