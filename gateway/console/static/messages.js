// Errors, in the console's words.

import { ApiError } from "./api.js";

/** @type {Record<string, string>} */
const byCode = {
  unauthenticated: "Weir does not know this key. It may be mistyped, revoked or expired.",
  forbidden: "This key may not do that. Sign in with one that has more rights.",
  network_denied: "This tenant's keys do not work from your network.",
  tenant_suspended: "This tenant is suspended. Ask its operator.",
  tenant_read_only: "This tenant is read-only, by its operator or its spend limit, so nothing can be written or created.",
  rate_limited: "This tenant is over one of its rates. Try again in a moment.",
  precondition_failed: "Nothing was done, because this has changed since the dialog opened. Cancel, and look again.",
};

/** What the forms call the API's fields, where that is not just their names with spaces. @type {Record<string, string>} */
const labels = {
  topic_ids: "topics", allowed_cidrs: "allowed addresses", retention_bytes: "the size limit", expires_at: "the expiry",
  start_time: "From", end_time: "To", offset_start_time: "the start", max_deliveries: "the number of deliveries",
};

/** @param {unknown} error */
export function messageOf(error) {
  if (!(error instanceof ApiError)) return error instanceof Error ? error.message : String(error);
  if (error.code === "wrong_region") return `This region is served elsewhere. Its console is at ${error.details.endpoint}/console/.`;
  return byCode[error.code] ?? asSentence(error.message);
}

/** What is in quotes is the user's own text, and stays as it is. @param {string} message */
function asSentence(message) {
  const text = message.replace(/"(?:[^"\\]|\\.)*"|\b[a-z]+(?:_[a-z]+)+\b/g,
    (word) => (word.startsWith('"') ? word : labels[word] ?? word.replaceAll("_", " ")));
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}
