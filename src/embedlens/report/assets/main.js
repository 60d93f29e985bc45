// Ties the controls, the panels and the legend to the page's state.
import { firstView } from "./camera.js";
import { all, byId } from "./dom.js";
import { listen } from "./gestures.js";
import { drawLegend } from "./legend.js";
import { views } from "./panel.js";
import { downloadIds, drawReadout, drawTooltip } from "./readout.js";
import { selectGap, selectGroups, selectNeighbors, selectStatement } from "./selections.js";
import { drawStage, stage, stageSize } from "./stage.js";
import { choose, data, onUpdate, state, update } from "./state.js";

const gapPickers = all(".gap-picker");

export const actions = {
  lasso: (cells) => update({ seed: state.seed, selection: cells.length ? { cells } : null }),
  pick: (cell) => update(cell < 0 ? { selection: null } : { seed: state.seed, ...selectNeighbors(cell) }),
  hover(panel, cell, event) {
    state.hovered = cell;
    stage.panels.forEach((each) => each.drawHover());
    drawTooltip(panel.pictureIndex, event);
  },
};

export function recolor(coloring) {
  // Group codes belong to the colouring that they were picked in.
  choose({ coloring }, { selection: state.selection && { ...state.selection, groups: undefined } });
}

export function showInPanels(change) {
  update(change);
  byId("explorer").scrollIntoView({ block: "nearest" });
  stage.panels.find((panel) => panel.index === state.layout).element.scrollIntoView({ block: "nearest" });
}

function showStatement(index) {
  if (state.selection?.statement === index) return update({ selection: null });
  views.fill(firstView());
  showInPanels({ ...selectStatement(index), splitBy: null });
}

function pickGap() {
  const codes = [...new Set(gapPickers.filter((picker) => picker.value).map((picker) => Number(picker.value)))];
  if (codes.length === 2) return update(selectGap(...codes));
  const { coloring, selection } = selectGroups(data.colorings[data.groups], codes);
  const waiting = { title: "Gap test", text: "Choose another group to test it against.", gap: gapPickers.map(({ value }) => value) };
  update({ coloring, selection: selection && { ...selection, ...waiting } });
}

function clearSelection() {
  const hadFocus = byId("readout").contains(document.activeElement);
  update({ selection: null });
  if (hadFocus) stage.panels[0].plot.focus({ preventScroll: true });
}

function syncControls() {
  const { selection, layout } = state;
  const press = (name, value) => all(`[data-${name}]`).forEach((each) => each.setAttribute("aria-pressed", Number(each.dataset[name]) === value));
  byId("layouts").classList.toggle("side-by-side", state.sideBySide);
  byId("layouts").classList.toggle("wide", state.sideBySide || Boolean(state.splitBy));
  press("statement", selection?.statement);
  press("layout", layout);
  byId("coloring").value = data.colorings.indexOf(state.coloring);
  byId("show-labels").disabled = !state.coloring.targets;
  for (const input of all("[name=seed]")) input.checked = Number(input.value) === state.seed;
  for (const input of all("#side-by-side")) input.checked = state.sideBySide;
  for (const menu of all("#split")) menu.value = state.splitBy ? data.colorings.indexOf(state.splitBy) : "";
  for (const cautions of all(".cautions")) cautions.hidden = Number(cautions.dataset.about) !== layout;
  gapPickers.forEach((picker, side) => (picker.value = selection?.gap?.[side] ?? ""));
}

function connectControls() {
  const on = (event, selector, handle) => all(selector).forEach((each) => each.addEventListener(event, () => handle(each)));
  on("change", "#coloring", ({ value }) => recolor(data.colorings[value]));
  on("change", "#split", ({ value }) => update({ splitBy: data.colorings[value] ?? null, sideBySide: false }));
  on("change", "#side-by-side", ({ checked }) => update({ sideBySide: checked, splitBy: null }));
  on("change", "#show-labels", ({ checked }) => update({ showLabels: checked }));
  on("change", "#show-evidence", ({ checked }) => update({ showEvidence: checked }));
  on("change", "[name=seed]", ({ value }) => choose({ seed: Number(value) }));
  on("change", "[name=tool]", ({ value }) => (byId("explorer").dataset.tool = state.tool = value));
  on("change", ".gap-picker", pickGap);
  on("input", "#filter", () => drawLegend());
  on("click", "#clear", clearSelection);
  on("click", "#download", downloadIds);
  on("click", "[data-layout]", ({ dataset }) => update({ layout: Number(dataset.layout) }));
  on("click", "[data-statement]", ({ dataset }) => showStatement(Number(dataset.statement)));
  on("click", "[data-group]", ({ dataset }) => showInPanels(selectGroups(data.colorings[data.groups], [Number(dataset.group)])));
  on("click", "[data-pair]", ({ dataset }) => showInPanels(selectGap(...dataset.pair.split(",").map(Number))));
  addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && !target.matches("input[type=search], select")) clearSelection();
  });
  addEventListener("themechange", () => update());
  addEventListener("beforeprint", () => update({ printing: true }));
  addEventListener("afterprint", () => update({ printing: false }));
}

// A per-picture flag marks other cells in another picture, so the selection no longer is that category.
function releaseFlagged(before) {
  const hasMoved = before.layout !== state.layout || before.seed !== state.seed;
  if (hasMoved && state.coloring.perPicture && state.selection) state.selection.groups = undefined;
}

stage.onNewPanel = (panel) => {
  listen(panel, actions);
  panel.find("h2").onclick = () => update({ layout: panel.index });
};
// The stage comes last, since it takes the room that the others leave.
[releaseFlagged, syncControls, drawLegend, drawReadout, drawStage].forEach(onUpdate);
connectControls();
update();
new ResizeObserver(() => stage.size !== stageSize() && requestAnimationFrame(() => update())).observe(stage.element);
document.documentElement.dataset.ready = "";
