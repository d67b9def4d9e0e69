// One camera for all canvases, moved by mouse, touch and keys. Only what is on the screen is drawn.

const START = { yaw: style.yaw, pitch: style.pitch, zoom: 1, panX: 0, panY: 0 };
const ZOOM_RANGE = [0.5, 12], ZOOM_STEP = 1.4, WHEEL_PER_E = 300, MAX_WHEEL = 100;
const RADIANS_PER_PIXEL = 0.01, KEY_PIXELS = 15, KEY_PAN = 0.06, CLICK_PIXELS = 5;

let camera = START, frame = 0;
const scenes = new WeakMap(); // For each canvas, a function that says what it shows now.
const onScreen = new Set();

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    onScreen.forEach(drawCanvas);
  });
}

function drawCanvas(canvas) {
  const scene = scenes.get(canvas)();
  drawScene(canvas, scene, scene.isSmall ? { ...START, yaw: camera.yaw, pitch: camera.pitch } : camera);
}

const canvasWatcher = new IntersectionObserver(entries => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) {
      onScreen.add(target);
      drawCanvas(target);
    } else {
      onScreen.delete(target);
      target.width = target.height = 1; // A thousand canvases would hold gigabytes.
    }
  }
}, { rootMargin: "100px" });

function sceneCanvas(label, scene) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 1, height: 1, role: "img", ariaLabel: label });
  scenes.set(canvas, scene);
  canvasWatcher.observe(canvas);
  return canvas;
}

function look(change) {
  camera = { ...camera, ...change };
  redraw();
}

const turn = (right, down) =>
  look({ yaw: camera.yaw + right * RADIANS_PER_PIXEL, pitch: camera.pitch + down * RADIANS_PER_PIXEL });
const pan = (right, down) => look({ panX: camera.panX + right, panY: camera.panY + down });

// What lies at `x, y` stays there. Both count from the canvas's centre, in canvas widths.
function zoomAt(factor, [x, y] = [0, 0]) {
  const zoom = clamp(camera.zoom * factor, ...ZOOM_RANGE), growth = zoom / camera.zoom;
  look({ zoom, panX: x + (camera.panX - x) * growth, panY: y + (camera.panY - y) * growth });
}

// `onClick` gets a position in the canvas's own pixels.
function makeTurnable(canvas, onClick) {
  const pointers = new Map();
  let travelled = 0;
  const within = ({ clientX, clientY }) => {
    const box = canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width - 0.5, (clientY - box.top) / box.width - 0.5];
  };
  canvas.classList.add("turnable");
  canvas.onpointerdown = event => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, within(event));
    travelled = 0;
  };
  canvas.onpointermove = event => {
    const before = pointers.get(event.pointerId), now = within(event);
    if (!before) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    const [right, down] = [now[0] - before[0], now[1] - before[1]];
    pointers.set(event.pointerId, now);
    travelled += Math.hypot(right, down) * canvas.clientWidth;
    if (other) {
      const gap = position => Math.hypot(position[0] - other[0], position[1] - other[1]) || Number.EPSILON;
      pan(right / 2, down / 2);
      zoomAt(gap(now) / gap(before), [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
    } else if (event.shiftKey || event.buttons > 1) {
      pan(right, down);
    } else {
      turn(right * canvas.clientWidth, down * canvas.clientWidth);
    }
  };
  canvas.onpointerup = canvas.onpointercancel = event => pointers.delete(event.pointerId);
  canvas.onclick = event => travelled < CLICK_PIXELS && onClick(within(event).map(share => (share + 0.5) * canvas.clientWidth));
  canvas.ondblclick = event => zoomAt(ZOOM_STEP ** 2, within(event));
  // One finger scrolls the page. Two belong to the shape.
  canvas.addEventListener("touchmove", event => event.touches.length > 1 && event.preventDefault(), { passive: false });
  canvas.addEventListener("wheel", event => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomAt(Math.exp(-clamp(event.deltaY, -MAX_WHEEL, MAX_WHEEL) / WHEEL_PER_E), within(event));
  }, { passive: false });
}

// Whether the key was one of the camera's.
function moveByKey({ key, shiftKey }) {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  if (step && shiftKey) pan(...step.map(sign => sign * KEY_PAN));
  else if (step) turn(...step.map(sign => sign * KEY_PIXELS));
  else if (key === "+" || key === "=") zoomAt(ZOOM_STEP);
  else if (key === "-") zoomAt(1 / ZOOM_STEP);
  else if (key === "0") look(START);
  else return false;
  return true;
}

addEventListener("resize", redraw);
