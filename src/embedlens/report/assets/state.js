// The page's state. Every change goes through `update`, which then tells the parts that draw it.
import { loadData, shuffledCells } from "./data.js";
import { byId } from "./dom.js";

export const data = await loadData(byId("data").textContent);
export const drawOrder = shuffledCells(data.drawn);

export const state = {
  coloring: data.colorings[0],
  layout: data.advised,
  seed: 0,
  // A finding brings its own colouring and seed. These come back when it is cleared.
  chosen: { coloring: data.colorings[0], seed: 0 },
  selection: null, // see selections.js
  hovered: -1,
  sideBySide: false,
  splitBy: null, // a colouring
  showLabels: true,
  showEvidence: false,
  tool: "lasso",
  printing: false,
};

const listeners = [];

// `listener` gets the state as it was before the change.
export const onUpdate = (listener) => listeners.push(listener);

export function update(change = {}) {
  const before = { ...state };
  if ("selection" in change) Object.assign(state, state.chosen);
  Object.assign(state, change);
  if (state.selection && !state.selection.inDrawOrder) {
    const isSelected = new Uint8Array(data.drawn);
    for (const cell of state.selection.cells) isSelected[cell] = 1;
    state.selection = { ...state.selection, isSelected, inDrawOrder: drawOrder.filter((cell) => isSelected[cell]) };
  }
  for (const listener of listeners) listener(before);
}

// For a colouring or a seed that the reader picks.
export function choose(choice, more = {}) {
  state.chosen = { ...state.chosen, ...choice };
  update({ coloring: state.coloring, seed: state.seed, ...choice, ...more });
}

// The place in `data.pictures` of a layout's seed. A layout with one seed shows it whatever is asked.
export function pictureOf(layout, seed = state.seed) {
  const { pictures } = data.layouts[layout];
  return pictures[Math.min(seed, pictures.length - 1)];
}
