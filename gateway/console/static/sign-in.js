// Signing in and out.

import { ApiError, send, session } from "./api.js";
import { closeDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { field, form, input } from "./forms.js";
import { messageOf } from "./messages.js";
import { redraw } from "./state.js";
import { card, errorBox, heading } from "./ui.js";

let problem = "";
let busy = false;

export function signOut(reason = "") {
  sessionStorage.clear();
  problem = reason;
  closeDialog();
}

export function signInPage() {
  const key = field("Key", input("token", { type: "password", required: true, placeholder: "ID:SECRET", autocomplete: "current-password" }),
    "A tenant's key or, on the internal listener, an operator's token. It is kept only in this tab.");
  const go = h("div", { class: "row end" }, h("button", { class: "primary", "aria-disabled": String(busy) }, busy ? "Signing in…" : "Sign in"));
  return h("div", { class: "sign-in stack" },
    heading("Sign in", "See your topics, and whether your consumers keep up."),
    card("", form((values) => busy || signIn(values.text("token")), key, problem && errorBox(problem), go)));
}

/** @param {string} typed */
async function signIn(typed) {
  const token = typed.replace(/^["'“”‘’„]+|["'“”‘’]+$/g, "");
  busy = true;
  problem = "";
  redraw();
  try {
    if (/[^ -~]/.test(token)) throw new Error("The key holds a character that no key has. Copy it again, as plain text.");
    await send("GET", "/v1/regions", { token });
    session.token = token;
  } catch (error) {
    const notAKey = error instanceof ApiError && error.code === "unauthenticated" && !token.includes(":");
    problem = notAKey ? "That is not a key, which has the form ID:SECRET, or an operator's token that works at this address." : messageOf(error);
  }
  busy = false;
  redraw();
}
