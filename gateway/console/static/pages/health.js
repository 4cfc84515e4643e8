// What a group's figures mean: whether it keeps up, and why a partition does not.

import { count, duration, place } from "../format.js";

// How old the oldest waiting record may be, in seconds.
const behind = 10, farBehind = 300;

/** @param {GroupPage} page */
const oldest = (page) => page.partitions.reduce((most, p) => Math.max(most, p.lag_seconds), 0);

/** @param {number} seconds @returns {Tone} */
export const lagTone = (seconds) => (seconds >= farBehind ? "bad" : seconds >= behind ? "warn" : "good");

/** @param {GroupPage} page @returns {Progress} */
export const progressOf = (page) => ({ lag: page.lag, lag_seconds: oldest(page), consumers: page.consumers.length, done: page.done });

/** @param {Group} group @param {Progress | undefined} progress None if it is not known, or out of date. @returns {[string, Tone]} */
export function health(group, progress) {
  if (!progress) return ["Unknown", "warn"];
  if (!group.topics.length) return ["No topics", ""];
  if (progress.done) return ["Done", "good"];
  if (!progress.consumers) return ["No consumers", progress.lag ? "warn" : ""];
  return [progress.lag_seconds < behind ? "Keeping up" : "Behind", lagTone(progress.lag_seconds)];
}

/** @param {GroupPartition} p @param {Consumer | undefined} owner @returns {[string, Tone]} */
export function diagnose(p, owner) {
  if (p.kept_for) return [`Kept for ${p.kept_for} to register again`, "warn"];
  if (p.moving_to) return [`Moves to ${p.moving_to} once committed`, "accent"];
  if (p.waiting_for) return [`Waits for ${place(p.waiting_for)} to reach ${count(p.waiting_for.offset)}`, "warn"];
  if (p.singly_until) return ["One at a time, after crashes", "bad"];
  if (p.committed === undefined) return ["Not started", ""];
  if (!p.lag) return ["Caught up", "good"];
  if (!owner) return [p.lane === "canary" ? "No canary consumer" : "No consumer", "bad"];
  if (p.lag_seconds < behind) return ["Keeping up", "good"];
  if (owner.kafka) return ["Behind", "warn"]; // A Kafka fetch does not say whose it is.
  // Both times are the server's, so the browser's clock does not matter.
  const since = (/** @type {number | undefined} */ at) => (owner.last_seen - (at ?? 0)) / 1000;
  if ((p.delivered ?? 0) > p.committed && since(owner.last_commit) > behind) {
    return [owner.last_commit ? `No commit for ${duration(since(owner.last_commit))}` : "Delivered, not committed", "bad"];
  }
  return since(owner.last_fetch) > behind ? ["Its consumer is not fetching", "bad"] : ["Catching up", "warn"];
}
