// A colouring gives each cell a code: a category's number, or a place in `levels` (past its end for no value).
// It has one layer of codes for all panels, or one for each layout.
import { clamp, rough } from "./dom.js";

export const layerOf = (coloring, layout) => coloring.layers[coloring.perLayout ? layout : 0];

// "#rrggbb" as an opaque pixel of an ImageData.
export function pixelOf(color) {
  const rgb = parseInt(color.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

const valueAt = (coloring, layout, cell) => coloring.levels[layerOf(coloring, layout)[cell]] ?? NaN;

export function textAt(coloring, layout, cell) {
  if (coloring.categories) return coloring.categories[layerOf(coloring, layout)[cell]].name;
  const value = valueAt(coloring, layout, cell);
  if (Number.isNaN(value)) return "no value";
  return coloring.perLayout ? value.toFixed(2) : rough(value);
}

// Two groups that are being told apart get the two most distinct colours, whatever their own are.
export function categoriesOf({ coloring, selection, data }) {
  const pair = selection?.title && selection.groups?.length === 2 ? selection.groups : [];
  return coloring.categories?.map((each, code) => ({ ...each, color: data.sideColors[pair.indexOf(code)] ?? each.color }));
}

// A pixel for each code. Zero stands for a cell that stays grey, behind the others.
export function paletteOf({ coloring, categories, data: { ramp } }) {
  if (categories) return Int32Array.from(categories, ({ color }) => (color ? pixelOf(color) : 0));
  const { levels, low, high } = coloring;
  const pixels = ramp.map(pixelOf);
  const palette = new Int32Array(levels.length + 1);
  levels.forEach((value, code) => {
    palette[code] = pixels[Math.round(clamp((value - low) / (high - low), 0, 1) * (pixels.length - 1))];
  });
  return palette;
}

export function countCodes(coloring, cells, layout = 0) {
  const counts = new Uint32Array(coloring.categories?.length ?? coloring.levels.length + 1);
  const codes = layerOf(coloring, layout);
  for (let i = 0; i < cells.length; i++) counts[codes[cells[i]]]++;
  return counts;
}

export function cellsIn(coloring, wantedCodes) {
  const wanted = coloring.categories.map((_, code) => wantedCodes.includes(code));
  const codes = coloring.layers[0];
  const cells = [];
  for (let cell = 0; cell < codes.length; cell++) if (wanted[codes[cell]]) cells.push(cell);
  return cells;
}

export function meanValue(coloring, layout, cells) {
  const counts = countCodes(coloring, cells, layout);
  let sum = 0;
  let count = 0;
  coloring.levels.forEach((value, code) => {
    sum += value * counts[code];
    count += counts[code];
  });
  return sum / count;
}
