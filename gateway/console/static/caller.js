// Who is signed in, and so what is offered.

import { get, session } from "./api.js";
import { use } from "./state.js";

/** @returns {import("./state.js").Resource<Caller>} */
export function useCaller() {
  return use(`caller ${session.token}`, (signal) => get(session.operator ? "/v1/operator" : "/v1/key", signal), 30000);
}

/** For an operator, admin is the role. @param {"admin" | "write" | "consume" | "view"} scope */
export function can(scope) {
  const caller = useCaller().data;
  const has = caller?.scopes ?? [caller?.role];
  return has.includes("admin") || has.includes(scope);
}

/** What is the whole tenant's is not for a key that is limited to a part of it. @param {"admin" | "view"} scope */
export function canForTenant(scope) {
  const caller = useCaller().data;
  return can(scope) && !caller?.logsets && !caller?.topics && !caller?.groups;
}
