// One tenant, as an operator sees it.

import { href } from "../address.js";
import { call, get, path } from "../api.js";
import { can } from "../caller.js";
import { confirm, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { use } from "../state.js";
import { button, card, heading, loaded, soft, stats } from "../ui.js";
import { createKeyButton, keyTable } from "./keys.js";
import { quotaFields, quotas, quotasOf } from "./quotas.js";
import { readOffer, standing, tenantFields, tenantSettingsOf } from "./tenants.js";
import { usageCards } from "./usage.js";

/** By id, so that nothing acts on a later tenant of the same name. @param {Tenant} t */
const urlOf = (t) => path("v1", "tenants", t.id);

/** @param {string} name */
export function tenantPage(name) {
  const named = path("v1", "tenants", name);
  /** @type {Resource<Tenant>} */
  const tenant = use(named, (signal) => get(named, signal), 5000);
  const t = tenant.data;
  const about = t && [` · plan ${t.plan} · ${t.regions.join(", ")} `, standing(t)];
  return [
    heading(t?.name ?? name, [h("a", { href: href("tenants") }, "Tenants"), about], t && can("admin") && actions(t)),
    loaded(tenant, drawTenant),
  ];
}

/** @param {Tenant} t */
function drawTenant(t) {
  return [
    stats(...quotas.map(([name, label, format]) => {
      const limit = t.effective_quotas?.[name];
      const unset = name.includes("_bytes") || name.endsWith("_per_second") ? "No limit" : "The default";
      return /** @type {Figure} */ ([label, limit ? format(limit) : unset]);
    })),
    card("Keys", keyTable(urlOf(t)), createKeyButton(urlOf(t))),
    usageCards(urlOf(t)),
  ];
}

/** @param {Tenant} t */
function actions(t) {
  const url = urlOf(t);
  /** @param {string} status @param {string} action @param {string} question @param {string} consequence @param {string} [style] */
  function offer(status, action, question, consequence, style) {
    const change = () => call("PATCH", url, { status }, t.etag);
    return t.status !== status && button(action, () => confirm(question, consequence, action, change), style);
  }
  const onceActive = t.over_spend_limit
    ? "It is over its spend limit, so it still cannot write or create until you raise that."
    : "Its keys can write and create again at once.";
  const unsuspends = t.status === "suspended" ? "This ends its suspension. " : "";
  return [
    button("Quotas", () => setQuotas(url)),
    button("Plan and networks", () => setPlan(url)),
    offer("active", "Reactivate", `Reactivate ${t.name}?`, onceActive, "primary"),
    offer("read_only", "Make read-only", `Make ${t.name} read-only?`, `${unsuspends}It can read, consume and delete, and cannot write or create.`),
    offer("suspended", "Suspend", `Suspend ${t.name}?`, "All its keys are refused within a second. Its data stays, and is still charged for.", "bad"),
  ];
}

/** @param {string} url */
function setQuotas(url) {
  openDialog({
    title: "Quotas",
    load: (signal) => /** @type {Promise<Tenant>} */ (get(url, signal)),
    content: (t) => [soft("Each holds in every region. To allow nothing, make the tenant read-only."), quotaFields(t.quotas, "As the plan")],
    action: "Save",
    submit: (v, t) => call("PATCH", url, { quotas: quotasOf(v) }, t.etag),
  });
}

/** @param {string} url */
function setPlan(url) {
  openDialog({
    title: "Plan and networks",
    load: (signal) => Promise.all([readOffer(signal), /** @type {Promise<Tenant>} */ (get(url, signal))]),
    content: ([offer, t]) => tenantFields(offer, t),
    action: "Save",
    submit: (v, [, t]) => call("PATCH", url, tenantSettingsOf(v, t.regions), t.etag),
  });
}
