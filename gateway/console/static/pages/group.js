// One group: whether it keeps up, who holds what, and why a partition is stuck.

import { href, inLogset, param } from "../address.js";
import { get, query } from "../api.js";
import { can } from "../caller.js";
import { h } from "../dom.js";
import { count, duration, place, time } from "../format.js";
import { matcher, searchBox, viewChoice } from "../forms.js";
import { use } from "../state.js";
import { badge, bar, button, card, caution, empty, heading, loaded, pagedTable, pageInAddress, row, shortName, soft, stats, weir } from "../ui.js";
import { deadLetterCard } from "./dead-letters.js";
import { deleteGroup, dialTest, removeConsumer, subscribe } from "./group-actions.js";
import { diagnose, health, lagTone, progressOf } from "./health.js";
import { historyCards } from "./history.js";
import { holders } from "./holders.js";
import { reset } from "./reset.js";

/** @typedef {Map<string, {at: number, old: boolean, offsets: Map<string, number>}>} Reports Each consumer's last answer. */

const everyMs = 1500;

/** @param {string} name */
export function groupPage(name) {
  const named = inLogset("groups", name);
  /** @type {Resource<GroupPage>} */
  const group = use(named, (signal) => get(named, signal), everyMs);
  const page = group.data;
  const about = page && ` · ${page.topics.join(", ") || "no topics"} · ${page.strategy}`;
  return [
    heading(page?.name ?? name, [h("a", { href: href("groups") }, "Consumer groups"), about], page && actions(page)),
    loaded(group, drawGroup),
  ];
}

/** By id, so that nothing acts on a later group of the same name. @param {Group} group */
const urlOf = (group) => inLogset("groups", group.id);

/** @param {GroupPage} page */
function actions(page) {
  const url = urlOf(page);
  return [
    can("admin") && button("Topic Subscription", () => subscribe(url)),
    can("consume") && button("Consumption Dial Test", () => dialTest(url)),
    can("admin") && button("Reset", () => reset(url, page.name)),
    can("admin") && button("Delete", () => deleteGroup(url, page.name), "bad"),
  ];
}

/** @param {GroupPage} page @param {boolean} current */
function drawGroup(page, current) {
  const url = urlOf(page);
  const progress = progressOf(page);
  const remove = can("admin") && ((/** @type {string} */ consumer) => removeConsumer(url, consumer));
  const picture = page.consumers.length
    ? h("div", { class: "holders" }, holders(page, param("search").trim(), remove))
    : empty("No consumer is running", "Start one, and it appears here.", weir(`consume ${page.topics[0] ?? "TOPIC"} --group ${page.name}`));
  return [
    page.deleted_topics && caution(`These topics were deleted while the group read them: ${page.deleted_topics.join(", ")}.`),
    stats(["State", ...health(page, current ? progress : undefined)], ["Lag", count(page.lag)],
      ["Oldest waiting", page.lag ? duration(progress.lag_seconds) : "–"],
      ["Consumers", count(page.consumers.length)], ["Partitions", count(page.partitions.length)]),
    card("Who holds what", picture,
      badge("keeping up", "good"), badge("behind", "warn"), badge("far behind", "bad"), searchBox("Partition or consumer")),
    historyCards(url, page.events),
    partitionCard(page, current),
    deadLetterCard(url, page),
    card("Rebalances", pagedTable(eventColumns, page.events, pageInAddress("rebalances"),
      { size: 5, whenEmpty: soft("None are on record. The record starts again when Weir's Redis restarts.") })),
  ];
}

/** @param {GroupPage} page @param {boolean} current */
function partitionCard(page, current) {
  const order = param("order") || (page.partitions.length > 25 ? "lag" : "name");
  const matches = matcher();
  const found = page.partitions.filter((p) => matches(place(p), p.owner));
  if (order === "lag") found.sort((a, b) => b.lag - a.lag);
  const mostLag = page.partitions.reduce((most, p) => Math.max(most, p.lag), 1);
  const consumers = new Map(page.consumers.map((c) => [c.name, c]));
  const reports = page.consumers.length && (can("consume") || can("view")) ? useReports(urlOf(page)) : undefined;
  /** @type {Column<GroupPartition>[]} */
  const columns = [
    { title: "Partition", cell: (p) => row(shortName(place(p)), p.lane === "canary" && badge("canary", "canary")) },
    { title: "Owner", cell: (p) => shortName(p.owner ?? "–") },
    { title: "State", cell: (p) => (current ? badge(...diagnose(p, consumers.get(p.owner ?? ""))) : badge("Unknown")) },
    { title: "Lag", class: "number", cell: (p) => [count(p.lag), " ", bar(0, p.lag / mostLag, lagTone(p.lag_seconds))] },
    { title: "Age", class: "number", cell: (p) => (p.lag ? duration(p.lag_seconds) : "–") },
    { title: "Committed", class: "number", cell: (p) => count(p.committed) },
    { title: "In memory", class: "number", cell: (p) => inMemory(reports, p) },
    { title: "Delivered", class: "number", cell: (p) => count(p.delivered) },
    { title: "End", class: "number", cell: (p) => count(p.end) },
  ];
  const whenEmpty = soft(page.topics.length ? "No partition matches." : "No partitions, since the group has no topics.");
  return card("Partitions", pagedTable(columns, found, pageInAddress("page"), { whenEmpty }),
    viewChoice("order", "Order", [["name", "By partition"], ["lag", "Most lag first"]], order));
}

/** Asking wakes every consumer, so it is done less often. @param {string} url @returns {Resource<Reports>} */
function useReports(url) {
  return use(`${url}/status`, async (signal, earlier) => {
    /** @type {{consumers: ConsumerStatus[]}} */
    const status = await get(`${url}/status${query({ timeout: 1 })}`, signal);
    /** @type {Reports} */
    const reports = new Map();
    for (const c of status.consumers) {
      const last = earlier?.get(c.name);
      if (c.answered) reports.set(c.name, { at: Date.now(), old: false, offsets: new Map(c.offsets.map((at) => [place(at), at.offset])) });
      else if (last) reports.set(c.name, { ...last, old: true });
    }
    return reports;
  }, 2 * everyMs);
}

/** @param {Resource<Reports> | undefined} reports @param {GroupPartition} partition */
function inMemory(reports, partition) {
  const report = reports?.data?.get(partition.owner ?? "");
  const offset = report?.offsets.get(place(partition));
  if (!report || offset === undefined || !(report.old || reports?.problem)) return count(offset);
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
  const lines = [...byRoute].map(([route, moves]) => {
    const places = moves.map((m, i) => (m.topic === moves[i - 1]?.topic ? m.partition : place(m)));
    return h("div", {}, `${places.join(", ")} `, h("span", { class: "soft" }, route));
  });
  return event.moved ? [lines, event.moved > event.moves.length && soft(`and ${count(event.moved - event.moves.length)} more`)] : "–";
}
