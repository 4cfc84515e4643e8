// The cluster's nodes, copies and damage.

import { get } from "../api.js";
import { count } from "../format.js";
import { use } from "../state.js";
import { badge, card, copyable, heading, loaded, shortName, soft, stats, table, weir } from "../ui.js";

/** @param {ClusterNode} node @returns {[string, Tone]} */
function stateOf(node) {
  if (!node.alive) return ["Not answering", "bad"];
  if (node.leaving) return ["Leaving", "warn"];
  if (node.problem) return ["Has a problem", "bad"];
  return node.caught_up ? ["Up", "good"] : ["Catching up", "warn"];
}

/** @param {boolean} current @returns {Column<ClusterNode>[]} */
const nodeColumns = (current) => [
  { title: "Node", cell: (n) => shortName(n.name) },
  { title: "State", cell: (n) => (current ? badge(...stateOf(n)) : badge("Unknown")) },
  { title: "Version", cell: (n) => n.version || "–" },
  { title: "Copies", class: "number", cell: (n) => count(n.copies) },
  { title: "Leads", class: "number", cell: (n) => count(n.leaders) },
  { title: "Problem", class: "wrap", cell: (n) => n.problem ?? "–" },
];

/** @type {Column<Cluster["damage"][number]>[]} */
const damageColumns = [
  { title: "Stream", cell: (d) => d.stream },
  { title: "Node", cell: (d) => d.node ?? "–" },
  { title: "Cause", class: "wrap", cell: (d) => d.reason },
];

export function clusterPage() {
  /** @type {Resource<Cluster>} */
  const cluster = use("/v1/cluster", (signal) => get("/v1/cluster", signal), 3000);
  return [heading("Cluster", "The nodes, and the copies of the data on them."), loaded(cluster, drawCluster)];
}

/** @param {Cluster} cluster @param {boolean} current */
function drawCluster(cluster, current) {
  /** @type {Figure} */
  const state = !current ? ["State", "Unknown", "warn"] : cluster.healthy ? ["State", "Healthy", "good"] : ["State", "Not healthy", "bad"];
  return [
    stats(state, ["Nodes", count(cluster.nodes.length)], ["Streams", count(cluster.streams)],
      ["Short of copies", count(cluster.under_replicated), cluster.under_replicated ? "bad" : ""], ["Moving", count(cluster.moving)]),
    card("Nodes", table(nodeColumns(current), cluster.nodes)),
    card("Damage", [table(damageColumns, cluster.damage, soft("None has been found.")), cluster.damage.length > 0 && copyable(weir("repair"))]),
  ];
}
