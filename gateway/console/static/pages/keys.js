// A tenant's keys, as the tenant or an operator sees them.

import { call, list, path, session } from "../api.js";
import { can, useCaller } from "../caller.js";
import { confirm, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { time } from "../format.js";
import { checkboxes, field, fields, input, matcher, searchBox } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, copyable, heading, loaded, pagedTable, pageInAddress, row, shortName, soft } from "../ui.js";

const reaches = /** @type {const} */ (["logsets", "topics", "groups"]);

export function keysPage() {
  return [
    heading("Keys", "To rotate a key, create another, move your programs to it, and revoke the old one.", createKeyButton("/v1")),
    card("", keyTable("/v1")),
  ];
}

/** @param {string} what @param {string} secret */
export function showSecret(what, secret) {
  openDialog({ title: `Copy the ${what} now`, content: () => [soft("It is not shown again."), copyable(secret)] });
}

/** @param {string} base What /keys is under. */
export function keyTable(base) {
  const url = `${base}/keys`;
  /** @type {Resource<Key[]>} */
  const keys = use(url, (signal) => list(url, "keys", signal), 10000);
  /** @type {Column<Key>[]} */
  const columns = [
    { title: "Id", cell: (k) => h("code", {}, k.id) },
    { title: "Name", cell: (k) => shortName(k.name ?? "–") },
    { title: "Scopes", cell: (k) => row(k.scopes.map((s) => badge(s, s === "admin" ? "accent" : ""))) },
    { title: "Limited to", class: "wrap",
      cell: (k) => reaches.flatMap((what) => (k[what] ? `${what} ${k[what].join(", ")}` : [])).join("; ") || "–" },
    { title: "Created", cell: (k) => time(k.created_at) },
    { title: "Expires", cell: expiry },
    { title: "", class: "number", cell: (k) => can("admin") && button("Revoke", () => revoke(url, k), "small bad", `Revoke ${k.id}`) },
  ];
  const matches = matcher();
  return [
    row(searchBox("Find a key")),
    loaded(keys, (all) => {
      const whenEmpty = soft(all.length ? "No key matches." : "No keys, so the tenant cannot sign in.");
      return pagedTable(columns, all.filter((k) => matches(k.id, k.name)), pageInAddress("keys"), { whenEmpty });
    }),
  ];
}

/** @param {Key} key */
function expiry({ expires_at: at }) {
  if (!at) return "Never";
  return at <= Date.now() ? row(badge("expired", "bad"), time(at)) : time(at);
}

/** @param {string} url @param {Key} key */
function revoke(url, key) {
  const own = session.token.startsWith(`${key.id}:`) ? " You are signed in with it, and will be signed out." : "";
  confirm(`Revoke ${key.name ? `${key.name} (${key.id})` : key.id}?`, `Every program that uses it is refused within a second.${own}`, "Revoke",
    () => call("DELETE", url + path(key.id)));
}

/** @param {string} base */
export const createKeyButton = (base) => can("admin") && button("Create key", () => create(`${base}/keys`), "primary");

/** A key cannot create one that reaches more than itself, so the form starts from its limits. @param {string} url */
function create(url) {
  const own = useCaller().data;
  const limit = (/** @type {typeof reaches[number]} */ what) => input(what, { value: own?.[what]?.join(", "), placeholder: "All" });
  openDialog({
    title: "Create key",
    content: () => [
      fields(field("Name", input("name", { placeholder: "log-shipper" })), field("Expires", input("expires", { type: "datetime-local" }))),
      checkboxes("Scopes", "scope", ["write", "consume", "view", "admin"], ["write"]),
      field("Logsets", limit("logsets")),
      fields(
        field("Topics", limit("topics"), "Names, or prefixes such as app-*."),
        field("Groups", limit("groups"), "Likewise.")),
    ],
    action: "Create",
    async submit(v) {
      const limits = Object.fromEntries(reaches.filter((what) => v.text(what)).map((what) => [what, v.words(what)]));
      /** @type {{id: string, secret: string}} */
      const key = await call("POST", url, { name: v.text("name"), scopes: v.all("scope"), expires_at: v.time("expires"), ...limits });
      showSecret("key", `${key.id}:${key.secret}`);
    },
  });
}
