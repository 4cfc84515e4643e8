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

/** @param {string} label @param {{at: number, value: number}[]} points Oldest first. @param {(n: number) => string} format */
export function lineChart(label, points, format) {
  const most = roundAbove(Math.max(1, ...points.map((p) => p.value)));
  const [from, to] = [points[0]?.at ?? 0, points.at(-1)?.at ?? 0];
  const spread = points.length === 1 ? [0, 100].map((x) => [x, points[0]?.value ?? 0]) : points.map((p) => [((p.at - from) / (to - from)) * 100, p.value]);
  const line = spread.map(([x, value = 0]) => `${x},${100 - (value / most) * 100}`).join(" ");
  return frame(label, format(most), [h("span", {}, new Date(from).toLocaleTimeString("sv-SE")), h("span", {}, "now")],
    [svg("polygon", { points: `0,100 ${line} 100,100` }), svg("polyline", { points: line })]);
}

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
      return svg("rect", { class: s.tone, x: (i + 0.15) * width, y, width: width * 0.7, height }, svg("title", {}, `${name}, ${s.name}: ${format(value)}`));
    });
  });
  const legend = series.length > 1 && h("span", { class: "row" }, series.map((s) => badge(s.name, s.tone)));
  return frame(label, format(most), [h("span", {}, names[0]), legend, h("span", {}, names.at(-1))], bars);
}
