// Asks before a page is left with input in a form marked data-guard.
const forms = [...document.querySelectorAll("form[data-guard]")];
let sent = null;

const isEdited = (field) => field.matches("select")
  ? field.selectedIndex !== Math.max([...field.options].findIndex((option) => option.defaultSelected), 0)
  : field.value !== field.defaultValue;
const isUnsaved = (form) => form.dataset.guard === "unsaved" || [...form.querySelectorAll("input, select")].some(isEdited);

export const hasUnsavedInput = () => forms.some((form) => form !== sent && isUnsaved(form));

if (forms.length) {
  addEventListener("submit", (event) => (sent = event.target));
  addEventListener("input", () => (sent = null));
  addEventListener("beforeunload", (event) => {
    if (!hasUnsavedInput()) return;
    sent = null;
    event.preventDefault();
  });
}
