// Every tenant's invoice for a month.

import { downloadCSV, list, path, query } from "../api.js";
import { count } from "../format.js";
import { matcher, searchBox } from "../forms.js";
import { use } from "../state.js";
import { badge, button, card, heading, loaded, pagedTable, pageInAddress, row, shortName, soft } from "../ui.js";
import { monthChoice } from "./usage.js";

/** @param {Invoice} i */
const addressOf = (i) => `#${path("tenants", i.tenant)}${query({ month: i.month, currency: i.currency })}`;

/** Totals in different currencies cannot be compared. @param {Invoice} a @param {Invoice} b */
const largestFirst = (a, b) => a.currency.localeCompare(b.currency) || Number(b.total) - Number(a.total);

/** @type {Column<Invoice>[]} */
const columns = [
  { title: "Tenant", cell: (i) => (i.deleted ? row(shortName(i.tenant), badge("deleted")) : shortName(i.tenant, addressOf(i))) },
  { title: "External id", cell: (i) => shortName(i.external_id ?? "–") },
  { title: "Lines", class: "number", cell: (i) => count(i.lines.length) },
  { title: "Total", class: "number", cell: (i) => `${i.total} ${i.currency}` },
];

export function invoicesPage() {
  const { month, control } = monthChoice();
  const url = path("v1", "invoices", month);
  /** @type {Resource<Invoice[]>} */
  const invoices = use(url, (signal) => list(url, "invoices", signal));
  const matches = matcher();
  return [
    heading("Invoices", "Of every tenant, deleted ones too, largest first in each currency.",
      button("Download CSV", () => downloadCSV(url, `invoices-${month}.csv`))),
    card("", [
      row(control, searchBox("Find a tenant")),
      loaded(invoices, (all) => {
        const found = all.filter((i) => matches(i.tenant, i.external_id)).sort(largestFirst);
        return pagedTable(columns, found, pageInAddress("page"),
          { whenEmpty: soft(all.length ? "No invoice matches." : `No invoices for ${month}.`) });
      }),
    ]),
  ];
}
