// The pieces that pages are made of.

import { param, setParams } from "./address.js";
import { h, svg } from "./dom.js";
import { count } from "./format.js";
import { messageOf } from "./messages.js";
import { redraw } from "./state.js";

/** The failure of a button that has no place of its own on the page for one. It lasts until the next click. */
let toastText = "";
addEventListener("click", () => {
  toastText = "";
}, { capture: true });

export const toast = () => toastText && h("p", { class: "error toast", role: "alert" }, toastText);

/** @param {string} label @param {() => unknown} act @param {string} [style] @param {string} [fullLabel] For a label that repeats. */
export function button(label, act, style, fullLabel) {
  async function click() {
    try {
      await act();
    } catch (error) {
      toastText = messageOf(error);
    }
    redraw();
  }
  return h("button", { type: "button", class: style, "aria-label": fullLabel, click }, label);
}

/** @param {Child} label @param {Tone} [tone] */
export const badge = (label, tone = "") => h("span", { class: `badge ${tone}` }, label);

/** @param {Child[]} children */
export const row = (...children) => h("div", { class: "row" }, children);

/** @param {Child[]} children */
export const stack = (...children) => h("div", { class: "stack" }, children);

/** @param {Child[]} children */
export const soft = (...children) => h("p", { class: "soft" }, children);

/** @param {Child[]} children */
export const caution = (...children) => h("p", { class: "caution", role: "alert" }, children);

/** @param {Child[]} children */
export const errorBox = (...children) => h("p", { class: "error", role: "alert" }, children);

/** A long name is cut short, so that it pushes nothing out of view. @param {string} name @param {string} [href] */
export const shortName = (name, href) => h(href ? "a" : "span", { class: "name", title: name, href }, name);

/** @param {string} title @param {Child} about @param {Child[]} actions */
export function heading(title, about, ...actions) {
  document.title = `${title} · Weir`;
  return h("div", { class: "row spread" }, h("div", { class: "stack tight" }, h("h1", { tabindex: -1 }, title), soft(about)), row(actions));
}

/** @param {string} title @param {Child} content @param {Child[]} actions */
export function card(title, content, ...actions) {
  return h("section", { class: "card stack" }, title && h("div", { class: "row spread" }, h("h2", {}, title), row(actions)), content);
}

/** @param {Figure[]} figures */
export function stats(...figures) {
  return h("div", { class: "stats" }, figures.map(([label, value, tone, below]) =>
    h("div", { class: `card ${tone ?? ""}` }, h("span", { class: "soft" }, label), h("strong", {}, value), below)));
}

/** A stretch of a track, as fractions of it. @param {number} from @param {number} to @param {Tone} [tone] */
export function bar(from, to, tone = "") {
  const stretch = to > from && svg("rect", { x: from * 100, width: Math.max((to - from) * 100, 2), height: 1 });
  return svg("svg", { class: `bar ${tone}`, viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" }, stretch);
}

let lastCopied = "";

/** @param {string} text */
export function copyable(text) {
  async function copy() {
    if (!navigator.clipboard) throw new Error("The browser lets only HTTPS pages copy. Select the text instead.");
    await navigator.clipboard.writeText(text);
    lastCopied = text;
  }
  return h("div", { class: "command" }, h("pre", {}, text), button(lastCopied === text ? "Copied" : "Copy", copy, "small"));
}

export const endpoint = () => new URL("..", location.href).href.slice(0, -1);

/** A command for the gateway, region and logset on show. Names hold nothing that a shell treats specially. @param {string} words */
export function weir(words) {
  return [
    `weir ${words}`,
    endpoint() !== "http://127.0.0.1:7480" && `--endpoint ${endpoint()}`,
    param("region") && `--region ${param("region")}`,
    !["", "default"].includes(param("logset")) && `--logset ${param("logset")}`,
  ].filter(Boolean).join(" ");
}

/** @param {string} title @param {string} advice @param {string} command */
export const empty = (title, advice, command) => h("div", { class: "stack empty" }, h("b", {}, title), soft(advice), copyable(command));

/**
 * Draws a resource, or says why it cannot. What is out of date is marked as that.
 * @template T @param {import("./state.js").Resource<T>} resource @param {(data: T, current: boolean) => Child} draw
 */
export function loaded(resource, draw) {
  const { data, problem } = resource;
  if (data === undefined && !problem) return soft("Loading…");
  if (data === undefined) return stack(errorBox(messageOf(problem)), row(button("Try again", () => resource.restart())));
  return stack(problem ? errorBox(`Not up to date. ${messageOf(problem)}`) : null,
    h("div", { class: problem ? "stack stale" : "stack" }, draw(data, !problem)));
}

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {Child} [whenEmpty] */
export function table(columns, rows, whenEmpty = soft("None.")) {
  if (!rows.length) return whenEmpty;
  return h("div", { class: "scroll", tabindex: 0 }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((c) => h("th", { scope: "col", class: c.class }, c.title)))),
    h("tbody", {}, rows.map((r) => h("tr", {}, columns.map((c) => h("td", { class: c.class, "data-label": c.title }, c.cell(r))))))));
}

/** The page of a table, kept in the address. @param {string} name @returns {Paging} */
export const pageInAddress = (name) => ({ page: Number(param(name)) || 1, turnTo: (page) => setParams({ [name]: page > 1 ? page : "" }) });

/** The page of a table in a dialog. @returns {Paging} */
export function pageInMemory() {
  const paging = { page: 1, turnTo: (/** @type {number} */ page) => void (paging.page = page) };
  return paging;
}

/** @template T @param {Column<T>[]} columns @param {T[]} rows @param {Paging} paging @param {{whenEmpty?: Child, size?: number}} [options] */
export function pagedTable(columns, rows, paging, { whenEmpty, size = 25 } = {}) {
  const pages = Math.ceil(rows.length / size);
  const page = Math.max(1, Math.min(Math.floor(paging.page), pages));
  const first = (page - 1) * size;
  /** At an end it is dimmed but not disabled, which would drop the focus. @param {string} label @param {number} to */
  function turner(label, to) {
    const exists = to >= 1 && to <= pages;
    return Object.assign(button(label, () => exists && paging.turnTo(to), "small"), { ariaDisabled: String(!exists) });
  }
  const span = soft(`${count(first + 1)}–${count(Math.min(first + size, rows.length))} of ${count(rows.length)}`);
  return h("div", { class: "stack tight" },
    table(columns, rows.slice(first, first + size), whenEmpty),
    pages > 1 && h("div", { class: "row end" }, span, turner("Previous", page - 1), turner("Next", page + 1)));
}
