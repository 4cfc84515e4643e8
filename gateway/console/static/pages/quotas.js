// Quotas, as tenants and plans have them.

import { bytes, count } from "../format.js";
import { field, fields, numberInput } from "../forms.js";

/** @type {[name: string, label: string, format: (n: number) => string][]} */
export const quotas = [
  ["write_bytes_per_second", "Write bytes/s", bytes],
  ["read_bytes_per_second", "Read bytes/s", bytes],
  ["requests_per_second", "Requests/s", count],
  ["storage_bytes", "Bytes stored", bytes],
  ["partitions", "Partitions", count],
  ["groups", "Groups", count],
  ["topics", "Topics", count],
  ["logsets", "Logsets", count],
  ["producers", "Producers", count],
  ["streams", "Open streams", count],
];

/** The API takes 0 for a quota that is not set, so the form does not let it be typed. @param {Quotas | undefined} set @param {string} placeholder */
export function quotaFields(set, placeholder) {
  return fields(quotas.map(([name, label]) => field(label, numberInput(name, set?.[name], { min: 1, placeholder }))));
}

/** @param {import("../forms.js").Values} v */
export const quotasOf = (v) => Object.fromEntries(quotas.map(([name]) => [name, v.number(name)]));
