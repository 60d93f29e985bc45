// A colouring gives each cell a code: a category's number, or a place in `levels` (past its end for no value).
// It has one layer of codes for all pictures, or one for each.
import { clamp, rough } from "./dom.js";
import { data, state } from "./state.js";

const themeName = () => document.documentElement.dataset.theme;

export const layerOf = (coloring, picture) => coloring.layers[coloring.perPicture ? picture : 0];
export const rampOf = (coloring) => data.ramps[coloring.ramp][themeName()];

// "#rrggbb" as an opaque pixel of an ImageData.
export function pixelOf(color) {
  const rgb = parseInt(color.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

export function faded(pixel, paper) {
  const channel = (shift) => Math.round(0.35 * ((pixel >> shift) & 0xff) + 0.65 * ((paper >> shift) & 0xff)) << shift;
  return 0xff000000 | channel(0) | channel(8) | channel(16);
}

export function textAt(coloring, picture, cell) {
  const code = layerOf(coloring, picture)[cell];
  if (coloring.categories) return coloring.categories[code].name;
  const value = coloring.levels[code];
  if (value === undefined) return "no value";
  return coloring.perPicture ? value.toFixed(2) : rough(value);
}

// Null is grey. Two groups that are being told apart get the two most distinct colours, whatever their own are.
export function categoryColors() {
  const { coloring, selection } = state;
  const pair = selection?.title && selection.groups?.length === 2 ? selection.groups : [];
  const own = (each) => (themeName() === "dark" ? each.dark : each.color);
  return coloring.categories.map((each, code) => data.sideColors[pair.indexOf(code)] ?? own(each));
}

// A pixel for each code of the colouring on show. Zero stands for a cell that stays grey, behind the others.
export function currentPalette() {
  const { coloring } = state;
  if (coloring.categories) return Int32Array.from(categoryColors(), (color) => (color ? pixelOf(color) : 0));
  const { low, high } = coloring.scale;
  const pixels = rampOf(coloring).map(pixelOf);
  const grey = getComputedStyle(document.documentElement).getPropertyValue("--dot").trim();
  const undetected = coloring.isRare ? 0 : pixelOf(grey);
  const palette = new Int32Array(coloring.levels.length + 1);
  coloring.levels.forEach((value, code) => {
    const shade = pixels[Math.round(clamp((value - low) / (high - low), 0, 1) * (pixels.length - 1))];
    palette[code] = value === 0 && coloring.ramp === "expression" ? undetected : shade;
  });
  return palette;
}

export function countCodes(coloring, cells, picture = 0) {
  const counts = new Uint32Array(coloring.categories?.length ?? coloring.levels.length + 1);
  const codes = layerOf(coloring, picture);
  for (let i = 0; i < cells.length; i++) counts[codes[cells[i]]]++;
  return counts;
}

export function cellsIn(coloring, wantedCodes, picture = 0) {
  const wanted = coloring.categories.map((_, code) => wantedCodes.includes(code));
  const codes = layerOf(coloring, picture);
  const cells = [];
  for (let cell = 0; cell < codes.length; cell++) if (wanted[codes[cell]]) cells.push(cell);
  return cells;
}

export function meanValue(coloring, picture, cells) {
  const counts = countCodes(coloring, cells, picture);
  let sum = 0;
  let count = 0;
  coloring.levels.forEach((value, code) => {
    sum += value * counts[code];
    count += counts[code];
  });
  return sum / count;
}
