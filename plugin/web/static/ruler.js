// Measures on the slide: drag for a straight line, or click point after point along a bend.
export function addRuler(viewer, button, readout, redraw) {
  const points = [];
  let isOn = false;
  let start = null;

  function at(event) {
    const { x, y } = viewer.viewport.pointFromPixel(event.position, true);
    return [x, y];
  }

  function show() {
    const mm = points.slice(1).reduce((sum, [x, y], n) => sum + Math.hypot(x - points[n][0], y - points[n][1]), 0);
    const length = mm < 1 ? `${Math.round(mm * 1000)} µm` : `${mm.toFixed(2)} mm`;
    readout.textContent = !isOn ? "" : points.length > 1 ? `Ruler: ${length}` : "Drag, or click point after point. Esc starts anew.";
    redraw();
  }

  function replace(...fresh) {
    points.splice(0, Infinity, ...fresh);
    show();
  }

  button.addEventListener("click", () => {
    isOn = !isOn;
    button.setAttribute("aria-pressed", isOn);
    viewer.element.classList.toggle("measuring", isOn);
    replace();
  });
  addEventListener("keydown", (event) => event.key === "Escape" && replace());
  viewer.addHandler("canvas-press", (event) => (start = { point: at(event), position: event.position }));
  viewer.addHandler("canvas-drag", (event) => {
    if (!isOn) return;
    event.preventDefaultAction = true;
    if (event.position.distanceTo(start.position) > viewer.clickDistThreshold) replace(start.point, at(event));
  });
  viewer.addHandler("canvas-click", (event) => {
    if (isOn && event.position.distanceTo(start.position) <= viewer.clickDistThreshold) replace(...points, at(event));
  });
  for (const name of ["canvas-drag-end", "canvas-double-click"]) viewer.addHandler(name, (event) => (event.preventDefaultAction ||= isOn));
  return points;
}
