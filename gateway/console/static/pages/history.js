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

/** @param {string} url The group's. */
export function historyCards(url) {
  /** @type {Resource<{samples: Sample[]}>} */
  const history = use(`${url}/history`, (signal) => get(`${url}/history`, signal), 10000);
  return h("div", { class: "charts" }, card("Lag, in records", loaded(history, lagChart)), card("Records a second", loaded(history, rateChart)));
}

/** @param {{samples: Sample[]}} history */
function lagChart({ samples }) {
  if (samples.length < 2) return soft(tooFew);
  const points = samples.map((s) => ({ at: s.time, value: s.lag }));
  return lineChart("Lag over time, in records", [{ name: "lag", tone: "accent", points }], short, maxStepMs);
}

/** @param {{samples: Sample[]}} history */
function rateChart({ samples }) {
  const written = rates(samples, "written");
  if (!written.length) return soft(tooFew);
  return lineChart("Records a second, over time",
    [{ name: "written", tone: "accent", points: written }, { name: "committed", tone: "good", points: rates(samples, "committed") }], short, maxStepMs);
}

/** A total falls at a reset, or when a topic leaves the group, which gives no rate. @param {Sample[]} samples @param {"written" | "committed"} total */
function rates(samples, total) {
  return samples.flatMap((sample, i) => {
    const last = samples[i - 1];
    if (!last || sample.time - last.time < 1000 || sample[total] < last[total]) return [];
    return [{ at: sample.time, value: ((sample[total] - last[total]) * 1000) / (sample.time - last.time) }];
  });
}
