// Draws the findings over the slide. The viewer's coordinates are millimetres from the image's top left.
export const COLOURS = { cancer: "#0046e6", "pattern-3": "#00a040", "pattern-4": "#ffd000", "pattern-5": "#101010" };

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

export function drawOverlay(canvas, viewport, { heatMap, opacity, midlines, focus }) {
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
  Object.assign(pen, { lineCap: "round", lineJoin: "round", font: "600 15px system-ui", textAlign: "center" });
  const outlined = (draw) => {
    for (const [strokeStyle, lineWidth] of [["#1f2733", 3.5], ["#fff", 1.5]]) draw(Object.assign(pen, { strokeStyle, lineWidth }));
  };
  midlines.forEach((lines, index) => {
    pen.beginPath();
    for (const line of lines) line.forEach((point, n) => pen[n ? "lineTo" : "moveTo"](...at(point)));
    outlined(() => pen.stroke());
    const [left, top] = at(lines[0][0]);
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4, fillStyle: "#1f2733" });
    for (const method of ["strokeText", "fillText"]) pen[method](index + 1, left - 12, top - 8);
  });
  if (focus) {
    pen.beginPath();
    pen.arc(...at([focus.x_mm, focus.y_mm]), Math.max(0.1 * pxPerMm, 8), 0, 2 * Math.PI);
    outlined(() => pen.stroke());
  }
  return pxPerMm;
}
