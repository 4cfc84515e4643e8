// The picture of which consumer holds which partition.

import { h } from "../dom.js";
import { count, duration, place, plural } from "../format.js";
import { badge, button } from "../ui.js";
import { lagTone } from "./health.js";

const fewConsumers = 12;

/** @param {GroupPage} page @param {string} sought @param {((name: string) => void) | false} remove */
export function holders(page, sought, remove) {
  const held = Map.groupBy(page.partitions, (p) => p.owner ?? "");
  /** @param {GroupPartition} p */
  const chip = (p) => h("span", {
    class: `chip ${lagTone(p.lag_seconds)}${p.moving_to ? " moving" : ""}${p.lane === "canary" ? " lane" : ""}`,
    title: `${place(p)}: lag ${count(p.lag)}${p.lag ? `, ${duration(p.lag_seconds)}` : ""}${p.moving_to ? `; moving to ${p.moving_to}` : ""}`,
  }, page.topics.length > 1 ? place(p) : p.partition);
  /** @param {string} name @param {Tone} tone @param {GroupPartition[]} partitions @param {Child} badges @param {Child} action */
  const holder = (name, tone, partitions, badges, action) => h("div", { class: `holder stack ${tone}` },
    h("div", { class: "row spread" }, h("b", { title: name }, name), action),
    h("div", { class: "row chips" }, partitions.map(chip)),
    h("div", { class: "row chips soft" },
      `${plural(partitions.length, "partition")} · lag ${count(partitions.reduce((sum, p) => sum + p.lag, 0))}`, badges));

  // A partition that has been read to its end needs no owner.
  const unowned = (held.get("") ?? []).filter((p) => p.lag || p.kept_for);
  // When there are too many to take in at once, those in trouble come first. Grades change seldom, so cards stay put.
  const trouble = (/** @type {Consumer} */ c) => (page.consumers.length <= fewConsumers ? 0
    : Math.max(0, ...(held.get(c.name) ?? []).map((p) => ["good", "warn", "bad"].indexOf(lagTone(p.lag_seconds)))));
  const found = page.consumers.filter((c) => c.name.includes(sought) || held.get(c.name)?.some((p) => place(p).includes(sought)));
  const byLane = found.sort((a, b) =>
    trouble(b) - trouble(a) || a.lane.localeCompare(b.lane) || a.name.localeCompare(b.name, "en", { numeric: true }));
  return [
    unowned.length > 0 && holder("No owner", "bad", unowned, null, null),
    byLane.map((c) => holder(c.name, c.lane === "canary" ? "canary" : "", held.get(c.name) ?? [],
      tags(c), remove && button("Remove", () => remove(c.name), "small", `Remove ${c.name}`))),
  ];
}

/** @param {Consumer} c */
function tags(c) {
  return [
    c.lane === "canary" && badge("canary", "canary"),
    c.assignment === "client" && badge("claims"),
    c.kafka && h("span", { title: `Client id ${c.kafka.client_id}` }, badge("Kafka", "accent")),
    c.query && h("span", { title: c.query }, badge("filter")),
  ];
}
