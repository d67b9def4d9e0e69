// Draws one shape on one canvas.

const readJson = id => JSON.parse(document.getElementById(id).textContent);
const data = readJson("data");
const style = data.style;
const DOT_SHARE = 1 / 105; // A dot's radius, as a share of the canvas.
const OVERSAMPLING = 2; // Dots have hard edges, which the browser smooths as it scales them down.
const ARROW_SPAN = [0.6, 1];
const NAME_ROOM = [56, 15]; // In pixels. Of two keypoints closer than this, one is named until a zoom parts them.
const INK = "#1d2330";

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const transposed = matrix => [0, 1, 2].map(column => matrix.map(row => row[column]));
const product = (...matrices) => matrices.reduce((a, b) => a.map(row => transposed(b).map(column => dot(row, column))));
const cssColor = color => `rgb(${color.map(Math.round).join(" ")})`;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function unpack(text) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

const drawings = new Map();

function drawingById(id) {
  if (!drawings.has(id)) {
    const drawing = readJson(id);
    drawing.points = new Int8Array(unpack(drawing.points).buffer);
    drawing.colors = new Map(Object.entries(drawing.colors).map(([caption, text]) => [caption, unpack(text)]));
    drawings.set(id, drawing);
  }
  return drawings.get(id);
}

function confidenceColor(confidence) {
  const position = clamp(confidence, 0, 1) * (style.confidenceStops.length - 1);
  const [low, high] = [Math.floor(position), Math.ceil(position)].map(stop => style.confidenceStops[stop]);
  return cssColor(low.map((channel, at) => channel + (high[at] - channel) * (position % 1)));
}

// From the unit ball, turned by `rotation`, to a canvas that is `size` wide: right, down, and toward the viewer.
function projection(camera, rotation, size) {
  const [cosYaw, sinYaw] = [Math.cos(camera.yaw), Math.sin(camera.yaw)];
  const [cosPitch, sinPitch] = [Math.cos(camera.pitch), Math.sin(camera.pitch)];
  const yaw = [[cosYaw, 0, sinYaw], [0, 1, 0], [-sinYaw, 0, cosYaw]];
  const pitch = [[1, 0, 0], [0, cosPitch, -sinPitch], [0, sinPitch, cosPitch]];
  const [right, up, toward] = product(pitch, yaw, rotation), scale = style.fill * size * camera.zoom;
  return point => [
    size * (0.5 + camera.panX) + scale * dot(right, point),
    size * (0.5 + camera.panY) - scale * dot(up, point),
    dot(toward, point),
  ];
}

// A depth buffer, since thousands of `arc` calls on each of a dozen canvases would make turning stutter.
function drawCloud(context, points, colors, project, radius) {
  const size = context.canvas.width, image = context.createImageData(size, size);
  const pixels = new Uint32Array(image.data.buffer), depths = new Float32Array(size * size).fill(-Infinity);
  const color = new Uint8ClampedArray([0, 0, 0, 255]), packed = new Uint32Array(color.buffer), point = [0, 0, 0];
  for (let at = 0; at < points.length; at += 3) {
    for (let axis = 0; axis < 3; axis++) point[axis] = points[at + axis] / style.positionSteps;
    const [x, y, depth] = project(point), shade = style.farShade + (1 - style.farShade) * (depth + 1) / 2;
    for (let channel = 0; channel < 3; channel++) color[channel] = colors[at + channel] * shade;
    for (let row = Math.max(0, Math.ceil(y - radius)); row < Math.min(size, y + radius); row++) {
      const half = Math.sqrt(radius * radius - (row - y) ** 2), end = row * size + Math.min(size, x + half);
      for (let pixel = row * size + Math.max(0, Math.ceil(x - half)); pixel < end; pixel++) {
        if (depth <= depths[pixel]) continue;
        depths[pixel] = depth;
        pixels[pixel] = packed[0];
      }
    }
  }
  context.putImageData(image, 0, 0);
}

function drawDisc(context, [x, y], radius, color) {
  context.fillStyle = color;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

// Centred on a position, but moved to stay on the canvas.
function drawText(context, text, [x, y], color, size) {
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: color, strokeStyle: "white", lineWidth: 3, lineJoin: "round" });
  const margin = 8, half = Math.min(context.measureText(text).width, size - margin) / 2;
  const position = [clamp(x, half + margin / 2, size - half - margin / 2), clamp(y, margin, size - margin), 2 * half];
  context.strokeText(text, ...position);
  context.fillText(text, ...position);
}

// `directions` are forward and up in the file's own axes, so the arrows turn with the shape.
function drawArrows(context, directions, project, size, withNames) {
  Object.entries(style.arrows).forEach(([name, color], axis) => {
    const [start, tip] = ARROW_SPAN.map(reach => project(directions[axis].map(value => value * reach)));
    const angle = Math.atan2(tip[1] - start[1], tip[0] - start[0]), head = withNames ? 10 : 5;
    const from = (length, turn) => [tip[0] + length * Math.cos(angle + turn), tip[1] + length * Math.sin(angle + turn)];
    context.beginPath();
    for (const end of [start, from(-head, 0.45), from(-head, -0.45)]) {
      context.moveTo(tip[0], tip[1]);
      context.lineTo(end[0], end[1]);
    }
    for (const [strokeStyle, lineWidth] of [["white", head / 1.6], [cssColor(color), head / 4]]) {
      Object.assign(context, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke();
    }
    const isOnCanvas = [tip[0], tip[1]].every(value => value >= 0 && value <= size);
    if (withNames && isOnCanvas) drawText(context, name, axis ? from(16, 0.9) : [tip[0], tip[1] + 16], cssColor(color), size);
  });
}

function drawKeypoints(context, { names, points, confidence }, project, size, selected) {
  const areFew = names.length <= style.maxNamedKeypoints;
  const named = [];
  const isCrowded = ([x, y]) => named.some(other => Math.abs(other[0] - x) < NAME_ROOM[0] && Math.abs(other[1] - y) < NAME_ROOM[1]);
  const draw = (number, radius, withName) => {
    const position = project(points[number]), sureness = confidence?.[number];
    if ([position[0], position[1]].some(value => value < 0 || value > size)) return;
    drawDisc(context, position, radius + 2.5, "white");
    drawDisc(context, position, radius + 1, INK);
    if (confidence) drawDisc(context, position, radius, confidenceColor(sureness));
    const text = confidence ? `${names[number]} ${sureness.toFixed(2)}` : names[number];
    if (!withName || isCrowded(position)) return;
    named.push(position);
    drawText(context, text, [position[0], position[1] - radius - 10], INK, size);
  };
  names.forEach((name, number) => draw(number, areFew ? 3.5 : 2, false));
  if (areFew && selected === null) names.forEach((name, number) => draw(number, 3.5, true));
  names.forEach((name, number) => name === selected && draw(number, 7, true));
}

// `scene`: the drawing, its rotation and colours, and where they apply, arrows and the selected keypoint.
function drawScene(canvas, scene, camera) {
  const size = canvas.clientWidth, { drawing, rotation, isSmall } = scene;
  if (!size) return;
  const pixels = canvas.width = canvas.height = Math.round(size * OVERSAMPLING), context = canvas.getContext("2d");
  const radius = Math.max(pixels * DOT_SHARE * Math.sqrt(camera.zoom), 1.8);
  drawCloud(context, drawing.points, scene.colors, projection(camera, rotation, pixels), radius);
  context.scale(pixels / size, pixels / size);
  const project = projection(camera, rotation, size);
  if (scene.arrows) drawArrows(context, scene.arrows, project, size, !isSmall);
  if (!isSmall) drawKeypoints(context, drawing.keypoints, project, size, scene.keypoint);
}
