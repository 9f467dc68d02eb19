// Keeps the parts marked data-live up to date. Only what has changed is touched, so selection and focus stay.
import { hasUnsavedInput, isLeaving } from "./unsaved.js";

const INTERVAL_MS = 2000;

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data = fresh.data);
  if (node.hasAttribute("data-keep")) return;
  if (node.open) fresh.open = true;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  updateChildren(node, [...fresh.childNodes]);
}

function updateChildren(parent, wanted) {
  const spare = [...parent.childNodes];
  const kept = wanted.map((fresh) => {
    const index = spare.findIndex((node) => node.nodeName === fresh.nodeName && node.id === fresh.id);
    if (index < 0) return fresh;
    const [node] = spare.splice(index, 1);
    update(node, fresh);
    return node;
  });
  spare.forEach((node) => node.remove());
  // A node that is moved loses the selection and the focus, so the others are put around the one that has them.
  const isInUse = (node) => node.contains(getSelection().anchorNode) || node.contains(document.activeElement);
  const anchor = kept.find(isInUse) ?? kept.find((node) => node.parentNode === parent);
  if (!anchor) return parent.append(...kept);
  const at = kept.indexOf(anchor);
  for (let n = at - 1; n >= 0; n--) if (kept[n + 1].previousSibling !== kept[n]) kept[n + 1].before(kept[n]);
  for (let n = at + 1; n < kept.length; n++) if (kept[n - 1].nextSibling !== kept[n]) kept[n - 1].after(kept[n]);
}

function reload() {
  if (isLeaving()) return;
  if (hasUnsavedInput()) document.getElementById("outdated").hidden = false;
  else location.reload();
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": "1" } });
  if (response.redirected || [403, 404].includes(response.status)) return reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A signed token changes each second, and the first stays valid.
  const token = document.querySelector("[name=csrf_token]").value;
  page.querySelectorAll("[name=csrf_token]").forEach((input) => input.setAttribute("value", token));
  const edition = (root) => root.querySelector("[data-reload]")?.dataset.reload;
  if (edition(page) !== edition(document)) return reload();
  for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id) ?? part);
}

async function keepFresh() {
  const offline = document.getElementById("offline");
  if (!document.hidden) await refresh().then(() => (offline.hidden = true), () => (offline.hidden = isLeaving()));
  setTimeout(keepFresh, INTERVAL_MS);
}

// A refused form comes back under the address that it was sent to.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);
// After Back, a browser would show the controls as they were left, and the rows as the address has them.
addEventListener("pageshow", () => setTimeout(() => document.querySelector("form[role=search]")?.reset()));
if (document.querySelector("main [data-live]")) setTimeout(keepFresh, INTERVAL_MS);
