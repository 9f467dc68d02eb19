// Measures on the slide: drag for a straight line, or click point after point along a bend.
import { isShortcut } from "./keys.js";

const LONGEST_SLIP_PX = 40; // a click during which the mouse moved this far is still a click
const NO_LINE = { points: [], isStraight: false };

export function addRuler(viewer, button, readout, redraw) {
  const earlier = [];
  let line = NO_LINE;
  let isOn = false;
  let press = null;

  function at(position) {
    const { x, y } = viewer.viewport.pointFromPixel(position, true);
    return [x, y];
  }

  const lengthMm = ({ points } = line) => points.slice(1).reduce((sum, [x, y], n) => sum + Math.hypot(x - points[n][0], y - points[n][1]), 0);
  const takers = [...document.querySelectorAll("input[name$=length_mm]")].map((field) => {
    const taker = Object.assign(document.createElement("button"), { type: "button", className: "plain from-ruler", hidden: true, tabIndex: -1 });
    taker.addEventListener("click", () => {
      field.value = lengthMm().toFixed(2);
      field.dispatchEvent(new Event("input", { bubbles: true }));
      field.focus();
    });
    field.closest("label").after(taker);
    return taker;
  });

  function show() {
    const mm = lengthMm();
    const length = mm < 1 ? `${Math.round(mm * 1000)} µm` : `${mm.toFixed(2)} mm`;
    readout.textContent = mm ? `Ruler: ${length}` : isOn ? "Drag, or click point after point. Backspace undoes, Esc clears." : "";
    for (const taker of takers) Object.assign(taker, { hidden: !mm, textContent: `Take the ruler's ${mm.toFixed(2)} mm` });
    redraw();
  }

  function change(fresh) {
    earlier.push(line);
    line = fresh;
    show();
  }

  button.addEventListener("click", () => {
    isOn = !isOn;
    button.setAttribute("aria-pressed", isOn);
    viewer.element.classList.toggle("measuring", isOn);
    show();
  });
  // It listens first, since Esc takes the focus out of a field, and must then leave the measurement alone.
  addEventListener("keydown", (event) => {
    if (!isShortcut(event)) return;
    if (event.key === "Escape" && line.points.length) change(NO_LINE);
    if (event.key === "Backspace" && earlier.length) {
      line = earlier.pop();
      show();
    }
  }, { capture: true });
  viewer.addHandler("canvas-press", ({ position }) => (press = isOn ? { point: at(position), position, isDrag: false } : null));
  viewer.addHandler("canvas-drag", (event) => {
    if (!press) return;
    const wasDrag = press.isDrag;
    press.isDrag ||= event.position.distanceTo(press.position) > (line.points.length ? LONGEST_SLIP_PX : viewer.clickDistThreshold);
    // While a bend is being followed, a drag moves the slide.
    const isBend = line.points.length && !line.isStraight;
    event.preventDefaultAction = !(press.isDrag && isBend);
    if (!press.isDrag || isBend) return;
    if (wasDrag) line = earlier.pop();
    change({ points: [press.point, at(event.position)], isStraight: true });
  });
  viewer.addHandler("canvas-release", () => {
    if (press && !press.isDrag && !line.isStraight) change({ points: [...line.points, press.point], isStraight: false });
    press = null;
  });
  for (const name of ["canvas-drag-end", "canvas-double-click"]) viewer.addHandler(name, (event) => (event.preventDefaultAction ||= isOn));
  return { line: () => line, change };
}
