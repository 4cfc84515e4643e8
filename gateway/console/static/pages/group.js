// One group: whether it keeps up, who holds what, and why a partition is stuck.

import { get, inLogset, query } from "../api.js";
import { lineChart } from "../chart.js";
import { h, show } from "../dom.js";
import { count, duration, place, short, time } from "../format.js";
import { input, select } from "../forms.js";
import { badge, bar, button, card, empty, heading, pagedTable, repeat, row, soft, stats, weir } from "../ui.js";
import { deleteGroup, dialTest, removeConsumer, reset, subscribe } from "./group-actions.js";
import { diagnose, health, lagTone, oldest } from "./health.js";
import { holders } from "./holders.js";

/** @typedef {{at: number, old: boolean, offsets: Map<string, number>}} Report */

const everyMs = 1500, keptPoints = 400;

/** @type {Page} */
export async function groupPage(signal, name) {
  /** @type {GroupPage} */
  let page = await get(inLogset("groups", name), signal);
  // By id, so that nothing here acts on a later group of the same name.
  const url = inLogset("groups", page.id);
  /** @type {{at: number, value: number}[]} */
  const lags = [];
  /** @type {Map<string, Report>} Each consumer's last answer. */
  const reports = new Map();

  const figures = h("div"), chart = h("div"), picture = h("div", { class: "holders", "data-live": true });
  const nobody = empty("No consumer is running", "Start one, and it appears here.", weir(`consume ${page.topics[0] ?? "TOPIC"} --group ${page.name}`));
  const search = input("search", { type: "search", placeholder: "Partition or consumer", "aria-label": "Find a partition or a consumer", input: () => drawPartitions() });
  const order = select("order", [["name", "By partition"], ["lag", "Most lag first"]], page.partitions.length > 25 ? "lag" : "name");
  order.ariaLabel = "Order";
  order.addEventListener("change", drawPartitions);
  let [mostLag, consumers] = [1, new Map(page.consumers.map((c) => [c.name, c]))];
  const partitions = pagedTable(/** @type {Column<GroupPartition>[]} */ ([
    { title: "Partition", cell: (p) => row(place(p), p.lane === "canary" && badge("canary", "canary")) },
    { title: "Owner", cell: (p) => p.owner ?? "–" },
    { title: "Committed", class: "number", cell: (p) => count(p.committed) },
    { title: "In memory", class: "number", cell: (p) => inMemory(reports.get(p.owner ?? ""), p) },
    { title: "Delivered", class: "number", cell: (p) => count(p.delivered) },
    { title: "End", class: "number", cell: (p) => count(p.end) },
    { title: "Lag", class: "number", cell: (p) => [count(p.lag), " ", bar(0, p.lag / mostLag, lagTone(p.lag_seconds))] },
    { title: "Age", class: "number", cell: (p) => (p.lag ? duration(p.lag_seconds) : "–") },
    { title: "State", cell: (p) => badge(...diagnose(p, consumers.get(p.owner ?? ""))) },
  ]), soft(page.topics.length ? "No partition matches." : "No partitions. Topic Subscription adds some."));
  const events = pagedTable(eventColumns, soft("Nothing has moved yet."), 5);

  function drawPartitions() {
    show(picture, page.consumers.length > 0 && holders(page, search.value.trim(), (consumer) => removeConsumer(url, consumer, load)));
    const found = page.partitions.filter((p) => `${place(p)} ${p.owner ?? ""}`.includes(search.value.trim()));
    partitions.update(order.value === "lag" ? found.sort((a, b) => b.lag - a.lag) : found);
  }
  function draw() {
    if (lags.push({ at: Date.now(), value: page.lag }) > keptPoints) lags.shift();
    [mostLag, consumers] = [page.partitions.reduce((most, p) => Math.max(most, p.lag), 1), new Map(page.consumers.map((c) => [c.name, c]))];
    show(figures, stats(["State", ...health(page)], ["Lag", count(page.lag)], ["Oldest waiting", page.lag ? duration(oldest(page)) : "–"],
      ["Consumers", count(page.consumers.length)], ["Partitions", count(page.partitions.length)]));
    show(chart, lineChart("Lag over time, in records", lags, short));
    for (const name of reports.keys()) if (!consumers.has(name)) reports.delete(name);
    nobody.hidden = page.consumers.length > 0;
    drawPartitions();
    events.update(page.events);
  }
  async function load() {
    page = await get(url, signal);
    draw();
  }
  // Asking wakes every consumer, so it is done less often.
  async function askConsumers() {
    /** @type {{consumers: ConsumerStatus[]}} */
    let status = { consumers: [] };
    try {
      if (page.consumers.length) status = await get(`${url}/status${query({ timeout: 1 })}`, signal);
    } finally {
      for (const report of reports.values()) report.old = true;
      for (const c of status.consumers.filter((c) => c.answered)) {
        reports.set(c.name, { at: Date.now(), old: false, offsets: new Map(c.offsets.map((at) => [place(at), at.offset])) });
      }
      drawPartitions();
    }
  }

  draw();
  return [
    heading(page.name, [h("a", { href: "#/groups" }, "Consumer groups"), ` · ${page.topics.join(", ") || "no topics"} · ${page.strategy}`],
      button("Topic Subscription", () => subscribe(url, page)), button("Consumption Dial Test", () => dialTest(url)),
      button("Reset", () => reset(url, page, load)), button("Delete", () => deleteGroup(url, page), "bad")),
    repeat(everyMs, signal, load), repeat(2 * everyMs, signal, askConsumers), figures,
    card("Who holds what", [picture, nobody], badge("keeping up", "good"), badge("behind", "warn"), badge("far behind", "bad"), search),
    card("Lag since this page was opened", chart),
    card("Partitions", partitions, h("span", {}, order)),
    card("Rebalances", events),
  ];
}

/** @param {Report | undefined} report Its owner's. @param {Ref} partition */
function inMemory(report, partition) {
  const offset = report?.offsets.get(place(partition));
  if (offset === undefined || !report?.old) return count(offset);
  return h("span", { class: "soft", title: `Last reported at ${time(report.at)}` }, badge("old"), " ", count(offset));
}

/** @type {Column<GroupEvent>[]} */
const eventColumns = [
  { title: "Time", cell: (e) => time(e.time) },
  { title: "Cause", cell: (e) => badge(e.cause.replaceAll("_", " "), ["lease_expired", "drain_timeout"].includes(e.cause) ? "warn" : "") },
  { title: "Consumer", cell: (e) => e.consumer ?? "–" },
  { title: "Moves", class: "wrap", cell: describeMoves },
];

/** @param {GroupEvent} event */
function describeMoves(event) {
  const byRoute = Map.groupBy(event.moves, (m) => `${m.from ?? "nobody"} → ${m.to ?? "nobody"}${m.pending ? ", once committed" : ""}`);
  const lines = [...byRoute].map(([route, moves]) => h("div", {}, `${moves.map((m, i) => (m.topic === moves[i - 1]?.topic ? m.partition : place(m))).join(", ")} `, h("span", { class: "soft" }, route)));
  return event.moved ? [lines, event.moved > event.moves.length && soft(`and ${count(event.moved - event.moves.length)} more`)] : "–";
}
