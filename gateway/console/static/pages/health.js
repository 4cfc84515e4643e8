// What a group's figures mean: whether it keeps up, and why a partition does not.

import { count, duration, place } from "../format.js";

// How old the oldest waiting record may be, in seconds.
const behind = 10, farBehind = 300;

/** @param {GroupPage} page */
export const oldest = (page) => page.partitions.reduce((most, p) => Math.max(most, p.lag_seconds), 0);

/** @param {number} seconds @returns {Tone} */
export const lagTone = (seconds) => (seconds >= farBehind ? "bad" : seconds >= behind ? "warn" : "good");

/** @param {GroupPage} page @returns {[string, Tone]} */
export function health(page) {
  if (!page.topics.length) return ["No topics", ""];
  if (!page.consumers.length) return ["No consumers", page.lag ? "warn" : ""];
  return [oldest(page) < behind ? "Keeping up" : "Behind", lagTone(oldest(page))];
}

/** @param {GroupPartition} p @param {Consumer | undefined} owner @returns {[string, Tone]} */
export function diagnose(p, owner) {
  if (p.kept_for) return [`Kept for ${p.kept_for} to register again`, "warn"];
  if (p.moving_to) return [`Moves to ${p.moving_to} once committed`, "accent"];
  if (p.waiting_for) return [`Waits for ${place(p.waiting_for)} to reach ${count(p.waiting_for.offset)}`, "warn"];
  if (p.committed === undefined) return ["Not started", ""];
  if (!p.lag) return ["Caught up", "good"];
  if (!owner) return [p.lane === "canary" ? "No canary consumer" : "No consumer", "bad"];
  if (p.lag_seconds < behind) return ["Keeping up", "good"];
  // Both times are the server's, so the browser's clock does not matter.
  const since = (/** @type {number | undefined} */ at) => (owner.last_seen - (at ?? 0)) / 1000;
  if ((p.delivered ?? 0) > p.committed && since(owner.last_commit) > behind) {
    return [owner.last_commit ? `No commit for ${duration(since(owner.last_commit))}` : "Delivered, not committed", "bad"];
  }
  return since(owner.last_fetch) > behind ? ["Its consumer is not fetching", "bad"] : ["Catching up", "warn"];
}
