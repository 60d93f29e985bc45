// The ways to select cells. Each returns what changes in the page's state.
// A selection has `cells`. It may have a `title`, a `text` with its `details`, `extras` (elements to show
// beneath), and the `groups` (category codes) that it consists of.
import { cellsIn } from "./colors.js";
import { data, state } from "./state.js";

const UNTESTED = "This pair was not tested: one is too small, or there are too many groups. Ask about it with --check.";

export const cellName = (cell) => data.ids?.[cell] ?? `row ${data.rows[cell]}`;

export function selectGroups(coloring, groups, picture) {
  const cells = cellsIn(coloring, groups, picture);
  return { coloring, selection: cells.length ? { cells, groups } : null };
}

export function selectNeighbors(cell) {
  const { cells, indices, k, text } = data.neighbors;
  const row = cells ? cells.indexOf(cell) : cell;
  const neighbors = [...indices.subarray(row * k, (row + 1) * k)];
  const about = { title: `Cell ${cellName(cell)}`, text: `and ${text}. Long lines are neighbours that a layout has parted.` };
  return { selection: { cells: [...neighbors, cell], cell, neighbors, ...about } };
}

export function selectGap(a, b) {
  const { coloring, selection } = selectGroups(data.colorings[data.groups], [a, b]);
  const answer = data.gaps?.[`${a},${b}`] ?? data.gaps?.[`${b},${a}`];
  return { coloring, selection: { ...selection, title: "Gap test", text: answer ?? UNTESTED, gap: [a, b] } };
}

// Cells that are not whole groups get a colouring of their own, which tells the sides apart.
// `layer` has each cell's side, or their number for none.
export function selectSides(layer, sides) {
  const named = sides.map(({ name, count }, side) => ({ name, short: name, count, color: data.sideColors[side], dark: data.sideColors[side] }));
  const coloring = { title: "The cells in question", categories: [...named, { name: "Other cells", count: 0 }], layers: [layer], plain: true };
  return { coloring, selection: { cells: cellsIn(coloring, [...sides.keys()]) } };
}

// In the layout on show if the statement is about it, or else in its best example.
export function selectStatement(index) {
  const { title, examples } = data.statements[index];
  const finding = examples.find(({ layout }) => layout === state.layout) ?? examples[0];
  const { text, details } = finding;
  const { coloring, selection } = finding.groups ? selectGroups(data.colorings[data.groups], finding.groups) : selectSides(finding.layer, finding.sides);
  const change = { coloring, selection: { ...selection, title, text, details, statement: index }, layout: finding.layout, seed: finding.seed };
  if (finding.coloring !== null) {
    change.coloring = data.colorings[finding.coloring];
    change.selection.groups = undefined;
  }
  return change;
}
