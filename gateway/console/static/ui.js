// The pieces that pages are made of.

import { pause, session } from "./api.js";
import { h, show } from "./dom.js";
import { count } from "./format.js";

/** @param {string} label @param {() => unknown} click @param {string} [style] @param {string} [fullLabel] For a label that repeats. */
export function button(label, click, style, fullLabel) {
  return h("button", { type: "button", class: style, "aria-label": fullLabel, click: () => (async () => click())().catch(report) }, label);
}

/** Tells of a failure that has no place of its own on the page, until the next click or Escape. @param {unknown} error */
function report(error) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  /** @type {HTMLElement} */
  const toast = h("p", { class: "error toast", role: "alert", popover: "auto", toggle: () => toast.matches(":popover-open") || toast.remove() }, messageOf(error));
  document.body.append(toast);
  toast.showPopover();
}

/** @param {Child} label @param {Tone} [tone] */
export const badge = (label, tone = "") => h("span", { class: `badge ${tone}` }, label);

/** @param {Child[]} children */
export const row = (...children) => h("div", { class: "row" }, children);

/** @param {Child[]} children */
export const stack = (...children) => h("div", { class: "stack" }, children);

/** @param {Child[]} children */
export const soft = (...children) => h("p", { class: "soft" }, children);

/** @param {string} title @param {Child} about @param {Child[]} actions */
export function heading(title, about, ...actions) {
  document.title = `${title} · Weir`;
  return h("div", { class: "row spread" }, h("div", { class: "stack tight" }, h("h1", { tabindex: -1 }, title), soft(about)), row(actions));
}

/** @param {string} title @param {Child} content @param {Child[]} actions */
export function card(title, content, ...actions) {
  return h("section", { class: "card stack" }, title && h("div", { class: "row spread" }, h("h2", {}, title), row(actions)), content);
}

/** @param {[label: string, value: Child, tone?: Tone][]} figures */
export function stats(...figures) {
  return h("div", { class: "stats" }, figures.map(([label, value, tone]) =>
    h("div", { class: `card ${tone ?? ""}` }, h("span", { class: "soft" }, label), h("strong", {}, value))));
}

/** A stretch of a track, as fractions of it. @param {number} from @param {number} to @param {Tone} [tone] */
export function bar(from, to, tone = "") {
  const filled = h("span", { "data-stretch": `${from} ${to}`, hidden: !(to > from) });
  Object.assign(filled.style, { left: `${from * 100}%`, width: `${(to - from) * 100}%` });
  return h("span", { class: `bar ${tone}`, "aria-hidden": "true" }, filled);
}

/** @param {string} text */
export function copyable(text) {
  const shown = h("pre", {}, text);
  const copy = button("Copy", async () => {
    // The clipboard is there only on HTTPS and on loopback.
    getSelection()?.selectAllChildren(shown);
    copy.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => undefined) ?? "Selected";
  }, "small");
  return h("div", { class: "command" }, shown, copy);
}

/** A command for the gateway, region and logset on show. Names hold nothing that a shell treats specially. @param {string} words */
export function weir(words) {
  const endpoint = new URL("..", location.href).href.slice(0, -1);
  return [`weir ${words}`, endpoint !== "http://127.0.0.1:7480" && `--endpoint ${endpoint}`,
    session.region && `--region ${session.region}`, session.logset !== "default" && `--logset ${session.logset}`].filter(Boolean).join(" ");
}

/** @param {string} title @param {string} advice @param {string} command */
export const empty = (title, advice, command) => h("div", { class: "stack empty" }, h("b", {}, title), soft(advice), copyable(command));

export const errorBox = () => h("p", { class: "error", role: "alert" });

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @template T @param {Column<T>[]} columns @param {T[]} rows */
export function table(columns, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((c) => h("th", { scope: "col", class: c.class }, c.title)))),
    h("tbody", {}, rows.map((r) => h("tr", {}, columns.map((c) => h("td", { class: c.class, "data-label": c.title }, c.cell(r)))))));
}

/**
 * A table that shows a page of its rows at a time, and keeps its place when they are replaced. Turning a page fires "turn".
 * @template T @param {Column<T>[]} columns @param {Child} [whenEmpty] @param {number} [size]
 */
export function pagedTable(columns, whenEmpty = soft("None."), size = 25) {
  const body = h("div", { class: "scroll", tabindex: 0, "data-live": true }), pager = h("div", { class: "row end" });
  /** @type {T[]} */
  let rows = [];
  let first = 0;
  /** @param {number} wanted */
  function turnTo(wanted) {
    first = Math.max(0, Math.min(wanted, (Math.ceil(rows.length / size) - 1) * size));
    show(body, rows.length ? table(columns, rows.slice(first, first + size)) : whenEmpty);
    pager.hidden = rows.length <= size;
    show(pager, soft(`${count(first + 1)}–${count(Math.min(first + size, rows.length))} of ${count(rows.length)}`),
      turner("Previous", -size), turner("Next", size));
  }
  /** At an end it is dimmed but not disabled, which would drop the focus. @param {string} label @param {number} by */
  function turner(label, by) {
    const control = button(label, () => (turnTo(first + by), element.dispatchEvent(new Event("turn"))), "small");
    control.ariaDisabled = String(first + by < 0 || first + by >= rows.length);
    return control;
  }
  const element = h("div", { class: "stack tight" }, body, pager);
  return Object.assign(element, {
    onShow: () => rows.slice(first, first + size),
    /** @param {T[]} next */
    update(next) {
      rows = next;
      turnTo(first);
      return element;
    },
  });
}

/**
 * Runs a job again and again while its page is on show. The element that it returns tells of a failure.
 * @param {number} ms @param {AbortSignal} signal @param {() => Promise<unknown>} job
 */
export function repeat(ms, signal, job) {
  const problem = errorBox();
  void (async () => {
    for (await pause(ms, signal); !signal.aborted; await pause(ms, signal)) {
      if (document.hidden) continue;
      problem.textContent = await job().then(() => "", (error) => (signal.aborted ? "" : `Not up to date: ${messageOf(error)}`));
    }
  })();
  return problem;
}

/** Draws the page again, from the API. */
export const reload = () => dispatchEvent(new Event("hashchange"));
