// The operator's list of tenants, and onboarding.

import { href, param } from "../address.js";
import { get, query, send } from "../api.js";
import { can } from "../caller.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { count, time } from "../format.js";
import { checkbox, checkboxes, field, fields, input, searchBox, select } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, empty, heading, loaded, pagedTable, pageInAddress, row, shortName, soft, weir } from "../ui.js";
import { showSecret } from "./keys.js";
import { quotaFields, quotasOf } from "./quotas.js";

const listed = 1000;

/** @param {Tenant} t */
export function standing(t) {
  if (t.status === "active") return t.over_spend_limit ? badge("over its spend limit", "warn") : badge("active", "good");
  return t.status === "read_only" ? badge("read-only", "warn") : badge(t.status, "bad");
}

/** @type {Column<Tenant>[]} */
const columns = [
  { title: "Tenant", cell: (t) => shortName(t.name, href("tenants", t.name)) },
  { title: "Status", cell: standing },
  { title: "Plan", cell: (t) => shortName(t.plan) },
  { title: "External id", cell: (t) => shortName(t.external_id ?? "–") },
  { title: "Regions", cell: (t) => shortName(t.regions.join(", ")) },
  { title: "Created", cell: (t) => time(t.created_at) },
];

export function tenantsPage() {
  const search = param("search").trim();
  const url = `/v1/tenants${query({ text: search, limit: listed })}`;
  /** @type {Resource<{tenants: Tenant[], next?: string}>} */
  const found = use(url, (signal) => get(url, signal), 10000);
  const whenEmpty = search ? soft("No tenant matches.")
    : empty("No tenants yet", "Onboard one here, or from the command line.", weir("tenant create acme"));
  return [
    heading("Tenants", "Your customers. Each sees only its own topics and groups.", can("admin") && button("Onboard a tenant", onboard, "primary")),
    card("", [
      row(searchBox("Name, id or label")),
      loaded(found, ({ tenants, next }) => [
        pagedTable(columns, tenants, pageInAddress("page"), { whenEmpty }),
        next && soft(`These are the first ${count(listed)} by name. Search for any other.`),
      ]),
    ]),
  ];
}

/** @typedef {{plans: string[], regions: string[]}} Offer What a tenant can be given. */

/** @param {AbortSignal} signal @returns {Promise<Offer>} */
export async function readOffer(signal) {
  /** @type {[{plans: Plan[]}, {regions: Region[]}]} */
  const [{ plans }, { regions }] = await Promise.all([get("/v1/plans", signal), get("/v1/regions", signal)]);
  return { plans: plans.map((p) => p.name), regions: regions.map((r) => r.name) };
}

/** @param {Offer} offer @param {Tenant} [t] */
export function tenantFields(offer, t) {
  return [
    fields(
      field("Plan", select("plan", [...new Set([...offer.plans, t?.plan ?? "default"])], t?.plan ?? "default")),
      field("Monthly spend limit", input("spend", { value: t?.spend_limit, inputmode: "decimal", placeholder: "None" })),
      field("External id", input("external", { value: t?.external_id, placeholder: "None" })),
      field("Allowed addresses", input("cidrs", { value: t?.allowed_cidrs?.join(", "), placeholder: "Any" }), "Ranges, on the public network.")),
    checkboxes("Regions", "region", [...new Set([...offer.regions, ...(t?.regions ?? [])])], t?.regions ?? offer.regions),
    checkbox("public", "Allow calls from the public network", t?.public_access ?? true),
  ];
}

/**
 * Regions are sent only if they were changed, so that a tenant of all regions gets later ones too.
 * @param {import("../forms.js").Values} v @param {string[]} regions
 */
export function tenantSettingsOf(v, regions) {
  const chosen = v.all("region");
  if (!chosen.length) throw new Error("Choose a region at least.");
  return {
    plan: v.text("plan"), spend_limit: v.text("spend"), external_id: v.text("external"), allowed_cidrs: v.words("cidrs"),
    public_access: Boolean(v.text("public")), regions: chosen.toSorted().join() === regions.toSorted().join() ? undefined : chosen,
  };
}

function onboard() {
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-"); // so that a repeat after a lost reply gives the same key
  openDialog({
    title: "Onboard a tenant",
    load: readOffer,
    content: (offer) => [field("Name", input("name", { required: true })), tenantFields(offer),
      h("h2", {}, "Quotas"), quotaFields(undefined, "As the plan")],
    action: "Onboard",
    async submit(v, offer) {
      const body = JSON.stringify({ name: v.text("name"), ...tenantSettingsOf(v, offer.regions), quotas: quotasOf(v) });
      const { key } = JSON.parse((await send("POST", "/v1/tenants", { body, headers: { "Idempotency-Key": attempt } })).text);
      showSecret("key", `${key.id}:${key.secret}`);
    },
  });
}
