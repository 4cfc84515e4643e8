// Showing records, and browsing a topic's.

import { ApiError, pause } from "../api.js";
import { h, show } from "../dom.js";
import { count, plural, time } from "../format.js";
import { field, fields, input, select, Values } from "../forms.js";
import { badge, button, empty, errorBox, messageOf, pagedTable, row, soft, weir } from "../ui.js";
import { batch, Search } from "./search.js";

const shownCharacters = 20000;

/** @param {Child} whenEmpty @param {number} size */
export function recordTable(whenEmpty, size) {
  return pagedTable(/** @type {Column<LogRecord>[]} */ ([
    { title: "Received", cell: (r) => time(r.time) },
    { title: "Partition", class: "number", cell: (r) => r.partition },
    { title: "Offset", class: "number", cell: (r) => count(r.offset) },
    { title: "Record", class: "wrap", cell: (r) => [r.key && soft(`key ${r.key}`), r.base64 && badge("base64"), content(r.body ?? r.text ?? r.base64 ?? "")] },
  ]), whenEmpty, size);
}

/** @param {string} text */
function content(text) {
  return [h("pre", {}, text.slice(0, shownCharacters)), text.length > shownCharacters && soft(`and ${plural(text.length - shownCharacters, "character")} more`)];
}

/** @param {string} url @param {Topic} topic @param {AbortSignal} pageSignal */
export function recordBrowser(url, topic, pageSignal) {
  const unwritten = topic.partitions.every((p) => p.end === 1);
  const records = recordTable(unwritten ? empty("No records yet", "Write a test record, or send a file.", weir(`write ${topic.name} app.log`)) : soft("No records."), 10);
  const filter = input("query", { class: "code", placeholder: 'op_eq(v("level"), "error")' });
  const problem = errorBox(), mistake = h("pre", { class: "error", role: "alert" }), status = h("div", { class: "row soft", role: "status" });
  const tail = button("Live tail", () => start(tail.ariaPressed !== "true"));
  const controls = h("form", { class: "stack", submit: (event) => (event.preventDefault(), start(false)) },
    fields(field("Partition", select("partition", [["", "All"], ...topic.partitions.map((p) => String(p.partition))])),
      field("From", input("from", { type: "datetime-local", step: 1 })), field("To", input("to", { type: "datetime-local", step: 1 }))),
    field("Filter", filter), mistake, row(h("button", {}, "Search"), tail, status));
  let running = new AbortController();

  /** @param {boolean} live */
  function start(live) {
    running.abort();
    running = new AbortController();
    [tail.ariaPressed, filter.ariaInvalid, problem.textContent, mistake.textContent] = [String(live), "false", "", ""];
    void run(new Search(url, new Values(controls), live), AbortSignal.any([running.signal, pageSignal]));
  }
  /** @param {Search} search @param {AbortSignal} signal */
  async function run(search, signal) {
    try {
      show(status, search.tail ? "Waiting for records…" : "Searching…");
      for (const had = search.found.length; search.more && (search.newestFirst || search.found.length < had + batch); ) {
        await search.step(signal);
        records.update(search.found);
        if (!search.tail) continue;
        show(status, search.found.length ? `Live, newest first${search.skipped ? ". Too busy to show every record: add a filter." : ""}` : "Waiting for records…");
        await pause(1000, signal);
      }
      show(status, `${plural(search.found.length, "record")}, ${search.newestFirst ? "newest" : "oldest"} first`,
        search.more && button("Find more", () => run(search, signal), "small"));
    } catch (error) {
      if (signal.aborted) return;
      show(status);
      tail.ariaPressed = "false";
      if (error instanceof ApiError && error.code === "invalid_query") pointAt(error.message);
      else problem.textContent = messageOf(error);
    }
  }
  /** Shows a mistake under the place where it is. @param {string} message */
  function pointAt(message) {
    const column = Number(/column (\d+)/.exec(message)?.[1] ?? 1), text = [...filter.value.trim()];
    filter.ariaInvalid = "true";
    show(mistake, text.slice(0, column - 1).join(""), h("mark", {}, text[column - 1] ?? " "), text.slice(column).join(""), "\n", message);
  }

  start(false);
  return [controls, problem, records];
}
