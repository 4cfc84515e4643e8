// A group's lag and throughput over time, from the samples that the service keeps.

import { get } from "../api.js";
import { lineChart } from "../chart.js";
import { h } from "../dom.js";
import { short } from "../format.js";
import { use } from "../state.js";
import { card, loaded, soft } from "../ui.js";

/** Samples come twice a minute. Over a longer step nothing is known. */
const maxStepMs = 90000;
const tooFew = "The history of this group has just begun. It shows here within a minute.";

/** @param {string} url The group's. @param {GroupEvent[]} events */
export function historyCards(url, events) {
  /** @type {Resource<{samples: Sample[]}>} */
  const history = use(`${url}/history`, (signal) => get(`${url}/history`, signal), 10000);
  const resets = events.filter((e) => e.cause === "reset").map((e) => e.time);
  return h("div", { class: "charts" },
    card("Lag, in records", loaded(history, lagChart)),
    card("Records a second", loaded(history, (shown) => rateChart(shown, resets))));
}

/** @param {{samples: Sample[]}} history */
function lagChart({ samples }) {
  if (samples.length < 2) return soft(tooFew);
  const points = samples.map((s) => ({ at: s.time, value: s.lag }));
  return lineChart("Lag over time, in records", [{ name: "lag", tone: "accent", points }], short, maxStepMs);
}

/** @param {{samples: Sample[]}} history @param {number[]} resets Their times. */
function rateChart({ samples }, resets) {
  const written = rates(samples, "written", []);
  if (!written.length) return soft(tooFew);
  const committed = rates(samples, "committed", resets);
  return lineChart("Records a second, over time",
    [{ name: "written", tone: "accent", points: written }, { name: "committed", tone: "good", points: committed }], short, maxStepMs);
}

/**
 * A step has no rate if the total fell, as when a topic leaves the group, or if a reset moved it.
 * @param {Sample[]} samples @param {"written" | "committed"} total @param {number[]} resets
 */
function rates(samples, total, resets) {
  return samples.flatMap((sample, i) => {
    const last = samples[i - 1];
    if (!last || sample.time - last.time < 1000 || sample[total] < last[total]) return [];
    if (resets.some((at) => last.time <= at && at <= sample.time)) return [];
    return [{ at: sample.time, value: ((sample[total] - last[total]) * 1000) / (sample.time - last.time) }];
  });
}
