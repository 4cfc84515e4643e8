// The list of consumer groups.

import { call, get, inLogset, list, path } from "../api.js";
import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { ask, checkbox, checkboxes, field, fields, input, select } from "../forms.js";
import { badge, button, card, empty, heading, pagedTable, repeat, weir } from "../ui.js";
import { health, oldest } from "./health.js";

/** @type {Page} */
export async function groupsPage(signal) {
  /** @type {Map<string, GroupPage>} */
  const pages = new Map();
  /** @type {Group[]} */
  let all = [];
  /** @param {(page: GroupPage) => Child} cell @returns {(group: Group) => Child} */
  const progress = (cell) => (group) => {
    const page = pages.get(group.id);
    return page ? cell(page) : "–";
  };
  const groups = pagedTable(/** @type {Column<Group>[]} */ ([
    { title: "Group", cell: (g) => h("a", { href: `#${path("groups", g.name)}` }, g.name) },
    { title: "State", cell: progress((p) => badge(...health(p))) },
    { title: "Topics", class: "wrap", cell: (g) => g.topics.join(", ") || "–" },
    { title: "Consumers", class: "number", cell: progress((p) => count(p.consumers.length)) },
    { title: "Lag", class: "number", cell: progress((p) => count(p.lag)) },
    { title: "Oldest waiting", class: "number", cell: progress((p) => (p.lag ? duration(oldest(p)) : "–")) },
  ]), empty("No consumer groups yet", "Create one here, or start a consumer, which creates its own.", weir("consume TOPIC --group my-group --from begin")));

  async function load() {
    groups.update(all = await list(inLogset("groups"), "groups", signal));
    await loadProgress();
  }
  // Each group's progress is a call of its own, so only the rows on show have it. One that fails shows none, not an old one.
  async function loadProgress() {
    await Promise.all(groups.onShow().map((g) => get(inLogset("groups", g.id), signal).then((page) => pages.set(g.id, page), () => pages.delete(g.id))));
    groups.update(all);
  }
  groups.addEventListener("turn", loadProgress);
  await load();
  return [
    heading("Consumer groups", "Each shares its topics' partitions among its consumers, and keeps their progress.", button("Create Consumer Group", create, "primary")),
    repeat(4000, signal, load), card("", groups),
  ];
}

/** The boxes for a subscription. @param {string[]} chosen */
export async function topicChoice(chosen) {
  /** @type {Topic[]} */
  const topics = await list(inLogset("topics"), "topics");
  return checkboxes("Topics", "topic", topics.map((t) => t.name), chosen);
}

async function create() {
  ask("Create Consumer Group", [
    field("Name", input("name", { required: true })),
    await topicChoice([]),
    fields(
      field("Start from", select("start", [["", "Where its first consumer says"], ["begin", "The oldest record"], ["end", "New records"]])),
      field("Strategy", select("strategy", [["sticky", "Sticky: fewest moves"], ["range", "Range: same numbers together"]]))),
    checkbox("ordered", "Keep key order across splits and merges", true),
  ], "Create", async (v) => {
    await call("POST", inLogset("groups"), {
      name: v.text("name"), topic_ids: v.all("topic"), strategy: v.text("strategy"), ordered: Boolean(v.text("ordered")),
      offset_start_time: v.text("start") || undefined,
    });
    location.hash = path("groups", v.text("name"));
  });
}
