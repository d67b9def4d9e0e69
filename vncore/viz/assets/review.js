// The list of files, its filters, and the source and legend beside it. Names are only ever set as text.

const STATES = ["done", "doubtful", "failed", "not reached"];
const ROWS_AT_ONCE = 2000;
const PICK_PIXELS = 18; // How close to a keypoint a click must be.
const main = document.querySelector("main"), search = document.getElementById("search");
const fromOutput = transposed(data.frame);
const shown = { state: null, layer: null, asGiven: false, keypoint: null, source: 0, row: null, rows: [], limit: 0 };

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const press = (button, isPressed) => button.setAttribute("aria-pressed", isPressed);
const searchable = text => text.normalize("NFKC").toLowerCase();

function sceneOf(drawingId, pose, isSmall = false) {
  const drawing = drawingById(drawingId), posed = product(fromOutput, drawing.rotations[pose]);
  return {
    drawing,
    isSmall,
    rotation: shown.asGiven && !isSmall ? fromOutput : posed,
    colors: drawing.colors.get(shown.layer) ?? drawing.colors.values().next().value,
    arrows: data.up && posed,
    keypoint: shown.keypoint,
  };
}

function turnableCanvas(label, scene) {
  const canvas = sceneCanvas(label, scene);
  makeTurnable(canvas, ([x, y]) => {
    const { drawing: { keypoints }, rotation } = scene(), project = projection(camera, rotation, canvas.clientWidth);
    const gaps = keypoints.points.map(project).map(position => Math.hypot(position[0] - x, position[1] - y));
    const closest = gaps.reduce((best, gap) => Math.min(best, gap), PICK_PIXELS);
    selectKeypoint(keypoints.names[gaps.indexOf(closest)] ?? null);
  });
  return canvas;
}

// One file

function articleOf(row) {
  if (row.article) return row.article;
  row.badge = element("span", { className: "badge" });
  const title = element("h2", { className: "name" }, row.name);
  const heading = element("div", { className: "heading" }, element("small", {}, `${row.number}.`), title);
  const verdict = element("p", {}, row.badge, row.caption && ` · ${row.caption}`);
  row.article = element("article", {}, heading, verdict, ...row.notes.map(text => element("p", {}, text)));
  row.article.dataset.state = row.state;
  if (row.drawingId) {
    row.article.classList.add("drawn");
    row.article.tabIndex = 0;
    for (const type of ["pointerdown", "focusin"]) row.article.addEventListener(type, () => activate(row));
    row.article.onpointermove = event => event.pointerType === "mouse" && !event.buttons && activate(row);
    rowsByArticle.set(row.article, row);
    articleWatcher.observe(row.article);
  }
  showVerdict(row);
  return row.article;
}

const rowsByArticle = new WeakMap();
const articleWatcher = new IntersectionObserver(
  entries => entries.forEach(({ target, isIntersecting }) => isIntersecting && fill(rowsByArticle.get(target))),
  { rootMargin: "600px" },
);

// The canvases and buttons, made when the row first comes near the screen.
function fill(row) {
  if (row.stage) return;
  articleWatcher.unobserve(row.article);
  const canvas = turnableCanvas(row.name, () => sceneOf(row.drawingId, choices.get(row) ?? 0));
  const enlarge = element("button", { className: "enlarge", onclick: () => toggleSize(row) }, "Enlarge");
  row.stage = element("div", { className: "stage" }, canvas, enlarge);
  row.article.append(...(data.sources.length > 1 && row.sources.length ? [sourceLinks(row)] : []), row.stage);
  const { probabilities } = drawingById(row.drawingId);
  if (!data.up || !probabilities.length) return;
  row.poseButtons = probabilities.map((probability, pose) => element(
    "button",
    { title: `Choose pose ${pose + 1}`, onclick: () => choose(row, pose) },
    sceneCanvas(`pose ${pose + 1}`, () => sceneOf(row.drawingId, pose, true)),
    `${Math.round(100 * probability)}%`,
  ));
  row.acceptButton = element("button", { className: "accept", onclick: () => choose(row, choices.has(row) ? null : 0) });
  row.stage.append(element("div", { className: "poses-row" }, ...row.poseButtons), row.acceptButton);
  showVerdict(row);
}

function sourceLinks(row) {
  const links = row.sources.map(name =>
    element("button", { className: "name", onclick: () => showSource(data.sources.indexOf(name)) }, name));
  return element("p", { className: "sources" }, "follows ", ...links.flatMap((link, at) => [at && ", ", link]));
}

function showVerdict(row) {
  const isChosen = choices.has(row) || row.choice !== null, pose = choices.get(row) ?? 0;
  const confidence = row.confidence === null ? "" : ` ${row.confidence.toFixed(2)}`;
  row.badge.textContent = isChosen ? "✓ chosen" : (row.state === "done" && confidence ? "confidence" : row.state) + confidence;
  row.article.classList.toggle("chosen", isChosen);
  row.poseButtons?.forEach((button, number) => press(button, number === pose));
  if (row.acceptButton) row.acceptButton.textContent = choices.has(row) ? "Undo the choice" : "Accept this pose";
}

function choose(row, pose) {
  setChoice(row, pose);
  showVerdict(row);
  redraw();
}

function toggleSize(row) {
  row.stage.querySelector(".enlarge").textContent = row.article.classList.toggle("large") ? "Shrink" : "Enlarge";
  row.article.scrollIntoView({ block: "nearest" });
  redraw();
}

function activate(row) {
  if (row === shown.row) return;
  shown.row?.article.classList.remove("active");
  shown.row = row;
  row.article.classList.add("active");
  if (row.sources.length) showSource(data.sources.indexOf(row.sources[0]));
}

function moveOn(step) {
  const drawn = shown.rows.slice(0, shown.limit).filter(row => row.drawingId);
  const row = drawn[clamp(drawn.indexOf(shown.row) + step, 0, drawn.length - 1)];
  if (!row) return;
  fill(row);
  activate(row);
  row.article.focus({ preventScroll: true });
  row.article.scrollIntoView({ block: "nearest" });
}

// The list

// A doubtful result is done too, as in the command's closing line.
const isIn = (row, state) => [null, row.state, row.state === "doubtful" && "done"].includes(state);

function showRows(limit = ROWS_AT_ONCE) {
  const words = searchable(search.value).split(/\s+/);
  shown.limit = limit;
  shown.rows = data.rows.filter(row => isIn(row, shown.state) && words.every(word => row.text.includes(word)));
  const rest = shown.rows.length - limit, list = document.createDocumentFragment();
  for (const row of shown.rows.slice(0, limit)) list.append(articleOf(row));
  if (rest > 0) list.append(element("button", { onclick: () => showRows(limit + ROWS_AT_ONCE) }, `Show more (${rest} left)`));
  if (!shown.rows.length) list.append(element("p", {}, "No file fits."));
  main.replaceChildren(list);
  const first = shown.rows.find(row => row.drawingId);
  if (first && !shown.rows.includes(shown.row)) activate(first);
}

function addCounts() {
  const buttons = STATES.map(state => {
    const count = data.rows.filter(row => isIn(row, state)).length;
    const button = element("button", { disabled: !count }, element("b", {}, count.toLocaleString("en")), ` ${state}`);
    button.dataset.state = state;
    button.onclick = () => {
      shown.state = shown.state === state ? null : state;
      buttons.forEach(other => press(other, other.dataset.state === shown.state));
      showRows();
    };
    press(button, false);
    return button;
  });
  document.getElementById("counts").append(...buttons);
}

function addLayers(captions) {
  const select = caption => {
    shown.layer = caption;
    buttons.forEach((button, at) => press(button, captions[at] === caption));
    redraw();
  };
  const buttons = captions.map(caption => element("button", { onclick: () => select(caption) }, caption));
  Object.assign(document.getElementById("layers"), { hidden: captions.length < 2 }).append(...buttons);
  select(captions[0]);
}

// The source, the legend and the keypoints

function showSource(number) {
  shown.source = Math.max(number, 0);
  document.querySelector("#source .name").textContent = data.sources[shown.source];
  const { names } = drawingById(`source-${shown.source}`).keypoints, list = document.getElementById("keypoint");
  list.replaceChildren(new Option(`All ${names.length.toLocaleString("en")} keypoints`));
  names.forEach((name, at) => list.add(new Option(`${at + 1}. ${name}`)));
  list.onchange = () => selectKeypoint(names[list.selectedIndex - 1] ?? null);
  document.body.classList.toggle("keypoints", names.length > 0);
  selectKeypoint(shown.keypoint);
}

const sourceKeypoints = () => (data.sources.length ? drawingById(`source-${shown.source}`).keypoints.names : []);

function selectKeypoint(name) {
  shown.keypoint = name;
  document.getElementById("keypoint").selectedIndex = sourceKeypoints().indexOf(name) + 1;
  redraw();
}

function stepKeypoint(step) {
  const names = [null, ...sourceKeypoints()];
  selectKeypoint(names.at((names.indexOf(shown.keypoint) + step) % names.length));
}

function addAside(captions) {
  document.querySelector("aside").hidden = !data.sources.length;
  if (!data.sources.length) return;
  document.getElementById("source").append(turnableCanvas("the source", () => sceneOf(`source-${shown.source}`, 0)));
  showSource(0);
  data.legend.forEach(([name, color], at) => {
    const swatch = element("i", { style: `background: ${cssColor(color)}` });
    const entry = element("li", { title: `label ${at + 1}` }, swatch, element("span", { className: "name" }, name));
    document.getElementById("legend").append(entry);
  });
  document.getElementById("scale").hidden = !captions.includes(style.confidenceCaption);
  document.querySelector("#scale i").style.background = `linear-gradient(90deg, ${style.confidenceStops.map(cssColor)})`;
}

// Whether the key was one of the list's.
function reviewByKey({ key }) {
  const row = shown.row, poses = row?.poseButtons?.length ?? 0;
  if (key === "/") search.focus();
  else if (key === "j" || key === "k") moveOn(key === "j" ? 1 : -1);
  else if (key === "[" || key === "]") stepKeypoint(key === "]" ? 1 : -1);
  else if (key === "e" && row?.stage) toggleSize(row);
  else if (key >= "1" && Number(key) <= poses) choose(row, key - 1);
  else if (key === "a" && poses) {
    choose(row, choices.get(row) ?? 0);
    moveOn(1);
  } else return false;
  return true;
}

function start() {
  data.rows.forEach((row, at) => {
    row.number = at + 1;
    row.text = searchable([row.name, row.caption, ...row.notes].join(" "));
    row.drawingId = document.getElementById(`drawing-${at}`)?.id;
  });
  const first = data.rows.find(row => row.drawingId), captions = first ? [...drawingById(first.drawingId).colors.keys()] : [];
  const isCut = data.rows.some(row => row.digest && !row.drawingId);
  const notes = [...data.notes, ...(isCut ? ["The least sure results are drawn, and the others listed."] : [])];
  document.getElementById("notes").append(...notes.map(note => element("p", {}, note)));
  document.body.classList.toggle("poses", Boolean(data.up));
  addCounts();
  addLayers(captions);
  addAside(captions);
  showRows();

  search.oninput = () => showRows();
  document.getElementById("reset").onclick = () => look(START);
  document.getElementById("as-given").onclick = ({ target }) => {
    press(target, shown.asGiven = !shown.asGiven);
    redraw();
  };
  addEventListener("keydown", event => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    // Up and down scroll the page, until a shape has the focus.
    if (["ArrowUp", "ArrowDown"].includes(event.key) && !event.target.closest("article")) return;
    if (moveByKey(event) || reviewByKey(event)) event.preventDefault();
  });
}

start();
