// A control names its key in aria-keyshortcuts. No key acts while a list or a text field has the focus.
import { formInHand, isSending } from "./unsaved.js";

const FIELDS = "select, textarea, input:not([type=checkbox], [type=range], [type=hidden])";

export const isShortcut = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.target.closest(FIELDS));

function use(control) {
  if (control.matches(FIELDS)) return control.focus();
  if (!control.matches("summary")) return control.click();
  control.parentElement.open = true;
  (control.parentElement.querySelector("[data-first]") ?? control.parentElement.querySelector(FIELDS)).focus();
  control.parentElement.scrollIntoView({ block: "nearest" });
}

function stepThroughRows(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

addEventListener("keydown", (event) => {
  const key = event.key?.toUpperCase();
  // Keys that are typed ahead are meant for the next page, and Esc would cancel it.
  if (isSending() && (key === "ESCAPE" || key === "ENTER" || key?.length === 1) && !event.altKey) return event.preventDefault();
  if (key === "ESCAPE" && event.target.matches(FIELDS)) return event.target.blur();
  const goesOn = event.ctrlKey || event.metaKey;
  const own = event.target.closest("form[data-guard]");
  const form = goesOn ? own ?? formInHand() : event.target.matches(FIELDS) && own;
  if (key === "ENTER" && form) {
    event.preventDefault();
    return event.repeat || form.requestSubmit(goesOn ? form.elements.go_on : null);
  }
  if (!isShortcut(event)) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((node) => node.getAttribute("aria-keyshortcuts") === key);
  if (control) {
    event.preventDefault();
    if (!event.repeat) use(control); // a key that is held down must not agree with slide after slide
  } else if (key === "J" || key === "K") stepThroughRows(key === "J" ? 1 : -1);
});
