// Which panels are on show: one layout, all side by side, or one split by an annotation.
import { currentPalette } from "./colors.js";
import { positionsOf } from "./data.js";
import { all, byId } from "./dom.js";
import { drawMarkKey } from "./evidence.js";
import { Panel, Thumbnail, views } from "./panel.js";
import { data, drawOrder, pictureOf, state } from "./state.js";

const SMALLEST_SIDE = 150; // pixels of a plot; with more panels than then fit, the stage scrolls
const PANEL_GAP = 8;
const CAPTION_HEIGHT = 30;
const SCORES_HEIGHT = 44;

const narrowScreen = matchMedia("(max-width: 900px)");
const thumbnails = all(".thumbnail").map((element, index) => new Thumbnail(element, index));
let redrawRequest;

export const stage = { element: byId("stage"), panels: [], key: "", size: "", onNewPanel: null };
export const stageSize = () => `${stage.element.clientWidth} × ${stage.element.clientHeight}`;

function subsetsOf(coloring) {
  const members = coloring.categories.map(() => []);
  for (const cell of drawOrder) members[coloring.layers[0][cell]].push(cell);
  return coloring.categories.map(({ name, count }, code) => ({ name, count, cells: members[code] })).filter(({ count }) => count);
}

function buildPanels() {
  const { splitBy, layout } = state;
  const showsAll = !splitBy && (state.sideBySide || state.printing);
  const key = showsAll ? "all" : `${layout} ${data.colorings.indexOf(splitBy)}`;
  if (key === stage.key) return;
  stage.key = key;
  if (showsAll) stage.panels = data.layouts.map((_, index) => new Panel(index));
  else stage.panels = splitBy ? subsetsOf(splitBy).map((subset) => new Panel(layout, subset)) : [new Panel(layout)];
  stage.element.replaceChildren(...stage.panels.map((panel) => panel.element));
  stage.panels.forEach(stage.onNewPanel);
}

// The number of columns that gives the largest square plots.
function arrangePanels() {
  const { element, panels } = stage;
  const around = CAPTION_HEIGHT + (state.splitBy ? 0 : SCORES_HEIGHT);
  const share = (length, parts) => (length - PANEL_GAP * (parts - 1)) / parts;
  const heightWith = (columns) => share(element.clientHeight, Math.ceil(panels.length / columns));
  const sideWith = (columns) => Math.min(share(element.clientWidth, columns), heightWith(columns) - around);
  let columns = panels.map((_, at) => at + 1).reduce((best, each) => (sideWith(each) > sideWith(best) ? each : best));
  let height = heightWith(columns);
  if (panels.length > 1) height = Math.min(height, 1.25 * sideWith(columns) + around);
  if (narrowScreen.matches || (panels.length > 1 && sideWith(columns) < SMALLEST_SIDE)) {
    columns = Math.max(1, Math.min(panels.length, Math.floor(element.clientWidth / (SMALLEST_SIDE + PANEL_GAP))));
    height = Math.min(share(element.clientWidth, columns), 0.7 * innerHeight) + around;
  }
  element.style.setProperty("--columns", columns);
  element.style.setProperty("--row-height", `${Math.floor(height)}px`);
  element.style.setProperty("--printed-columns", panels.length <= 4 ? Math.min(2, panels.length) : 3);
}

// A zoomed view stays on its cells, wherever the new seed puts them.
function followCells(oldSeed) {
  const { width, height } = stage.panels[0];
  views.forEach((view, layout) => {
    const [before, after] = [oldSeed, state.seed].map((seed) => data.pictures[pictureOf(layout, seed)]);
    if (view.zoom <= 1 || before === after) return;
    const { camera } = Object.assign(new Panel(layout), { width, height });
    views[layout] = camera.following(positionsOf(before), positionsOf(after));
  });
}

export function drawStage(before = state) {
  if (before.seed !== state.seed) followCells(before.seed);
  buildPanels();
  drawMarkKey(stage.panels);
  arrangePanels();
  stage.size = stageSize();
  const palette = currentPalette();
  for (const each of [...stage.panels, ...(state.printing ? [] : thumbnails)]) each.draw(palette);
}

export function setView(layout, view) {
  views[layout] = view;
  cancelAnimationFrame(redrawRequest);
  redrawRequest = requestAnimationFrame(() => {
    const palette = currentPalette();
    for (const panel of stage.panels) if (panel.index === layout) panel.draw(palette);
  });
}
