// The slide's deep zoom, and its controls.
import { isShortcut } from "./keys.js";
import { COLOURS, drawOverlay, loadHeatMap } from "./overlay.js";
import { addRuler } from "./ruler.js";

const FOCUS_VIEW_MM = 0.7;
const TISSUE_MARGIN_MM = 0.7;
const LONGEST_BAR_PX = 160;
const byId = (id) => document.getElementById(id);
const view = JSON.parse(byId("viewer").dataset.view);
const [width, height] = view.size_px;
const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
const midlines = view.sections.flatMap((section) => section.midline_mm);
const tissue = view.sections.flatMap((section) => [...section.outline_mm, ...section.midline_mm]).flat();
view.foci.forEach((focus, index) => (focus.rank = index + 1));
const shown = { heatMap: null, isHidden: false, focus: -1 };

const viewer = OpenSeadragon({
  element: byId("viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  maxZoomPixelRatio: 3,
  animationTime: matchMedia("(prefers-reduced-motion)").matches ? 0 : 0.5,
  timeout: 120000,
  gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
});
const overlay = byId("viewer").appendChild(Object.assign(document.createElement("canvas"), { className: "overlay" }));
const fail = () => (byId("failed").hidden = false);
const ruler = view.has_scale ? addRuler(viewer, byId("ruler"), byId("measured"), draw) : null;

function draw() {
  const opacity = Number(byId("opacity")?.value);
  const pxPerMm = drawOverlay(overlay, viewer.viewport, {
    heatMap: shown.isHidden ? null : shown.heatMap,
    opacity,
    sections: byId("outlines")?.checked ? view.sections : [],
    midlines: byId("midline")?.checked ? midlines : [],
    // A heat map shows cancer well enough, and a suspicious spot may be faint on it.
    foci: view.foci.filter(({ status }, index) => index === shown.focus || (status === "suspicious" && byId("outlines")?.checked)),
    ruler: ruler?.line().points ?? [],
  });
  byId("legend").hidden = !shown.heatMap || shown.isHidden;
  byId("legend").style.setProperty("--opacity", `${100 * opacity}%`);
  if (!view.has_scale) return;
  const power = 10 ** Math.floor(Math.log10(LONGEST_BAR_PX / pxPerMm));
  const barMm = [5, 2, 1].map((n) => n * power).find((mm) => mm * pxPerMm <= LONGEST_BAR_PX) ?? power;
  byId("bar").style.width = `${barMm * pxPerMm}px`;
  byId("bar-length").textContent = barMm < 1 ? `${Math.round(barMm * 1000)} µm` : `${barMm} mm`;
}

async function chooseHeatMap() {
  const name = byId("heat").value;
  shown.heatMap = null;
  draw();
  if (!name) return;
  const heatMap = await loadHeatMap(name, view.heat_maps[name]);
  if (name !== byId("heat").value) return;
  shown.heatMap = heatMap;
  byId("legend").style.setProperty("--heat", COLOURS[name]);
  byId("legend").firstElementChild.textContent = `Probability of ${name.replace("-", " ")}`;
  draw();
}

function showAround(points, marginMm, atOnce) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [xs, ys].map((values) => Math.min(...values) - marginMm);
  const [right, bottom] = [xs, ys].map((values) => Math.max(...values) + marginMm);
  viewer.viewport.fitBounds(new OpenSeadragon.Rect(left, top, right - left, bottom - top), atOnce);
}

function showTissue(atOnce = false) {
  if (tissue.length) showAround(tissue, TISSUE_MARGIN_MM, atOnce);
  else viewer.viewport.goHome(atOnce);
}

function jump(step) {
  const count = view.foci.length;
  if (!count) return;
  showFocus(view.foci[(Math.max(shown.focus, step > 0 ? -1 : 0) + step + count) % count]);
}

function showFocus(focus, atOnce = false) {
  shown.focus = focus.rank - 1;
  const kind = focus.status === "suspicious" ? "Suspicious focus" : "Focus";
  byId("focus").textContent = `${kind} ${focus.rank} of ${view.foci.length}, probability ${focus.probability.toFixed(2)}`;
  showAround([[focus.x_mm, focus.y_mm]], FOCUS_VIEW_MM / 2, atOnce);
  draw();
}

const zoom = (factor) => viewer.viewport.zoomBy(factor).applyConstraints();
const pan = (x, y) => viewer.viewport.panBy(new OpenSeadragon.Point(x, y).times(0.15 / viewer.viewport.getZoom())).applyConstraints();
const KEYS = {
  p: () => jump(-1),
  h: () => { shown.isHidden = !shown.isHidden; draw(); },
  "+": () => zoom(1.5),
  "=": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  arrowleft: () => pan(-1, 0),
  arrowright: () => pan(1, 0),
  arrowup: () => pan(0, -1),
  arrowdown: () => pan(0, 1),
};

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key?.toLowerCase()];
  if (!action || !isShortcut(event) || (event.key.startsWith("Arrow") && event.target.closest("aside, input"))) return;
  event.preventDefault();
  action();
}, { capture: true });
// OpenSeadragon's own keys include some that turn and mirror the slide under its heat map.
viewer.addHandler("canvas-key", (event) => (event.preventDefaultAction = true));
viewer.canvas.setAttribute("aria-label", "The slide. Arrow keys move it, plus and minus zoom.");
for (const name of ["update-viewport", "resize"]) viewer.addHandler(name, draw);
viewer.addHandler("tile-load-failed", fail);
// Whoever chose a heat map with the mouse expects the next key to go to the slide, and not to that list.
let isByPointer = false;
for (const name of ["pointerdown", "keydown"]) byId("heat")?.addEventListener(name, () => (isByPointer = name === "pointerdown"));
byId("heat")?.addEventListener("change", () => {
  if (isByPointer) viewer.canvas.focus();
  shown.isHidden = false;
  chooseHeatMap().catch(fail);
});
for (const id of ["opacity", "outlines", "midline"]) byId(id)?.addEventListener("input", draw);
byId("next")?.addEventListener("click", () => jump(1));
document.addEventListener("click", ({ target }) => target.dataset.focus && showFocus(view.foci[target.dataset.focus - 1]));
byId("home").addEventListener("click", () => showTissue());

// The view and a measurement outlast a saved form and a reload.
const controls = [...document.querySelectorAll(".tools :is(select, input)")];
let isSubmitted = false;
addEventListener("submit", () => (isSubmitted = true));
addEventListener("pagehide", () => {
  if (!viewer.world.getItemCount()) return;
  const { x, y } = viewer.viewport.getCenter();
  const settings = Object.fromEntries(controls.map(({ id, value, checked }) => [id, { value, checked }]));
  const left = { tiles: view.tiles, isSubmitted, x, y, zoom: viewer.viewport.getZoom(), settings, isHidden: shown.isHidden, line: ruler?.line() };
  sessionStorage.setItem("view", JSON.stringify(left));
});

function restoreView() {
  const left = JSON.parse(sessionStorage.getItem("view"));
  const isReturn = left?.isSubmitted || performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  const asked = view.foci[view.first_focus - 1];
  if (asked) return showFocus(asked, true);
  if (left?.tiles !== view.tiles || !isReturn) return showTissue(true);
  for (const control of controls) Object.assign(control, left.settings[control.id]);
  shown.isHidden = left.isHidden;
  if (left.line) ruler?.change(left.line);
  viewer.viewport.zoomTo(left.zoom, null, true).panTo(new OpenSeadragon.Point(left.x, left.y), true);
}

viewer.addTiledImage({
  width: (width * view.um_per_px) / 1000,
  tileSource: {
    width,
    height,
    tileSize: view.tile_px,
    minLevel: Math.min(Math.log2(view.tile_px), maxLevel),
    maxLevel,
    getTileUrl: (level, column, row) => `${view.tiles}${maxLevel - level}/${column}/${row}.jpg`,
  },
  success: ({ item }) => {
    item.addHandler("fully-loaded-change", ({ fullyLoaded }) => byId("viewer").setAttribute("aria-busy", !fullyLoaded));
    restoreView();
    if (byId("heat")) chooseHeatMap().catch(fail);
  },
});
