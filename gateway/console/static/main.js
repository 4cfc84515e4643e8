// The console's frame: the top bar, and which page the address names.

import { address, href, param, setParams } from "./address.js";
import { get, list, path, query, session } from "./api.js";
import { can, canForTenant, useCaller } from "./caller.js";
import { closeDialog, dialogElement, drawDialog } from "./dialogs.js";
import { h, show } from "./dom.js";
import { select, valueOf } from "./forms.js";
import { accountPage } from "./pages/account.js";
import { clusterPage } from "./pages/cluster.js";
import { connectPage } from "./pages/connect.js";
import { groupPage } from "./pages/group.js";
import { groupsPage } from "./pages/groups.js";
import { invoicesPage } from "./pages/invoices.js";
import { keysPage } from "./pages/keys.js";
import { operatorsPage } from "./pages/operators.js";
import { plansPage } from "./pages/plans.js";
import { tenantPage } from "./pages/tenant.js";
import { tenantsPage } from "./pages/tenants.js";
import { topicPage } from "./pages/topic.js";
import { topicsPage } from "./pages/topics.js";
import { usagePage } from "./pages/usage.js";
import { signInPage, signOut } from "./sign-in.js";
import { start, use } from "./state.js";
import { button, loaded, row, toast } from "./ui.js";

/** @typedef {{slug: string, title: string, all: () => Child, one?: (name: string) => Child, offered?: () => boolean}} Section */

/** @type {[Section, ...Section[]]} */
const tenantSections = [
  { slug: "groups", title: "Consumer groups", all: groupsPage, one: groupPage },
  { slug: "topics", title: "Topics", all: topicsPage, one: topicPage },
  { slug: "connect", title: "Connect", all: connectPage },
  { slug: "keys", title: "Keys", all: keysPage, offered: () => can("admin") },
  { slug: "account", title: "Account", all: accountPage, offered: () => canForTenant("view") },
  { slug: "usage", title: "Usage", all: usagePage, offered: () => canForTenant("view") },
];
/** @type {[Section, ...Section[]]} */
const operatorSections = [
  { slug: "tenants", title: "Tenants", all: tenantsPage, one: tenantPage },
  { slug: "invoices", title: "Invoices", all: invoicesPage },
  { slug: "plans", title: "Plans", all: plansPage },
  { slug: "operators", title: "Operators", all: operatorsPage },
  { slug: "cluster", title: "Cluster", all: clusterPage },
];

const top = h("header", { class: "top" });
const main = h("main");
const brand = () => h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Weir");
let focusedView = "";

function draw() {
  const { section, name } = address();
  const view = [Boolean(session.token), section, name, param("region"), param("logset")].join("/");
  const { bar, page } = session.token ? signedIn() : { bar: null, page: signInPage() };
  show(top, brand(), bar);
  show(main, h("div", { class: "stack", "data-key": view }, page), toast());
  drawDialog();

  const first = /** @type {HTMLElement | null} */ (main.querySelector(session.token ? "h1" : "input"));
  if (!first || view === focusedView) return;
  focusedView = view;
  scrollTo(0, 0);
  first.focus({ preventScroll: true });
}

/** @returns {{bar: Child, page: Child}} */
function signedIn() {
  const { section: slug, name } = address();
  const sections = session.operator ? operatorSections : tenantSections;
  const offered = sections.filter((s) => s.offered?.() ?? true);
  const section = offered.find((s) => s.slug === slug) ?? sections[0];
  const links = offered.map((s) => h("a", { href: href(s.slug), "aria-current": s === section && "page" }, s.title));
  const bar = [h("nav", {}, links), row(!session.operator && placeSwitches(section), button("Sign out", () => signOut()))];

  const caller = useCaller();
  if (!caller.data) return { bar, page: loaded(caller, () => null) };
  if (!session.operator && !param("region")) return { bar, page: loaded(useRegions(), () => "This key reaches no region.") };
  if (!session.operator && !param("logset")) return { bar, page: loaded(useLogsets(), () => "This key reaches no logset in this region.") };
  return { bar, page: name && section.slug === slug && section.one ? section.one(name) : section.all() };
}

/** @returns {import("./state.js").Resource<{name: string}[]>} */
const useRegions = () => use("region names", async (signal) => /** @type {{regions: Region[]}} */ (await get("/v1/regions", signal)).regions);

/** @returns {import("./state.js").Resource<{name: string}[]>} */
function useLogsets() {
  const url = path("v1", "regions", param("region"), "logsets");
  return use(url, (signal) => list(url, "logsets", signal), 60000);
}

/** Gives the address a region and a logset if it has none, and returns their switches. @param {Section} section */
function placeSwitches(section) {
  /** @param {"region" | "logset"} setting @param {string} label @param {{name: string}[]} items */
  function choice(setting, label, items) {
    const names = items.map((item) => item.name);
    if (!param(setting) && names.length) setParams({ [setting]: names.includes("default") ? "default" : names[0] }, { replace: true });
    /** @param {Event} event */
    function change(event) {
      location.hash = path(section.slug) + query({ region: param("region"), [setting]: valueOf(event) });
    }
    // The switch must stay even where the place cannot be used, so that one can leave it.
    const options = [...new Set([...names, param(setting)])].filter(Boolean);
    return h("label", {}, h("span", {}, label), select(setting, options, param(setting), { change }));
  }
  return [choice("region", "Region", useRegions().data ?? []), param("region") && choice("logset", "Logset", useLogsets().data ?? [])];
}

document.body.replaceChildren(top, main, dialogElement);
addEventListener("hashchange", closeDialog);
addEventListener("key-refused", () => signOut("You have been signed out, because the key has been revoked or has expired."));
start(draw);
