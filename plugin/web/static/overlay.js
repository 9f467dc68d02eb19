// Draws the findings over the slide. The viewer's coordinates are millimetres from the image's top left.
export const COLOURS = { cancer: "#0046e6", "pattern-3": "#00a040", "pattern-4": "#ffd000", "pattern-5": "#101010" };
const [INK, OUTLINE, RULER] = ["#1f2733", "#0b6b6b", "#00e5ff"];
const FOCI = { cancer: "#c8102e", suspicious: "#e08a00" };

export async function loadHeatMap(name, { url, extent_mm }) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const picture = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  const pen = picture.getContext("2d");
  pen.drawImage(image, 0, 0);
  pen.globalCompositeOperation = "source-in";
  pen.fillStyle = COLOURS[name];
  pen.fillRect(0, 0, image.width, image.height);
  return { picture, extentMm: extent_mm };
}

// On the top edge, and near its middle.
function labelPoint(points) {
  const middle = (Math.min(...points.map(([x]) => x)) + Math.max(...points.map(([x]) => x))) / 2;
  const cost = ([x, y]) => y + 0.25 * Math.abs(x - middle);
  return points.reduce((best, point) => (cost(point) < cost(best) ? point : best));
}

export function drawOverlay(canvas, viewport, { heatMap, opacity, sections, midlines, foci, ruler }) {
  const size = viewport.getContainerSize();
  const { x, y, width } = viewport.getBoundsNoRotate(true);
  const pxPerMm = size.x / width;
  const at = ([xMm, yMm]) => [(xMm - x) * pxPerMm, (yMm - y) * pxPerMm];
  canvas.width = Math.round(size.x * devicePixelRatio);
  canvas.height = Math.round(size.y * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (heatMap) {
    pen.globalAlpha = opacity;
    pen.drawImage(heatMap.picture, ...at([0, 0]), ...heatMap.extentMm.map((mm) => mm * pxPerMm));
    pen.globalAlpha = 1;
  }
  Object.assign(pen, { lineCap: "round", lineJoin: "round", font: "600 13px system-ui" });
  const stroke = (...strokes) => {
    for (const [strokeStyle, lineWidth] of strokes) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  };
  const trace = (lines, isClosed) => {
    pen.beginPath();
    for (const line of lines) {
      line.forEach((point, n) => pen[n ? "lineTo" : "moveTo"](...at(point)));
      if (isClosed) pen.closePath();
    }
  };
  const ring = (point, radiusPx) => {
    pen.beginPath();
    pen.arc(...at(point), radiusPx, 0, 2 * Math.PI);
  };
  trace(midlines);
  stroke([INK, 3.5], ["#fff", 1.5]);
  for (const { label, outline_mm, midline_mm } of sections) {
    trace(outline_mm, true);
    stroke([OUTLINE, 1.5]);
    const points = (outline_mm.length ? outline_mm : midline_mm).flat();
    if (!points.length) continue;
    const [left, top] = at(labelPoint(points));
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4, fillStyle: OUTLINE, textAlign: "center" });
    for (const method of ["strokeText", "fillText"]) pen[method](label, left, top - 6);
  }
  for (const { x_mm, y_mm, status, rank } of foci) {
    const radiusPx = Math.max(0.1 * pxPerMm, 10);
    ring([x_mm, y_mm], radiusPx);
    stroke(["#fff", 6], [FOCI[status], 3]);
    const [left, top] = at([x_mm, y_mm]);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4, fillStyle: INK, textAlign: "left" });
    for (const method of ["strokeText", "fillText"]) pen[method](rank, left + radiusPx + 5, top + 4);
  }
  trace([ruler]);
  stroke([INK, 4], [RULER, 2]);
  for (const point of ruler) {
    ring(point, 3);
    stroke([INK, 4], [RULER, 2]);
  }
  return pxPerMm;
}
