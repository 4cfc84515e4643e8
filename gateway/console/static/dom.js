// Building the page. Strings only ever become text nodes and attribute values, so users' text stays text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

const events = ["click", "input", "change", "submit"];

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
    if (typeof value === "function") Reflect.set(element, `on${name}`, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** What is left out keeps its place, so that what follows it is not taken for something new. @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return [child === false || child === null || child === undefined || child === "" ? new Comment() : new Text(String(child))];
}

/**
 * Makes an element show these children, changing only what differs. So focus, a selection and what has been typed outlast a redraw.
 * An element that stands for something else is replaced whole, so a click that has begun on it does nothing.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, nodes(children));
  if (focused && !focused.isConnected) refocus(parent, focused);
}

/** The focus follows a link or a button whose row has moved. @param {Element} parent @param {Element} gone */
function refocus(parent, gone) {
  const key = keyOf(gone);
  if (key === null) return;
  const controls = /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button")]);
  controls.find((control) => keyOf(control) === key)?.focus({ preventScroll: true });
}

/** @param {Element} parent @param {Node[]} wanted */
function patchChildren(parent, wanted) {
  const shown = [...parent.childNodes];
  for (const extra of shown.slice(wanted.length)) extra.remove();
  wanted.forEach((next, i) => {
    const node = shown[i];
    if (!node) parent.append(next);
    else if (node.nodeName !== next.nodeName || keyOf(node) !== keyOf(next)) node.replaceWith(next);
    else if (node instanceof Element && next instanceof Element) patch(node, next);
    else if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue;
  });
}

/** What a node stands for: a link for its page, a button for its full label, and any other for its data-key. @param {Node} node */
function keyOf(node) {
  if (node instanceof HTMLAnchorElement) return node.getAttribute("href")?.split("?")[0] ?? null;
  if (node instanceof HTMLButtonElement) return node.ariaLabel;
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @param {Element} element @param {Element} next */
function patch(element, next) {
  const control = element instanceof HTMLInputElement || element instanceof HTMLSelectElement ? element : undefined;
  const valueHasChanged = element.getAttribute("value") !== next.getAttribute("value");
  // A list's choice is set again even if it has not changed, since its options may have moved.
  const value = valueHasChanged ? next.getAttribute("value") ?? "" : control?.value ?? "";
  for (const name of element.getAttributeNames()) {
    if (!next.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const attribute of next.attributes) {
    if (element.getAttribute(attribute.name) !== attribute.value) element.setAttribute(attribute.name, attribute.value);
  }
  for (const event of events) Reflect.set(element, `on${event}`, Reflect.get(next, `on${event}`));
  patchChildren(element, [...next.childNodes]);
  if (control && control.value !== value) control.value = value;
}
