// A month's usage, and its invoice.

import { param, setParams } from "../address.js";
import { ApiError, downloadCSV, get, path, query } from "../api.js";
import { barChart } from "../chart.js";
import { h } from "../dom.js";
import { bytes, recentMonths, short } from "../format.js";
import { field, form, input, viewChoice } from "../forms.js";
import { use } from "../state.js";
import { button, card, heading, loaded, row, soft, table } from "../ui.js";

const dayMs = 86400000;

/** @type {{title: string, format: (n: number) => string, series: [meter: string, name: string, tone: Tone][]}[]} */
const charts = [
  { title: "Written", format: bytes, series: [["write_bytes", "written", "accent"]] },
  { title: "Read", format: bytes, series: [["read_bytes_internal", "internal", "accent"], ["read_bytes_public", "public", "warn"]] },
  { title: "Requests", format: short, series: [["requests", "requests", "accent"]] },
  { title: "Storage × days", format: (n) => bytes(n / 24), series: [["storage_byte_hours", "stored", "accent"]] },
  { title: "Partition-days", format: (n) => short(n / 24), series: [["partition_hours", "partitions", "accent"]] },
];

export function usagePage() {
  return [heading("Usage", "In every region, by day of UTC."), usageCards("/v1")];
}

/** The month in the address, and the control that changes it. One month's currency would hide what is owed in another. */
export function monthChoice() {
  const months = recentMonths();
  const month = /^\d{4}-\d\d$/.test(param("month")) ? param("month") : months[0] ?? "";
  return { month, control: viewChoice("month", "Month", [...new Set([...months, month])], month, { currency: "" }) };
}

/** @param {string} base What /usage and /invoices are under. */
export function usageCards(base) {
  const { month, control } = monthChoice();
  const from = new Date(`${month}-01T00:00:00Z`);
  const url = `${base}/usage${query({ from: from.getTime(), to: Date.UTC(from.getUTCFullYear(), from.getUTCMonth() + 1) })}`;
  /** @type {Resource<Usage>} */
  const usage = use(url, (signal) => get(url, signal), 60000);
  return [
    row("Month", control),
    loaded(usage, (used) => (used.rows.length ? h("div", { class: "charts" }, drawCharts(used)) : card("", soft("No usage in this month.")))),
    invoiceCard(base, month),
  ];
}

/** @param {string} base @param {string} month */
function invoiceCard(base, month) {
  const url = base + path("invoices", month) + query({ currency: param("currency") });
  /** @type {Resource<Invoice>} */
  const invoice = use(url, (signal) => get(url, signal), 60000);
  const inTwo = invoice.error instanceof ApiError && invoice.error.code === "conflict";
  const codes = (inTwo && String(invoice.error).match(/\b[A-Z]{3}\b/g)) || [];
  const hint = inTwo ? `This month has an invoice in each of ${codes.join(" and ")}.` : "A month in two currencies has an invoice in each.";
  const currency = form((v) => setParams({ currency: v.text("currency").toUpperCase() }),
    field("Currency", input("currency", { value: param("currency"), placeholder: codes[0] }), hint),
    row(h("button", {}, "Show")));
  const shown = invoice.data;
  const title = shown ? `Invoice for ${shown.month}: ${shown.total} ${shown.currency}` : "Invoice";
  return card(title, [(inTwo || param("currency")) && currency, !inTwo && loaded(invoice, invoiceTable)],
    shown && button("Download CSV", () => downloadCSV(url, `invoice-${shown.tenant}-${month}-${shown.currency}.csv`)));
}

/** @param {Usage} usage */
function drawCharts(usage) {
  const days = Array.from({ length: Math.round((usage.to - usage.from) / dayMs) },
    (_, i) => new Date(usage.from + i * dayMs).toISOString().slice(5, 10));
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
  return table(/** @type {Column<InvoiceLine>[]} */ ([
    { title: "Region", cell: (l) => l.region },
    { title: "Meter", cell: (l) => meterName(l.meter) },
    { title: "Quantity", class: "number", cell: (l) => Number(l.quantity).toLocaleString("en-US", { maximumSignificantDigits: 6 }) },
    { title: "Unit", cell: (l) => l.unit },
    { title: "Unit price", class: "number", cell: (l) => l.unit_price },
    { title: `Amount, ${invoice.currency}`, class: "number", cell: (l) => l.amount },
  ]), invoice.lines, soft("Nothing to pay."));
}
