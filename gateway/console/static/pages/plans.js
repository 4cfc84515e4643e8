// Plans: named sets of quotas and prices.

import { call, get, path } from "../api.js";
import { can } from "../caller.js";
import { confirm, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { field, fields, input, matcher, searchBox } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, heading, loaded, pagedTable, pageInAddress, row, shortName, soft } from "../ui.js";
import { quotaFields, quotas, quotasOf } from "./quotas.js";

/** @type {[meter: string, label: string][]} */
const meters = [
  ["write_bytes", "GiB written"],
  ["read_bytes_public", "GiB read in public"],
  ["read_bytes_internal", "GiB read internally"],
  ["requests", "Million requests"],
  ["storage_byte_hours", "GiB-day stored"],
  ["partition_hours", "Partition-day"],
];

/** @param {AbortSignal} signal */
const readPlans = async (signal) => /** @type {{plans: Plan[]}} */ (await get("/v1/plans", signal)).plans;

/** @param {Plan} plan */
const describeQuotas = ({ quotas: set }) =>
  quotas.flatMap(([name, label, format]) => (set?.[name] ? `${label} ${format(set[name])}` : [])).join(", ");

/** @param {Plan} plan */
const describePrices = ({ prices }) => meters.flatMap(([meter, label]) => (prices?.[meter] ? `${label} ${prices[meter]}` : [])).join(", ");

/** @type {Column<Plan>[]} */
const columns = [
  { title: "Plan", cell: (p) => row(shortName(p.name), p.source === "file" && badge("from the file")) },
  { title: "Quotas", class: "wrap", cell: (p) => describeQuotas(p) || "The defaults" },
  { title: "Prices", class: "wrap", cell: (p) => [describePrices(p) || "The defaults", p.region_prices && soft("Some regions have their own.")] },
  { title: "Currency", cell: (p) => p.currency ?? "–" },
  { title: "", cell: (p) => can("admin") && p.source !== "file" && planButtons(p) },
];

export function plansPage() {
  const matches = matcher();
  const plans = use("/v1/plans", readPlans, 10000);
  return [
    heading("Plans", "A change holds at once, for every tenant on the plan.", can("admin") && button("Create plan", () => edit(""), "primary")),
    card("", [row(searchBox("Find a plan")), loaded(plans, (all) => pagedTable(columns, all.filter((p) => matches(p.name)), pageInAddress("page")))]),
  ];
}

/** @param {Plan} plan */
function planButtons({ name, source }) {
  const remove = () => confirm(`Delete ${name}?`, "This is refused while a tenant is on the plan.", "Delete plan",
    () => call("DELETE", path("v1", "plans", name)));
  return h("div", { class: "row end" },
    button("Change", () => edit(name), "small", `Change ${name}`),
    source === "api" && button("Delete", remove, "small bad", `Delete ${name}`));
}

/** @param {string} name Empty for a new plan. */
function edit(name) {
  openDialog({
    title: name ? `Change ${name}` : "Create plan",
    load: async (signal) => ({ plan: (await readPlans(signal)).find((p) => p.name === name) }),
    content: ({ plan }) => [
      fields(!name && field("Name", input("name", { required: true })),
        field("Currency", input("currency", { value: plan?.currency, placeholder: "The default" }))),
      h("h2", {}, "Prices"),
      fields(meters.map(([meter, label]) =>
        field(label, input(`price_${meter}`, { value: plan?.prices?.[meter], inputmode: "decimal", placeholder: "The default" })))),
      h("h2", {}, "Quotas"),
      quotaFields(plan?.quotas, "The default"),
    ],
    action: "Save",
    async submit(v, { plan }) {
      const target = name || v.text("name");
      // The call replaces a plan whole, and has no precondition.
      const now = (await readPlans(new AbortController().signal)).find((p) => p.name === target);
      if (JSON.stringify(now) !== JSON.stringify(plan)) {
        throw new Error(`Nothing was done, because ${target} ${plan ? "has changed meanwhile" : "already exists"}.`);
      }
      const prices = Object.fromEntries(meters.map(([meter]) => [meter, v.text(`price_${meter}`)]).filter(([, price]) => price));
      await call("PUT", path("v1", "plans", target),
        { currency: v.text("currency"), prices, region_prices: plan?.region_prices, quotas: quotasOf(v) });
    },
  });
}
