// Searching a topic. The search and its place are in the address.

import { param, setParams } from "../address.js";
import { ApiError } from "../api.js";
import { h } from "../dom.js";
import { count, localInput, plural } from "../format.js";
import { field, fields, form, input, select, Values } from "../forms.js";
import { use } from "../state.js";
import { button, empty, loaded, row, soft, table, weir } from "../ui.js";
import { gapNotice, recordColumns, searchPage } from "./records.js";
import { liveTail } from "./tail.js";

const pageSize = 25;

/** Counts the presses of Search, each of which reads afresh. */
let searches = 0;

/** @param {string} url The topic's. @param {Topic} topic */
export function recordBrowser(url, topic) {
  const live = param("live");
  /** @param {Values} v @param {string} mode */
  function begin(v, mode) {
    searches++;
    setParams({
      text: v.text("text"), query: v.text("query"), from: v.time("from"), to: v.time("to"), order: v.text("order"),
      after: "", page: "", live: mode,
    });
  }
  /** @param {Event} event */
  function startTail(event) {
    begin(new Values(/** @type {HTMLFormElement} */ (/** @type {HTMLButtonElement} */ (event.currentTarget).form)), "on");
  }
  const controls = form((v) => begin(v, ""),
    fields(
      field("Text", input("text", { value: param("text") }), "In the key, headers or body. Case matters."),
      field("From", input("from", { type: "datetime-local", step: 1, value: localInput(param("from")) }), "Included, by time of receipt."),
      field("To", input("to", { type: "datetime-local", step: 1, value: localInput(param("to")) }), "Excluded."),
      field("Order", select("order", [["newest", "Newest first"], ["oldest", "Oldest first"]], param("order") || "newest"))),
    field("Filter", input("query", { class: "code", value: param("query"), placeholder: 'op_eq(v("level"), "error")' })),
    row(h("button", {}, "Search"), h("button", { type: "button", "aria-pressed": String(live === "on"), click: startTail }, "Live tail")));
  const match = { text: param("text"), query: param("query") };
  return [controls, live ? liveTail(`${url}/records`, match, searches) : results(`${url}/records`, match, topic)];
}

/** @param {string} url @param {Params} match @param {Topic} topic */
function results(url, match, topic) {
  const search = { ...match, start_time: param("from"), end_time: param("to"), order: param("order") || "newest", after: param("after") };
  const page = use(JSON.stringify([url, search, searches]), (signal) => searchPage(url, search, pageSize, signal));
  if (page.error instanceof ApiError && page.error.code === "invalid_query") return pointAt(page.error);
  const unwritten = topic.partitions.every((p) => p.end === 1);
  const none = unwritten ? empty("No records yet", "Write a test record, or send a file.", weir(`write ${topic.name} app.log`)) : soft("No records.");
  return loaded(page, ({ records, gaps, done, next, remaining }) => [
    gapNotice(gaps),
    table(recordColumns, records, done ? none : soft("None so far.")),
    h("div", { class: "row end" },
      h("span", { class: "soft", role: "status" }, `${plural(records.length, "record")} on this page, ${search.order} first. `,
        done ? "There are no more." : `${count(remaining)} left to search.`),
      search.after && button("First page", () => setParams({ after: "" }), "small"),
      !done && button("Find more", () => setParams({ after: next }), "small")),
  ]);
}

/** Shows a filter's mistake under the place where it is. @param {ApiError} error */
function pointAt(error) {
  const column = Number(/column (\d+)/.exec(error.message)?.[1] ?? 1);
  const text = [...param("query")];
  return h("pre", { class: "error", role: "alert" },
    text.slice(0, column - 1).join(""), h("mark", {}, text[column - 1] ?? " "), text.slice(column).join(""), "\n", error.message);
}
