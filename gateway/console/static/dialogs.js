// Dialogs, of which one is open at a time.

import { h, show } from "./dom.js";
import { form, Values } from "./forms.js";
import { messageOf } from "./messages.js";
import { dialogKey, redraw, refresh, use } from "./state.js";
import { button, errorBox, loaded } from "./ui.js";

/**
 * @template T
 * @typedef {object} Dialog
 * @property {string} title
 * @property {(signal: AbortSignal) => Promise<T>} [load] Reads what it is about, once, as it opens. It shows that, and submits that.
 * @property {(shown: T, typed: Values | undefined) => Child} content
 * @property {string} [action] The button that submits. Without one, the dialog only tells.
 * @property {(values: Values, shown: T) => Promise<unknown>} [submit] It may open the next dialog.
 * @property {boolean} [danger] It cannot be undone, so focus starts on Cancel.
 * @property {boolean} [wide]
 */

/** @typedef {{dialog: Dialog<any>, key: string, busy: boolean, focused: boolean, error?: string, typed?: Values}} Open */

/** @type {Open | undefined} */
let open;
let opened = 0;

export const dialogElement = h("dialog");
dialogElement.addEventListener("close", () => dialogElement.open || closeDialog());
dialogElement.addEventListener("cancel", (event) => open?.busy && event.preventDefault());
dialogElement.addEventListener("click", ignoreRepeatedClick, { capture: true });

/** The second half of a double click may land on a dialog that the first half has opened. @param {MouseEvent} event */
function ignoreRepeatedClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element && event.target.closest(".actions"))) return;
  event.preventDefault();
  event.stopPropagation();
}

/** @template T @param {Dialog<T>} dialog */
export function openDialog(dialog) {
  open = { dialog, key: dialogKey + ++opened, busy: false, focused: false };
  redraw();
}

/**
 * Asks before something that cannot be undone.
 * @param {string} title @param {string} consequence @param {string} action @param {() => Promise<unknown>} submit
 */
export function confirm(title, consequence, action, submit) {
  openDialog({ title, content: () => h("p", {}, consequence), action, submit, danger: true });
}

export function closeDialog() {
  open = undefined;
  redraw();
}

export function drawDialog() {
  if (!open) {
    dialogElement.close();
    show(dialogElement);
    return;
  }
  const state = open;
  const { dialog } = state;
  const resource = dialog.load && use(state.key, dialog.load);
  const ready = !resource || resource.data !== undefined;
  const content = resource ? loaded(resource, (shown) => dialog.content(shown, state.typed)) : dialog.content(undefined, state.typed);
  const dismiss = Object.assign(button(dialog.action ? "Cancel" : "Close", closeDialog, dialog.action ? "dismiss" : "dismiss primary"),
    { disabled: state.busy });
  const go = ready && dialog.action && h("button", { class: dialog.danger ? "primary bad" : "primary", "aria-disabled": String(state.busy) },
    state.busy ? "Working…" : dialog.action);
  const body = form((values) => ready && submit(state, values, resource?.data),
    h("h2", {}, dialog.title), h("div", { class: "stack" }, content), state.error && errorBox(state.error),
      h("div", { class: "row end actions" }, dismiss, go));
  body.dataset.key = state.key;
  body.oninput = (event) => {
    state.typed = new Values(/** @type {HTMLFormElement} */ (event.currentTarget));
    redraw();
  };

  Object.assign(dialogElement, { className: dialog.wide ? "wide" : "", ariaLabel: dialog.title, ariaBusy: String(state.busy) });
  show(dialogElement, body);
  if (!dialogElement.open) dialogElement.showModal();
  if (ready && !state.focused) {
    state.focused = true;
    // Copy comes before Close, so that a second Enter does not throw away a secret that is shown once.
    const first = dialog.danger ? ".dismiss" : "input, select, textarea, .command button, .dismiss";
    /** @type {HTMLElement | null} */ (dialogElement.querySelector(first))?.focus();
  }
}

/** @param {Open} state @param {Values} values @param {unknown} shown */
async function submit(state, values, shown) {
  if (state.busy) return;
  state.busy = true;
  state.error = undefined;
  redraw();
  try {
    await state.dialog.submit?.(values, shown);
    if (open === state) closeDialog();
  } catch (error) {
    state.error = messageOf(error);
  }
  state.busy = false;
  redraw();
  queueMicrotask(refresh); // after the redraw, which drops what belonged to a page that has been left
}
