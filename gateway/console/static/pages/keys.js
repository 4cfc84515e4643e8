// A tenant's keys, as the tenant or the operator sees them.

import { call, list, path, session } from "../api.js";
import { h } from "../dom.js";
import { time } from "../format.js";
import { ask, checkboxes, confirm, field, fields, input, notice } from "../forms.js";
import { badge, button, card, copyable, heading, pagedTable, row, soft } from "../ui.js";

/** @type {Page} */
export async function keysPage(signal) {
  const [keys, create] = await keyTable("/v1", signal);
  return [heading("Keys", "To rotate a key, create another, move your programs to it, and revoke the old one.", create), card("", keys)];
}

/** @param {{id: string, secret: string}} key */
export function showSecret(key) {
  notice("Copy the key now", [soft("Its secret is not shown again."), copyable(`${key.id}:${key.secret}`)]);
}

/** @param {string} base What /keys is under. @param {AbortSignal} signal @returns {Promise<[table: Child, create: Child]>} */
export async function keyTable(base, signal) {
  const url = `${base}/keys`;
  const keys = pagedTable(/** @type {Column<Key>[]} */ ([
    { title: "Id", cell: (k) => h("code", {}, k.id) },
    { title: "Name", cell: (k) => k.name ?? "–" },
    { title: "Scopes", cell: (k) => row(k.scopes.map((s) => badge(s, s === "admin" ? "accent" : ""))) },
    { title: "Logsets", cell: (k) => k.logsets?.join(", ") ?? "All" },
    { title: "Created", cell: (k) => time(k.created_at) },
    { title: "Expires", cell: (k) => (k.expires_at ? time(k.expires_at) : "Never") },
    { title: "", class: "number", cell: (k) => button("Revoke", () => revoke(k), "small bad", `Revoke ${k.id}`) },
  ]), soft("No keys. Create one, so that the tenant can sign in."));
  const load = async () => keys.update(await list(url, "keys", signal));

  /** @param {Key} key */
  function revoke(key) {
    const own = session.token.startsWith(`${key.id}:`) ? " You are signed in with it, and will be signed out." : "";
    confirm(`Revoke ${key.name ? `${key.name} (${key.id})` : key.id}?`, `Every program that uses it is refused within a second.${own}`, "Revoke", () => call("DELETE", url + path(key.id)).then(load));
  }
  function create() {
    ask("Create key", [
      field("Name", input("name", { placeholder: "log-shipper" })),
      checkboxes("Scopes", "scope", ["write", "consume", "view", "admin"], ["write"]),
      fields(field("Logsets", input("logsets", { placeholder: "All" })), field("Expires", input("expires", { type: "datetime-local" }))),
    ], "Create", async (v) => {
      const logsets = v.words("logsets");
      showSecret(await call("POST", url, { name: v.text("name"), scopes: v.all("scope"), logsets: logsets.length ? logsets : undefined, expires_at: v.time("expires") }));
      await load();
    });
  }
  return [await load(), button("Create key", create, "primary")];
}
