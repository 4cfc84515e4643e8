// The operator's pages: onboarding, suspension and quotas.

import { call, get, list, path } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, time } from "../format.js";
import { ask, checkbox, confirm, field, fields, input, numberInput } from "../forms.js";
import { badge, button, card, empty, heading, pagedTable, reload, soft, stats, weir } from "../ui.js";
import { keyTable, showSecret } from "./keys.js";
import { usageCards } from "./usage.js";

/** @type {[name: string, label: string, format: (n: number) => string][]} */
const quotas = [
  ["write_bytes_per_second", "Write bytes/s", bytes], ["read_bytes_per_second", "Read bytes/s", bytes],
  ["requests_per_second", "Requests/s", count], ["storage_bytes", "Bytes stored", bytes],
  ["partitions", "Partitions", count], ["groups", "Groups", count],
];

/** @param {Tenant} t */
const status = (t) => badge(t.status, t.status === "active" ? "good" : "bad");

/** @param {Tenant} [t] */
const accessFields = (t) => [
  fields(field("Plan", input("plan", { value: t?.plan ?? "default", required: true })),
    field("Allowed addresses", input("cidrs", { value: t?.allowed_cidrs?.join(", "), placeholder: "Any" }), "Ranges, on the public network.")),
  checkbox("public", "Allow calls from the public network", t?.public_access ?? true),
];

/** @param {import("../forms.js").Values} v */
const accessOf = (v) => ({ plan: v.text("plan"), allowed_cidrs: v.words("cidrs"), public_access: Boolean(v.text("public")) });

/** @type {Page} */
export async function tenantsPage(signal) {
  const tenants = pagedTable(/** @type {Column<Tenant>[]} */ ([
    { title: "Tenant", cell: (t) => h("a", { href: `#${path("tenants", t.name)}` }, t.name) },
    { title: "Status", cell: status },
    { title: "Plan", cell: (t) => t.plan },
    { title: "Regions", cell: (t) => t.regions.join(", ") },
    { title: "Networks", cell: (t) => (t.public_access ? "Public and internal" : "Internal only") },
    { title: "Created", cell: (t) => time(t.created_at) },
  ]), empty("No tenants yet", "Onboard one here, or from the command line.", weir("tenant create acme")));
  const load = async () => tenants.update(await list("/v1/tenants", "tenants", signal));
  function onboard() {
    ask("Onboard a tenant", [fields(field("Name", input("name", { required: true })), field("Regions", input("regions", { placeholder: "All" }))), accessFields()],
      "Onboard", async (v) => {
        /** @type {{key: {id: string, secret: string}}} */
        const { key } = await call("POST", "/v1/tenants", { name: v.text("name"), regions: v.text("regions") ? v.words("regions") : undefined, ...accessOf(v) });
        showSecret(key);
        await load();
      });
  }
  return [heading("Tenants", "Your customers. Each sees only its own topics and groups.", button("Onboard a tenant", onboard, "primary")), card("", await load())];
}

/** @type {Page} */
export async function tenantPage(signal, name) {
  const url = path("v1", "tenants", name);
  /** @type {Tenant} */
  const t = await get(url, signal);
  /** @param {object} settings */
  const change = (settings) => call("PATCH", url, settings).then(reload);
  const setQuotas = () => ask("Quotas", [
    soft("Each holds in every region. An empty one is the plan's."),
    fields(quotas.map(([quota, label]) => field(label, numberInput(quota, t.quotas?.[quota], { placeholder: "As the plan" })))),
  ], "Save", (v) => change({ quotas: Object.fromEntries(quotas.map(([quota]) => [quota, v.number(quota)])) }));
  const standing = t.status === "active"
    ? button("Suspend", () => confirm(`Suspend ${t.name}?`, "All its keys are refused within a second. Its data stays, and is still charged for.", "Suspend", () => change({ status: "suspended" })), "bad")
    : button("Reactivate", () => ask(`Reactivate ${t.name}?`, soft("Its keys work again at once."), "Reactivate", () => change({ status: "active" })), "primary");
  return [
    heading(t.name, [h("a", { href: "#/tenants" }, "Tenants"), ` · plan ${t.plan} · ${t.regions.join(", ")} `, status(t)],
      button("Quotas", setQuotas), button("Plan and networks", () => ask("Plan and networks", accessFields(t), "Save", (v) => change(accessOf(v)))), standing),
    stats(...quotas.map(([quota, label, format]) => {
      const limit = t.effective_quotas?.[quota];
      return /** @type {[string, string]} */ ([label, limit ? format(limit) : "No limit"]);
    })),
    card("Keys", ...await keyTable(url, signal)), await usageCards(url, signal),
  ];
}
