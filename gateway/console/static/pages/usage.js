// A month's usage, and its invoice.

import { get, path, query, send } from "../api.js";
import { barChart } from "../chart.js";
import { h, show } from "../dom.js";
import { bytes, short } from "../format.js";
import { select } from "../forms.js";
import { button, card, empty, errorBox, heading, messageOf, row, stack, table, weir } from "../ui.js";

const dayMs = 86400000;

/** @type {{title: string, format: (n: number) => string, series: [meter: string, name: string, tone: Tone][]}[]} */
const charts = [
  { title: "Written", format: bytes, series: [["write_bytes", "written", "accent"]] },
  { title: "Read", format: bytes, series: [["read_bytes_internal", "internal", "accent"], ["read_bytes_public", "public", "warn"]] },
  { title: "Requests", format: short, series: [["requests", "requests", "accent"]] },
  { title: "Storage × days", format: (n) => bytes(n / 24), series: [["storage_byte_hours", "stored", "accent"]] },
  { title: "Partition-days", format: (n) => short(n / 24), series: [["partition_hours", "partitions", "accent"]] },
];

/** @type {Page} */
export async function usagePage(signal) {
  return [heading("Usage", "In every region, by day of UTC."), await usageCards("/v1", signal)];
}

/** @param {string} base What /usage and /invoices are under. @param {AbortSignal} signal */
export async function usageCards(base, signal) {
  const now = new Date();
  const months = Array.from({ length: 13 }, (_, i) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - i)).toISOString().slice(0, 7));
  const month = select("month", months), content = stack(), problem = errorBox();

  async function load() {
    const from = new Date(`${month.value}-01T00:00:00Z`), to = Date.UTC(from.getUTCFullYear(), from.getUTCMonth() + 1);
    /** @type {[Usage, Invoice]} */
    const [usage, invoice] = await Promise.all([get(`${base}/usage${query({ from: from.getTime(), to })}`, signal), get(base + path("invoices", month.value), signal)]);
    content.replaceChildren();
    show(content, usage.rows.length
      ? [h("div", { class: "charts" }, drawCharts(usage)), card(`Invoice: ${invoice.total} ${invoice.currency}`, invoiceTable(invoice), button("Download CSV", download))]
      : card("", empty("No usage in this month", "It shows here within seconds of a write.", base === "/v1" ? weir("write TOPIC app.log") : "weir write TOPIC app.log")));
  }
  async function download() {
    const response = await send("GET", base + path("invoices", month.value), { headers: { Accept: "text/csv" } });
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `invoice-${month.value}.csv` }).click();
    URL.revokeObjectURL(href);
  }
  month.addEventListener("change", async () => (problem.textContent = await load().then(() => "", messageOf)));
  await load();
  return [row(h("label", { class: "check" }, "Month", month)), problem, content];
}

/** @param {Usage} usage */
function drawCharts(usage) {
  const days = Array.from({ length: Math.round((usage.to - usage.from) / dayMs) }, (_, i) => new Date(usage.from + i * dayMs).toISOString().slice(5, 10));
  const byDay = Map.groupBy(usage.rows, (r) => Math.floor((r.hour - usage.from) / dayMs));
  return charts.map(({ title, format, series }) => card(title,
    barChart(`${title}, by day`, days, series.map(([meter, name, tone]) => ({
      name, tone, values: days.map((_, day) => (byDay.get(day) ?? []).reduce((sum, r) => sum + (r[meter] ?? 0), 0)),
    })), format),
    h("b", {}, format(series.reduce((sum, [meter]) => sum + (usage.totals[meter] ?? 0), 0)))));
}

/** @param {string} meter */
function meterName(meter) {
  const chart = charts.find((c) => c.series.some(([m]) => m === meter));
  if (!chart) return meter;
  return chart.series.length > 1 ? `${chart.title}, ${chart.series.find(([m]) => m === meter)?.[1]}` : chart.title;
}

/** @param {Invoice} invoice */
function invoiceTable(invoice) {
  return h("div", { class: "scroll", tabindex: 0 }, table(/** @type {Column<InvoiceLine>[]} */ ([
    { title: "Region", cell: (l) => l.region },
    { title: "Meter", cell: (l) => meterName(l.meter) },
    { title: "Quantity", class: "number", cell: (l) => Number(l.quantity).toLocaleString("en-US", { maximumSignificantDigits: 6 }) },
    { title: "Unit", cell: (l) => l.unit },
    { title: "Unit price", class: "number", cell: (l) => l.unit_price },
    { title: `Amount, ${invoice.currency}`, class: "number", cell: (l) => l.amount },
  ]), invoice.lines));
}
