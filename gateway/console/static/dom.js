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
 * An element whose data-key differs is replaced whole.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  patchChildren(parent, nodes(children));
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

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/** @param {Element} element @param {Element} next */
function patch(element, next) {
  const valueHasChanged = element.getAttribute("value") !== next.getAttribute("value");
  for (const name of element.getAttributeNames()) {
    if (!next.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  for (const event of events) Reflect.set(element, `on${event}`, Reflect.get(next, `on${event}`));
  patchChildren(element, [...next.childNodes]);
  if (valueHasChanged && (element instanceof HTMLInputElement || element instanceof HTMLSelectElement)) {
    const value = next.getAttribute("value") ?? "";
    if (element.value !== value) element.value = value;
  }
}
