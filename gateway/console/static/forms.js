// Forms and their controls.

import { param, setParams } from "./address.js";
import { h } from "./dom.js";
import { soft } from "./ui.js";

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) => h("label", { class: "field" }, label, control, hint && h("small", {}, hint));

/** @param {Child[]} children */
export const fields = (...children) => h("div", { class: "fields" }, children);

/** @param {string} name @param {import("./dom.js").Attributes} [more] */
export const input = (name, more) => h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });

/** @param {string} name @param {number | undefined} value @param {import("./dom.js").Attributes} [more] */
export const numberInput = (name, value, more) => input(name, { type: "number", min: 0, value, ...more });

/** @param {string} name @param {string | undefined} text @param {import("./dom.js").Attributes} [more] */
export const textarea = (name, text, more) => h("textarea", { name, rows: 4, spellcheck: "false", ...more }, text);

/** @param {string} name @param {Choice[]} options @param {string} [chosen] @param {import("./dom.js").Attributes} [more] */
export function select(name, options, chosen, more) {
  return h("select", { name, value: chosen, ...more }, options.map((option) => {
    const [value, label] = typeof option === "string" ? [option, option] : option;
    return h("option", { value, selected: value === chosen }, label);
  }));
}

/** @param {string} name @param {string} label @param {boolean} checked @param {string} [value] */
export const checkbox = (name, label, checked, value) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, value, checked }), label);

/** @param {string} legend @param {string} name @param {string[]} options @param {string[]} chosen */
export function checkboxes(legend, name, options, chosen) {
  const boxes = options.map((option) => checkbox(name, option, chosen.includes(option), option));
  return h("fieldset", {}, h("legend", {}, legend), boxes.length ? h("div", { class: "choices" }, boxes) : soft("None yet."));
}

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** A box whose text is the address's search. Typing in it goes back to the first page. @param {string} label */
export function searchBox(label) {
  const search = (/** @type {Event} */ event) => setParams({ search: valueOf(event), page: "" }, { replace: true });
  return input("search", { type: "search", placeholder: label, "aria-label": label, value: param("search"), input: search });
}

/** Returns a test of whether any of some texts holds the address's search, in any case. */
export function matcher() {
  const sought = param("search").trim().toLowerCase();
  return (/** @type {(string | undefined)[]} */ ...texts) => texts.some((text) => text?.toLowerCase().includes(sought));
}

/**
 * A choice that is kept in the address.
 * @param {string} name @param {string} label @param {Choice[]} options @param {string} chosen @param {Params} [also] What else a change sets.
 */
export function viewChoice(name, label, options, chosen, also) {
  const change = (/** @type {Event} */ event) => setParams({ [name]: valueOf(event), page: "", ...also });
  return h("span", {}, select(name, options, chosen, { "aria-label": label, change }));
}

/** What a form holds. */
export class Values {
  /** @param {HTMLFormElement} form */
  constructor(form) { this.data = new FormData(form); }
  /** @param {string} name */
  text(name) { return String(this.data.get(name) ?? "").trim(); }
  /** Zero if it is empty. @param {string} name */
  number(name) { return Number(this.text(name)); }
  /** @param {string} name */
  all(name) { return this.data.getAll(name).map(String); }
  /** Its items, which commas or spaces separate. @param {string} name */
  words(name) { return this.text(name).split(/[\s,]+/).filter(Boolean); }
  /** A local time, in UNIX milliseconds. @param {string} name */
  time(name) { return this.text(name) ? new Date(this.text(name)).getTime() : undefined; }
}

/** @param {(values: Values) => unknown} submit @param {Child[]} children */
export function form(submit, ...children) {
  /** @param {Event} event */
  function send(event) {
    event.preventDefault();
    submit(new Values(/** @type {HTMLFormElement} */ (event.currentTarget)));
  }
  return h("form", { class: "stack", submit: send }, children);
}
