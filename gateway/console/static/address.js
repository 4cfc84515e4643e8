// The address holds the view: #/SECTION/NAME?region=…&logset=…, and then the page's own search and place in its lists.

import { path, query } from "./api.js";
import { redraw } from "./state.js";

export function address() {
  const [route = "", search = ""] = location.hash.split(/\?(.*)/);
  const [, section = "", name = ""] = route.split("/");
  return { section, name: new URLSearchParams(`name=${name}`).get("name") ?? "", params: Object.fromEntries(new URLSearchParams(search)) };
}

/** @param {string} name */
export const param = (name) => address().params[name] ?? "";

/** The address of another page in the same region and logset. @param {string[]} parts */
export const href = (...parts) => `#${path(...parts)}${query({ region: param("region"), logset: param("logset") })}`;

/** @param {string[]} parts */
export function visit(...parts) {
  location.hash = href(...parts);
}

/** Changes the view within this page. With replace, Back does not stop at the old one. @param {Params} changes */
export function setParams(changes, { replace = false } = {}) {
  const next = (location.hash.split("?")[0] || "#/") + query({ ...address().params, ...changes });
  history[replace || next === location.hash ? "replaceState" : "pushState"](null, "", next);
  redraw();
}

/** A path of the API, in the logset on show. @param {(string | number)[]} parts */
export const inLogset = (...parts) => path("v1", "regions", param("region"), "logsets", param("logset"), ...parts);
