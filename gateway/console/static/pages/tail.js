// The live tail. It reads pages and not events, since a page says how far behind it is.

import { param, setParams } from "../address.js";
import { get, query } from "../api.js";
import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { use } from "../state.js";
import { badge, button, loaded, pagedTable, pageInAddress, row, soft } from "../ui.js";
import { gapNotice, recordColumns } from "./records.js";

const kept = 1000;
/** Well within the time after which a reply counts as late. */
const waitSeconds = 3;

/** @typedef {{since: number, next: string, records: LogRecord[], gaps: Gap[], seen: number, remaining: number}} Tail Newest first. */

/** @param {string} url @param {Params} match @param {number} run Another number starts afresh. */
export function liveTail(url, match, run) {
  /** @type {Resource<Tail>} */
  const tail = use(JSON.stringify(["tail", url, match, run]), (signal, last) => readOn(url, match, last, signal), 200);
  const stopped = param("live") !== "on";
  return loaded(tail, ({ records, gaps, seen, remaining }, current) => [
    row(
      h("span", { role: "status" }, stopped ? badge("Stopped") : pace(remaining, current)),
      soft(`${plural(seen, "record")} since it began${seen > kept ? `, of which the last ${count(kept)} are kept` : ""}. Newest first.`),
      button(stopped ? "Resume" : "Stop", () => setParams({ live: stopped ? "on" : "stopped" }, { replace: true }), "small")),
    gapNotice(gaps),
    pagedTable(recordColumns, records, pageInAddress("page"), { whenEmpty: soft("Waiting for records…") }),
  ]);
}

/** @param {number} remaining @param {boolean} current */
function pace(remaining, current) {
  if (!current) return badge("Reconnecting", "bad");
  return remaining > 0 ? badge(`${plural(remaining, "record")} behind`, "warn") : badge("Live", "good");
}

/**
 * After a failure or a stop, it goes on from where it was.
 * @param {string} url @param {Params} match @param {Tail | undefined} last @param {AbortSignal} signal
 */
async function readOn(url, match, last, signal) {
  if (!last) {
    /** @type {SearchReply} */
    const now = await get(url + query({ ...match, start_time: "end", limit: 1 }), signal);
    return { since: now.as_of, next: "", records: [], gaps: [], seen: 0, remaining: 0 };
  }
  if (param("live") !== "on") return last;
  /** @type {SearchReply} */
  const page = await get(url + query({ ...match, start_time: last.since, after: last.next, limit: kept, wait: waitSeconds }), signal);
  if (param("live") !== "on") return last;
  return {
    since: last.since, next: page.next, remaining: page.remaining, seen: last.seen + page.records.length,
    records: [...page.records.toReversed(), ...last.records].slice(0, kept), gaps: [...last.gaps, ...page.gaps],
  };
}
