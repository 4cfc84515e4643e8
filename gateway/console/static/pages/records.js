// Reading and showing records.

import { get, query } from "../api.js";
import { h } from "../dom.js";
import { count, plural, time } from "../format.js";
import { badge, caution, soft } from "../ui.js";

const shownCharacters = 20000;
/** Each call scans for about half a second. After this many, the user is asked whether to go on. */
const callsForAPage = 10;

/** @param {LogRecord} r */
export function bodyOf(r) {
  if (r.null) return badge("null");
  const text = r.body ?? r.text ?? r.base64 ?? "";
  return [
    r.base64 && badge("base64"),
    h("pre", {}, text.slice(0, shownCharacters)),
    text.length > shownCharacters && soft(`and ${plural(text.length - shownCharacters, "character")} more`),
  ];
}

/** @param {LogRecord} r */
function metadataOf(r) {
  const facts = [
    r.key && `key ${r.key}`,
    r.key_base64 && `key ${r.key_base64} (base64)`,
    r.event_time && `event time ${time(r.event_time)}`,
    ...(r.headers ?? []).map((header) => `${header.name}: ${header.null ? "null" : header.value ?? `${header.base64} (base64)`}`),
  ].filter(Boolean);
  return facts.length > 0 && soft(facts.join(" · ").slice(0, shownCharacters));
}

/** @type {Column<LogRecord>[]} */
export const recordColumns = [
  { title: "Received", cell: (r) => time(r.time) },
  { title: "Partition", class: "number", cell: (r) => r.partition },
  { title: "Offset", class: "number", cell: (r) => count(r.offset) },
  { title: "Record", class: "wrap", cell: (r) => [metadataOf(r), bodyOf(r)] },
];

/** @param {Gap[]} gaps */
export function gapNotice(gaps) {
  const missing = gaps.reduce((sum, gap) => sum + gap.to - gap.from, 0);
  const cause = gaps.some((gap) => gap.reason === "damaged") ? "damage" : "retention";
  return missing > 0 && caution(`${plural(missing, "record")} could not be read, because of ${cause}.`);
}

/**
 * Reads until it has size records, the range ends, or it has tried for long enough.
 * @param {string} url @param {Params} search @param {number} size @param {AbortSignal} signal
 */
export async function searchPage(url, search, size, signal) {
  /** @type {SearchReply} */
  let page = { records: [], gaps: [], done: false, next: String(search.after ?? ""), remaining: 0, as_of: 0 };
  for (let calls = 0; calls < callsForAPage && !page.done && page.records.length < size; calls++) {
    /** @type {SearchReply} */
    const more = await get(url + query({ ...search, after: page.next, limit: size - page.records.length }), signal);
    page = { ...more, records: [...page.records, ...more.records], gaps: [...page.gaps, ...more.gaps] };
  }
  return page;
}
