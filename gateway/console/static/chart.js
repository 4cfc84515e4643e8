// Charts, as SVG that stretches to its box. Labels are HTML, so they do not stretch with it.

import { h, svg } from "./dom.js";
import { badge } from "./ui.js";

/** @param {string} label @param {string} top @param {Child} span @param {Child} marks */
function frame(label, top, span, marks) {
  return h("figure", { class: "chart" },
    h("div", { class: "scale" }, h("span", {}, top), h("span", {}, "0")),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, marks),
    h("div", { class: "span row spread" }, span));
}

/** A round number that leaves room over the line, and changes seldom. @param {number} n */
function roundAbove(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * ([2, 3, 5].find((m) => m * unit > n) ?? 10);
}

/**
 * Lines over time. Each has its points oldest first, and is broken where they lie over maxStepMs apart.
 * @param {string} label @param {{name: string, tone: Tone, points: Point[]}[]} series @param {(n: number) => string} format @param {number} maxStepMs
 */
export function lineChart(label, series, format, maxStepMs) {
  const all = series.flatMap((s) => s.points);
  const most = roundAbove(Math.max(1, ...all.map((p) => p.value)));
  const to = Math.max(...all.map((p) => p.at));
  const from = Math.min(to - maxStepMs, ...all.map((p) => p.at));
  const lines = series.map(({ tone, points }) => {
    const steps = points.map((p, i) => {
      const joined = p.at - (points[i - 1]?.at ?? -Infinity) <= maxStepMs;
      const place = `${((p.at - from) / (to - from)) * 100},${100 - (p.value / most) * 100}`;
      return joined ? `L${place}` : `M${place} h0`;
    });
    return svg("path", { class: tone, d: steps.join(" ") });
  });
  const clock = (/** @type {number} */ at) => h("span", {}, new Date(at).toLocaleTimeString("sv-SE"));
  return frame(label, format(most), [clock(from), legend(series), clock(to)], lines);
}

/** @param {{name: string, tone: Tone}[]} series */
const legend = (series) => series.length > 1 && h("span", { class: "row" }, series.map((s) => badge(s.name, s.tone)));

/**
 * Stacked bars, one for each name.
 * @param {string} label @param {string[]} names @param {{name: string, tone: Tone, values: number[]}[]} series @param {(n: number) => string} format
 */
export function barChart(label, names, series, format) {
  const sums = names.map((_, i) => series.reduce((sum, s) => sum + (s.values[i] ?? 0), 0));
  const most = Math.max(1, ...sums), width = 100 / names.length;
  const bars = names.map((name, i) => {
    let y = 100;
    return series.map((s) => {
      const value = s.values[i] ?? 0, height = (value / most) * 100;
      y -= height;
      return svg("rect", { class: s.tone, x: (i + 0.15) * width, y, width: width * 0.7, height },
        svg("title", {}, `${name}, ${s.name}: ${format(value)}`));
    });
  });
  return frame(label, format(most), [h("span", {}, names[0]), legend(series), h("span", {}, names.at(-1))], bars);
}
