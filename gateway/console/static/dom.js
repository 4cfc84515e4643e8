// Building the page. Strings only ever become text nodes and attribute values, so users' text stays text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes A function listens for the event of its name. @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined) return [];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * Replaces what an element shows, unless that would change nothing or undo a selection or a click. Focus returns to the
 * control with the same label, so a page that updates by itself still works by keyboard.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const next = fill(/** @type {Element} */ (parent.cloneNode()), {}, children);
  const selection = getSelection();
  const inUse = (selection?.type === "Range" && parent.contains(selection.anchorNode)) || parent.querySelector(":is(a, button):active");
  if (next.isEqualNode(parent) || (inUse && parent.closest("[data-live]"))) return;
  const label = (/** @type {Element} */ e) => e.getAttribute("aria-label") ?? e.textContent;
  const focused = document.activeElement && parent.contains(document.activeElement) ? label(document.activeElement) : null;
  parent.replaceChildren(...next.childNodes);
  if (focused === null) return;
  const controls = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button"));
  [...controls].find((e) => label(e) === focused)?.focus({ preventScroll: true });
}
