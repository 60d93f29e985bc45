// Holds the page's state, and ties the controls, the panels and the legend to it.
import { categoriesOf, paletteOf } from "./colors.js";
import { loadData } from "./data.js";
import { all, byId } from "./dom.js";
import { listen } from "./gestures.js";
import { drawLegend } from "./legend.js";
import { Panel } from "./panel.js";
import { downloadIds, drawReadout, drawTooltip } from "./readout.js";
import { selectFinding, selectGap, selectGroups, selectNeighbors } from "./selections.js";

const data = await loadData(byId("data").textContent);
const state = {
  data,
  coloring: data.colorings[0],
  chosenColoring: data.colorings[0], // comes back when a finding's own colouring is cleared
  selection: null,
  hovered: -1,
  seed: 0,
  tool: "lasso",
  showLabels: true,
};
const panels = all(".panel").map((element, index) => new Panel(element, index, state));
const gapPickers = all(".gap-picker");

function update(change = {}) {
  if (change.coloring && change.coloring !== state.coloring) byId("filter").value = "";
  if ("selection" in change && !change.coloring && !data.colorings.includes(state.coloring)) {
    state.coloring = state.chosenColoring;
  }
  Object.assign(state, change);
  if (data.colorings.includes(state.coloring)) state.chosenColoring = state.coloring;
  state.categories = categoriesOf(state);
  state.palette = paletteOf(state);
  for (const panel of panels) {
    panel.draw();
    panel.showSelectionScores();
  }
  drawLegend(state, isolate);
  drawReadout(state);
  syncControls();
}

function syncControls() {
  const { selection } = state;
  byId("coloring").value = data.colorings.indexOf(state.coloring);
  byId("show-labels").disabled = !state.coloring.anchors;
  for (const input of all("[name=seed]")) input.checked = Number(input.value) === state.seed;
  for (const button of all("[data-finding]")) {
    button.setAttribute("aria-pressed", Number(button.dataset.finding) === selection?.finding);
  }
  if (!selection?.isGap) gapPickers.forEach((picker) => (picker.value = ""));
}

function isolate(code, adds) {
  const current = state.selection?.groups ?? [];
  const others = current.filter((other) => other !== code);
  const isOnlyOne = current.length === 1 && !others.length;
  const toggled = others.length < current.length ? others : [...current, code];
  if (isOnlyOne) update({ selection: null });
  else update(selectGroups(state.coloring, adds ? toggled : [code]));
}

function recolor(coloring) {
  // Group codes belong to the colouring that they were picked in.
  update({ coloring, selection: state.selection && { ...state.selection, groups: undefined } });
}

function pickGap() {
  const codes = [...new Set(gapPickers.filter((picker) => picker.value).map((picker) => Number(picker.value)))];
  if (codes.length === 2) return update(selectGap(data, ...codes));
  const { coloring, selection } = selectGroups(data.colorings[data.labels], codes);
  const waiting = { title: "Gap test", text: "Choose another group to test it against.", isGap: true };
  update({ coloring, selection: selection && { ...selection, ...waiting } });
}

function showInPanels(change) {
  update(change);
  byId("layouts").scrollIntoView({ block: "nearest" });
}

function showFinding(index) {
  if (state.selection?.finding === index) return update({ selection: null });
  panels.forEach((panel) => panel.resetView());
  showInPanels(selectFinding(data, index));
}

const actions = {
  lasso: (cells) => update({ selection: cells.length ? { cells } : null }),
  choose: (cell) => update(cell < 0 ? { selection: null } : selectNeighbors(data, cell)),
  hover(panel, cell, event) {
    state.hovered = cell;
    panels.forEach((each) => each.drawHover());
    drawTooltip(state, panel.index, event);
  },
};

function connectControls() {
  byId("coloring").onchange = ({ target }) => recolor(data.colorings[target.value]);
  byId("show-labels").onchange = ({ target }) => update({ showLabels: target.checked });
  byId("enlarge").onchange = ({ target }) => byId("layouts").classList.toggle("large", target.checked);
  byId("filter").oninput = () => drawLegend(state, isolate);
  byId("clear").onclick = () => update({ selection: null });
  byId("download").onclick = () => downloadIds(state);
  for (const picker of gapPickers) picker.onchange = pickGap;
  for (const input of all("[name=seed]")) input.onchange = () => update({ seed: Number(input.value) });
  for (const input of all("[name=tool]")) {
    input.onchange = () => (byId("layouts").dataset.tool = state.tool = input.value);
  }
  for (const button of all("[data-finding]")) button.onclick = () => showFinding(Number(button.dataset.finding));
  for (const button of all("[data-group]")) {
    button.onclick = () => showInPanels(selectGroups(data.colorings[data.labels], [Number(button.dataset.group)]));
  }
  addEventListener("keydown", ({ key }) => key === "Escape" && update({ selection: null }));
  addEventListener("themechange", () => panels.forEach((panel) => panel.draw()));
}

connectControls();
update();
for (const panel of panels) {
  listen(panel, actions);
  new ResizeObserver(() => panel.side !== panel.plot.clientWidth && panel.draw()).observe(panel.plot);
}
document.documentElement.dataset.ready = "";
