// A tenant's own plan, spend and quotas.

import { param } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { use } from "../state.js";
import { bar, caution, heading, loaded, stats } from "../ui.js";
import { quotas } from "./quotas.js";

const nearlyFull = 0.8;

export function accountPage() {
  /** @type {Resource<Account>} */
  const account = use("/v1/tenant", (signal) => get("/v1/tenant", signal), 5000);
  return [heading("Account", "Your plan, this month's spend, and how much of each quota you use."), loaded(account, drawAccount)];
}

/** @param {string} label @param {string} value @param {number} share @param {string} limit @returns {Figure} */
function gauge(label, value, share, limit) {
  const tone = share >= 1 ? "bad" : share >= nearlyFull ? "warn" : "";
  return [label, value, tone, [bar(0, Math.min(share, 1), tone), h("span", { class: "soft" }, `of ${limit}`)]];
}

/** @param {Account} account */
function drawAccount(account) {
  const { spend, spend_limit: limit, currency } = account;
  const label = `Spend in ${account.month}`;
  /** @type {Figure} */
  const spent = limit
    ? gauge(label, `${spend} ${currency}`, Number(limit) ? Number(spend) / Number(limit) : 1, `${limit} ${currency}`)
    : [label, `${spend} ${currency}`];
  const used = account.used[param("region")];
  return [
    account.over_spend_limit && caution("The spend limit has been reached. Nothing can be written or created until it is raised, or the month ends."),
    account.status === "read_only" && caution("Your operator has made this tenant read-only. Reading goes on."),
    stats(["Tenant", account.name], ["Plan", account.plan], spent),
    h("h2", {}, `Quotas in ${param("region")}`),
    stats(...quotas.map(([name, title, format]) => {
      const [most, held] = [account.quotas[name], used?.[name]];
      if (held === undefined) return /** @type {Figure} */ ([title, most ? `Up to ${format(most)}` : "No limit"]);
      return most ? gauge(title, format(held), held / most, format(most))
        : /** @type {Figure} */ ([title, format(held), "", h("span", { class: "soft" }, "no limit")]);
    })),
  ];
}
