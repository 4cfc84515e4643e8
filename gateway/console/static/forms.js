// Forms and dialogs.

import { h } from "./dom.js";
import { button, errorBox, messageOf, soft } from "./ui.js";

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) => h("label", { class: "field" }, label, control, hint && h("small", {}, hint));

/** @param {Child[]} children */
export const fields = (...children) => h("div", { class: "fields" }, children);

/** @param {string} name @param {import("./dom.js").Attributes} [more] */
export const input = (name, more) => h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });

/** @param {string} name @param {number | undefined} value @param {import("./dom.js").Attributes} [more] */
export const numberInput = (name, value, more) => input(name, { type: "number", min: 0, value, ...more });

/** @param {string} name @param {(string | [value: string, label: string])[]} options @param {string} [chosen] */
export function select(name, options, chosen) {
  return h("select", { name }, options.map((option) => {
    const [value, label] = typeof option === "string" ? [option, option] : option;
    return h("option", { value, selected: value === chosen }, label);
  }));
}

/** @param {string} name @param {string} label @param {boolean} checked @param {string} [value] */
export const checkbox = (name, label, checked, value) => h("label", { class: "check" }, h("input", { type: "checkbox", name, value, checked }), label);

/** @param {string} legend @param {string} name @param {string[]} options @param {string[]} chosen */
export function checkboxes(legend, name, options, chosen) {
  return h("fieldset", {}, h("legend", {}, legend), options.length ? h("div", { class: "choices" }, options.map((o) => checkbox(name, o, chosen.includes(o), o))) : soft("None yet."));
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
  /** A local time as RFC 3339. @param {string} name */
  time(name) { return this.text(name) ? new Date(this.text(name)).toISOString() : undefined; }
}

/**
 * A form that shows why submit failed, and cannot be sent twice at once.
 * @param {Child} content @param {Child} buttons @param {(values: Values) => Promise<unknown>} submit
 */
export function form(content, buttons, submit) {
  const problem = errorBox();
  const element = h("form", { class: "stack" }, content, problem, h("div", { class: "row end actions" }, buttons));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    problem.textContent = await (async () => submit(new Values(element)))().then(() => "", messageOf);
    element.ariaBusy = "false";
  });
  return element;
}

/** @param {string} title @param {(close: () => void) => Child} content @param {string} [style] */
function open(title, content, style) {
  /** @type {HTMLDialogElement} */
  const element = h("dialog", { class: style, "aria-label": title, close: () => element.remove() });
  element.append(h("div", { class: "stack" }, h("h2", {}, title), content(() => element.close())));
  document.body.append(element);
  element.showModal();
}

/** Shows something until it is closed. @param {string} title @param {Child} content @param {string} [style] */
export function notice(title, content, style) {
  open(title, (close) => [content, h("div", { class: "row end actions" }, button("Close", close, "primary"))], style);
}

/**
 * Asks for values, and closes once submit has succeeded, unless that gives false.
 * @param {string} title @param {Child} content @param {string | HTMLButtonElement} action @param {(values: Values) => Promise<unknown>} submit
 */
export function ask(title, content, action, submit) {
  const go = typeof action === "string" ? h("button", { class: "primary" }, action) : action;
  open(title, (close) => form(content, [button("Cancel", close), go], async (values) => (await submit(values)) === false || close()));
}

/** Asks before something that cannot be undone. Focus starts on Cancel. @param {string} title @param {Child} consequence @param {string} action @param {(values: Values) => Promise<unknown>} submit */
export function confirm(title, consequence, action, submit) {
  ask(title, typeof consequence === "string" ? h("p", {}, consequence) : consequence, h("button", { class: "primary bad" }, action), submit);
}
