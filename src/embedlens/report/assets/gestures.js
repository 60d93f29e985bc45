// Pointer, touch and keyboard on a panel. `actions` has hover(panel, cell, event), pick(cell) and lasso(cells).
import { firstView } from "./camera.js";
import { cellsInside, nearestCell } from "./picking.js";
import { setView } from "./stage.js";
import { data, state } from "./state.js";

const CLICK_SLACK = 4; // pixels that a pointer may slip during a click
const POINTING_RADIUS = 10; // pixels from which a cell can be pointed at
const KEY_STEP = 20;
const ZOOM_STEP = 1.5;

const cellsInView = (panel) => panel.camera.visible(panel.positions, panel.cells);

function cellNear(panel, place, radius = POINTING_RADIUS) {
  const { camera, positions, subset } = panel;
  return nearestCell(positions, camera.toPoint(place), radius / camera.scale, subset?.cells);
}

// In a sample, only some cells bring their neighbours along, so a click means the nearest of those.
function pickNear(panel, place, actions, radius) {
  const cell = cellNear(panel, place, radius);
  const { cells } = data.neighbors;
  actions.pick(cell < 0 || !cells ? cell : nearestCell(panel.positions, panel.camera.toPoint(place), Infinity, cells));
}

function panBy(panel, right, down) {
  setView(panel.index, panel.camera.panned(right, down));
}

function zoomAt(panel, factor, place) {
  const view = panel.camera.zoomed(factor, place, panel.picture.extent);
  setView(panel.index, { ...view, focus: cellNear(panel, place, Infinity) });
}

// A key or button has no place of its own, so it zooms in on the cells being looked at, and never into a void.
function zoomIn(panel) {
  const { camera, positions } = panel;
  const focus = camera.focusAmong(positions, camera.watched(positions, panel.cells));
  const view = camera.zoomed(ZOOM_STEP, camera.center, panel.picture.extent);
  setView(panel.index, focus < 0 ? view : { x: positions[2 * focus], y: positions[2 * focus + 1], zoom: view.zoom, focus });
}

function listenToPointers(panel, actions) {
  const { plot } = panel;
  const pressed = new Map(); // each pointer's place, by its id
  let drag = null;
  const placeOf = (event) => {
    const box = plot.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const endDrag = () => {
    drag = null;
    panel.drawOutline([]);
  };
  const pinch = () => {
    const [[x0, y0], [x1, y1]] = pressed.values();
    return { middle: [(x0 + x1) / 2, (y0 + y1) / 2], span: Math.max(1, Math.hypot(x1 - x0, y1 - y0)) };
  };
  const movePinch = (event) => {
    const before = pinch();
    pressed.set(event.pointerId, placeOf(event));
    const { middle, span } = pinch();
    panBy(panel, middle[0] - before.middle[0], middle[1] - before.middle[1]);
    zoomAt(panel, span / before.span, middle);
  };
  const moveDrag = ([x, y]) => {
    const [lastX, lastY] = drag.path.at(-1);
    if (!drag.moved && Math.hypot(x - lastX, y - lastY) < CLICK_SLACK) return;
    drag.moved = true;
    drag.path.push([x, y]);
    if (drag.pans) panBy(panel, x - lastX, y - lastY);
    else panel.drawOutline(drag.path);
  };

  plot.onpointerdown = (event) => {
    if (event.button !== 0) return;
    plot.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, placeOf(event));
    endDrag(); // a second finger turns a lasso into a pinch
    if (pressed.size === 1) drag = { path: [placeOf(event)], pans: (state.tool === "pan") !== event.shiftKey };
    actions.hover(panel, -1, event);
  };
  plot.onpointermove = (event) => {
    if (!pressed.has(event.pointerId)) return actions.hover(panel, cellNear(panel, placeOf(event)), event);
    if (pressed.size > 1) return movePinch(event);
    pressed.set(event.pointerId, placeOf(event));
    if (drag) moveDrag(placeOf(event));
  };
  plot.onpointerup = (event) => {
    pressed.delete(event.pointerId);
    if (!drag) return;
    const { path, pans, moved } = drag;
    const { camera, positions } = panel;
    endDrag();
    if (!moved) pickNear(panel, path[0], actions);
    else if (!pans) actions.lasso(cellsInside(positions, cellsInView(panel), path.map((place) => camera.toPoint(place))));
  };
  plot.onpointercancel = (event) => {
    pressed.delete(event.pointerId);
    endDrag();
  };
  plot.onpointerleave = (event) => actions.hover(panel, -1, event);

  const onWheel = (event) => {
    // With the lasso in hand a plain wheel scrolls the page. A trackpad's pinch arrives as a wheel with Ctrl.
    if (state.tool !== "pan" && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomAt(panel, ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 60)), placeOf(event));
  };
  plot.addEventListener("wheel", onWheel, { passive: false });
}

export function listen(panel, actions) {
  listenToPointers(panel, actions);
  const commands = {
    arrowleft: () => panBy(panel, KEY_STEP, 0),
    arrowright: () => panBy(panel, -KEY_STEP, 0),
    arrowup: () => panBy(panel, 0, KEY_STEP),
    arrowdown: () => panBy(panel, 0, -KEY_STEP),
    "+": () => zoomIn(panel),
    "=": () => zoomIn(panel),
    "-": () => setView(panel.index, panel.camera.zoomed(1 / ZOOM_STEP, panel.camera.center, panel.picture.extent)),
    0: () => setView(panel.index, firstView()),
    enter: () => pickNear(panel, panel.camera.center, actions, Infinity),
    s: () => actions.lasso(cellsInView(panel)),
  };
  panel.plot.onkeydown = (event) => {
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(commands, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    commands[key]();
  };
  for (const button of panel.element.querySelectorAll("[data-key]")) button.onclick = commands[button.dataset.key];
  panel.find(".reset").addEventListener("click", () => panel.plot.focus({ preventScroll: true })); // it then hides
  panel.outside.onclick = () => setView(panel.index, firstView(0.95 / panel.picture.extent));
}
