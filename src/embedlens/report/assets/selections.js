// The ways to select cells. Each returns what changes in the page's state.
// A selection has `cells`, and may have a `title`, a `text`, the `groups` (category codes) that it consists of,
// and the `layout` that it concerns.
import { cellsIn } from "./colors.js";
import { cellCount } from "./dom.js";

const UNTESTED = "Among so many labels, only the largest were tested. Ask about these two with --check.";

export function selectGroups(coloring, groups) {
  return { coloring, selection: groups.length ? { cells: cellsIn(coloring, groups), groups } : null };
}

export function selectNeighbors(data, cell) {
  const { cells, indices, k } = data.neighbors;
  const row = cells ? cells.indexOf(cell) : cell;
  const neighbors = [...indices.subarray(row * k, (row + 1) * k)];
  const text = `and its ${k} nearest cells in the reference. Long lines are true neighbours that a layout has parted.`;
  return { selection: { cells: [...neighbors, cell], cell, neighbors, title: `Cell ${data.ids[cell]}`, text } };
}

export function selectGap(data, a, b) {
  const { coloring, selection } = selectGroups(data.colorings[data.labels], [a, b]);
  const text = data.gaps[`${a},${b}`] ?? data.gaps[`${b},${a}`] ?? UNTESTED;
  return { coloring, selection: { ...selection, title: "Gap test", text, isGap: true } };
}

// Cells that are not whole labels get a colouring of their own, which tells the sides apart.
function selectSides({ layer, sides }) {
  const categories = [...sides, { name: "Other cells", count: 0 }];
  const coloring = { title: "Sides of the finding", categories, layers: [layer] };
  return { coloring, selection: { cells: cellsIn(coloring, [...sides.keys()]) } };
}

export function selectFinding(data, index) {
  const finding = data.findings[index];
  const { coloring, selection } = finding.groups
    ? selectGroups(data.colorings[data.labels], finding.groups)
    : selectSides(finding);
  const about = { title: cellCount(finding.count), text: finding.sentence, layout: finding.layout, finding: index };
  const change = { coloring, selection: { ...selection, ...about }, seed: finding.seed };
  if (finding.coloring !== null) {
    change.coloring = data.colorings[finding.coloring];
    change.selection.groups = undefined;
  }
  return change;
}
