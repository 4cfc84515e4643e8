// The console's frame: signing in, the top bar, and which page the address names.

import { get, list, path, session } from "./api.js";
import { h, show } from "./dom.js";
import { field, form, input, select } from "./forms.js";
import { groupPage } from "./pages/group.js";
import { groupsPage } from "./pages/groups.js";
import { keysPage } from "./pages/keys.js";
import { tenantPage, tenantsPage } from "./pages/tenants.js";
import { topicPage } from "./pages/topic.js";
import { topicsPage } from "./pages/topics.js";
import { usagePage } from "./pages/usage.js";
import { button, card, heading, messageOf, reload, row, stack } from "./ui.js";

/** @typedef {{slug: string, title: string, all: Page, one?: Page}} Section */

/** @type {[Section, ...Section[]]} */
const tenantSections = [
  { slug: "groups", title: "Consumer groups", all: groupsPage, one: groupPage },
  { slug: "topics", title: "Topics", all: topicsPage, one: topicPage },
  { slug: "keys", title: "Keys", all: keysPage },
  { slug: "usage", title: "Usage", all: usagePage },
];
/** @type {[Section]} */
const operatorSections = [{ slug: "tenants", title: "Tenants", all: tenantsPage, one: tenantPage }];

const top = h("header", { class: "top" }), main = h("main");
const brand = () => h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "Weir");
let visit = new AbortController();

/** @param {Event} [event] */
async function draw(event) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const sections = session.operator ? operatorSections : tenantSections;
  const [, slug, name = ""] = location.hash.split("/");
  const section = sections.find((s) => s.slug === slug) ?? sections[0];
  /** @type {Child} */
  let places, page;
  try {
    if (session.token && !session.operator) places = await placeSwitches(section, signal);
    page = session.token ? await ((name && section.slug === slug && section.one) || section.all)(signal, decodeURIComponent(name)) : signIn();
  } catch (error) {
    page = [heading(section.title, ""), h("p", { class: "error", role: "alert" }, messageOf(error)), row(button("Try again", reload))];
  }
  if (signal.aborted) return;
  const links = sections.map((s) => h("a", { href: `#/${s.slug}`, "aria-current": s === section && "page" }, s.title));
  top.replaceChildren();
  show(top, brand(), session.token && [h("nav", {}, links), row(places, button("Sign out", signOut))]);
  main.replaceChildren(stack(page));
  if (event instanceof HashChangeEvent) scrollTo(0, 0);
  /** @type {HTMLElement | null} */ (main.querySelector(session.token ? "h1" : "input"))?.focus({ preventScroll: true });
}

/** Settles the session's region and logset, and returns their switches. @param {Section} section @param {AbortSignal} signal */
async function placeSwitches(section, signal) {
  /** @param {"region" | "logset"} setting @param {string} label @param {{name: string}[]} items */
  function choice(setting, label, items) {
    const names = items.map((item) => item.name);
    if (!names.includes(session[setting])) session[setting] = names[0] ?? session[setting];
    const control = select(setting, names, session[setting]);
    control.addEventListener("change", () => {
      session[setting] = control.value;
      history.pushState(null, "", `#/${section.slug}`);
      reload();
    });
    return h("label", {}, h("span", {}, label), control);
  }
  /** @type {{regions: {name: string}[]}} */
  const { regions } = await get("/v1/regions", signal);
  const region = choice("region", "Region", regions);
  // The page says why a region cannot be used, and the switch must stay so that one can leave it.
  const logsets = await list(path("v1", "regions", session.region, "logsets"), "logsets", signal).catch(() => []);
  return [region, choice("logset", "Logset", logsets)];
}

function signIn() {
  const key = field("Key", input("token", { type: "password", required: true, placeholder: "ID:SECRET", autocomplete: "current-password" }),
    "A tenant's key or, on the internal listener, the operator's token. It is kept only in this tab.");
  return h("div", { class: "sign-in stack" }, heading("Sign in", "See your topics, and whether your consumers keep up."),
    card("", form(key, h("button", { class: "primary" }, "Sign in"), async (values) => {
      session.token = values.text("token");
      await get("/v1/regions").catch((error) => {
        sessionStorage.clear();
        throw error;
      });
      reload();
    })));
}

function signOut() {
  sessionStorage.clear();
  reload();
}

document.body.replaceChildren(top, main);
addEventListener("hashchange", draw);
addEventListener("signed-out", () => top.querySelector("nav") && signOut());
void draw();
