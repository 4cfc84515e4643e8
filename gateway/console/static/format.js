// Numbers and times, for people.

const whole = new Intl.NumberFormat("en-US");

/** @param {number | undefined} n */
export const count = (n) => (n === undefined ? "–" : whole.format(n));

/** @param {number} n */
export const short = (n) => n.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  return `${Number((n / 1024 ** power).toFixed(power ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  for (const [unit, size] of /** @type {const} */ ([["d", 86400], ["h", 3600], ["min", 60]])) {
    if (seconds >= size) return `${Number((seconds / size).toFixed(1))} ${unit}`;
  }
  return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
}

/** In the browser's zone, to the second. @param {number} ms */
export const time = (ms) => new Date(ms).toLocaleString("sv-SE");

/** @param {Ref} ref */
export const place = (ref) => `${ref.topic}/${ref.partition}`;

/** The value of a datetime-local input, for a time in UNIX milliseconds. @param {string} ms */
export const localInput = (ms) => (ms ? time(Number(ms)).replace(" ", "T") : "");

/** This month of UTC and the twelve before it, as YYYY-MM. */
export function recentMonths() {
  const now = new Date();
  return Array.from({ length: 13 }, (_, i) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - i)).toISOString().slice(0, 7));
}
