// Asks before a page is left with input in a form marked data-guard, and sends each form once.
const PATIENCE_MS = 20000; // after which a form that got no answer may be sent again
const forms = [...document.querySelectorAll("form[data-guard]")];
let sent = null;
let lastUsed = null;
let leftAt = null;

const isEdited = (field) => field.matches("select")
  ? field.selectedIndex !== Math.max([...field.options].findIndex((option) => option.defaultSelected), 0)
  : field.value !== field.defaultValue || field.checked !== field.defaultChecked;
const isUnsaved = (form) => form.dataset.guard === "unsaved" || [...form.querySelectorAll("input, select")].some(isEdited);

export const hasUnsavedInput = () => forms.some((form) => form !== sent && isUnsaved(form));
// From then on, anything that loads another page would cancel the one that is on its way.
export const isLeaving = () => leftAt !== null;
export const isSending = () => Boolean(sent) && isLeaving() && performance.now() - leftAt < PATIENCE_MS;
// The form that Ctrl+Enter means when no field has the focus.
export const formInHand = () => [lastUsed, ...forms].find((form) => form && isUnsaved(form)) ?? forms[0];

const stay = () => (sent = leftAt = null);
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (isSending()) return event.preventDefault();
  [sent, leftAt] = [event.target, performance.now()];
});
addEventListener("focusin", ({ target }) => forms.includes(target.form) && (lastUsed = target.form));
addEventListener("beforeunload", (event) => {
  leftAt ??= performance.now();
  if (!hasUnsavedInput()) return;
  stay();
  event.preventDefault();
});
addEventListener("pageshow", (event) => event.persisted && stay());
addEventListener("input", () => isSending() || stay());
