// Keeps the parts marked data-live up to date, without taking the keyboard's focus away.
const INTERVAL_MS = 2000;
const FOCUSABLE = "a, button, input, select";

function replace(part, fresh) {
  if (!fresh || fresh.isEqualNode(part) || getSelection().containsNode(part, true) && !getSelection().isCollapsed) return;
  const focused = part.contains(document.activeElement) && document.activeElement;
  const same = (one) => one.href === focused.href && one.textContent === focused.textContent
    && one.form?.innerHTML === focused.form?.innerHTML;
  part.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll(FOCUSABLE)].find(same)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
  if (response.redirected || response.status === 404) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A signed token changes each second, and the first stays valid.
  const token = document.querySelector("[name=csrf_token]").value;
  page.querySelectorAll("[name=csrf_token]").forEach((input) => input.setAttribute("value", token));
  const edition = (root) => root.querySelector("[data-reload]")?.dataset.reload;
  if (edition(page) !== edition(document)) return location.reload();
  document.querySelectorAll("[data-live]").forEach((part) => replace(part, page.getElementById(part.id)));
}

async function keepFresh() {
  const offline = document.getElementById("offline");
  if (!document.hidden) await refresh().then(() => (offline.hidden = true), () => (offline.hidden = false));
  setTimeout(keepFresh, INTERVAL_MS);
}

if (document.querySelector("main [data-live]")) setTimeout(keepFresh, INTERVAL_MS);
