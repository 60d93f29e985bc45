// Pointer and keyboard on a panel. `actions` has hover(panel, cell, event), choose(cell) and lasso(cells).
import { cellsInside, nearestCell } from "./picking.js";

const CLICK_SLACK = 4; // pixels that a pointer may slip during a click
const REACH = 10; // pixels from which a cell can be pointed at
const KEY_STEP = 20;
const ZOOM_STEP = 1.5;

function cellNear(panel, at, reach = REACH) {
  return nearestCell(panel.positions, panel.toPoint(at), reach / panel.transform.scale);
}

// In a sample, only some cells bring their neighbours along, so a click means the nearest of those.
function chooseNear(panel, at, actions, reach) {
  if (cellNear(panel, at, reach) < 0) return actions.choose(-1);
  actions.choose(nearestCell(panel.positions, panel.toPoint(at), Infinity, panel.state.data.neighbors.cells));
}

function listenToPointer(panel, actions) {
  const { plot } = panel;
  let drag = null;
  const place = (event) => {
    const box = plot.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const endDrag = () => {
    drag = null;
    panel.drawOutline([]);
  };

  plot.onpointerdown = (event) => {
    if (event.button !== 0) return;
    plot.setPointerCapture(event.pointerId);
    drag = { path: [place(event)], pans: (panel.state.tool === "pan") !== event.shiftKey, moved: false };
    actions.hover(panel, -1, event);
  };
  plot.onpointermove = (event) => {
    const [x, y] = place(event);
    if (!drag) return actions.hover(panel, cellNear(panel, [x, y]), event);
    const [lastX, lastY] = drag.path.at(-1);
    if (!drag.moved && Math.hypot(x - lastX, y - lastY) < CLICK_SLACK) return;
    drag.moved = true;
    drag.path.push([x, y]);
    if (drag.pans) panel.panBy(x - lastX, y - lastY);
    else panel.drawOutline(drag.path);
  };
  plot.onpointerup = () => {
    if (!drag) return;
    const { path, pans, moved } = drag;
    endDrag();
    if (!moved) chooseNear(panel, path[0], actions);
    else if (!pans) actions.lasso(cellsInside(panel.positions, path.map((at) => panel.toPoint(at))));
  };
  plot.onpointercancel = endDrag;
  plot.onpointerleave = (event) => actions.hover(panel, -1, event);

  const onWheel = (event) => {
    // With the lasso in hand a plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl.
    if (panel.state.tool !== "pan" && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    panel.zoomBy(ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 60)), place(event));
  };
  plot.addEventListener("wheel", onWheel, { passive: false });
}

function cellsInView(panel) {
  const { side } = panel;
  const corners = [[0, 0], [side, 0], [side, side], [0, side]];
  return cellsInside(panel.positions, corners.map((at) => panel.toPoint(at)));
}

export function listen(panel, actions) {
  listenToPointer(panel, actions);
  const commands = {
    ArrowLeft: () => panel.panBy(KEY_STEP, 0),
    ArrowRight: () => panel.panBy(-KEY_STEP, 0),
    ArrowUp: () => panel.panBy(0, KEY_STEP),
    ArrowDown: () => panel.panBy(0, -KEY_STEP),
    "+": () => panel.zoomBy(ZOOM_STEP),
    "=": () => panel.zoomBy(ZOOM_STEP),
    "-": () => panel.zoomBy(1 / ZOOM_STEP),
    0: () => panel.resetView(),
    Enter: () => chooseNear(panel, [panel.side / 2, panel.side / 2], actions, Infinity),
    s: () => actions.lasso(cellsInView(panel)),
  };
  panel.plot.onkeydown = (event) => {
    if (!Object.hasOwn(commands, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    commands[event.key]();
  };
  for (const button of panel.element.querySelectorAll("[data-key]")) button.onclick = commands[button.dataset.key];
  panel.outside.onclick = () => panel.resetView(0.95 / panel.seed.extent);
}
