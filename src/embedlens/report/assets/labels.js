// Names beside their groups: on empty paper, each with a line to a cell that it is true of.
// One that finds no empty place waits until the reader zooms in. figures/labels.py is its twin.
import { clamp, svg, textWidth } from "./dom.js";
import { state } from "./state.js";

const LABEL_FONT = "600 11px";
const LABEL_RISE = 6.5; // half a label's height
const LABEL_DISTANCES = [5, 9, 14, 21, 30, 42, 56, 72, 92];
const CROSSING_COST = 12; // for each pixel of a line over another group's cells, which it would seem to name
const SQUARE = 2; // pixels, of the grid that records where there is ink
const [NO_INK, LABEL_INK, MARK_INK, FIRST_GROUP_INK] = [0, 1, 2, 3];

// As geometry.DIRECTIONS, with y downward.
export const DIRECTIONS = Array.from({ length: 12 }, (_, i) => [Math.cos((i * Math.PI) / 6), -Math.sin((i * Math.PI) / 6)]);

class Paper {
  constructor({ width, height, positions, camera, picture }) {
    this.columns = Math.ceil(width / SQUARE);
    this.rows = Math.ceil(height / SQUARE);
    this.ink = new Uint32Array(this.columns * this.rows);
    const { scale, origin } = camera;
    const codes = state.coloring.layers[0];
    const blot = (across, up, ink) => {
      const x = origin[0] + scale * across;
      const y = origin[1] - scale * up;
      if (x >= 0 && x < width && y >= 0 && y < height) this.ink[this.squareAt(x, y)] = ink;
    };
    for (let cell = 0; cell < codes.length; cell++) blot(positions[2 * cell], positions[2 * cell + 1], FIRST_GROUP_INK + codes[cell]);
    for (const { ends: [[x0, y0], [x1, y1]] } of state.showEvidence ? picture.marks.connections : []) {
      for (let share = 0; share <= 1; share += 0.02) blot(x0 + share * (x1 - x0), y0 + share * (y1 - y0), MARK_INK);
    }
  }

  squareAt(x, y) {
    return Math.floor(y / SQUARE) * this.columns + Math.floor(x / SQUARE);
  }

  // The stretches of `ink`, a row each, under a box.
  under([x, y], halfWidth, halfHeight) {
    const span = (middle, half, count) => [-half, half].map((step) => clamp(Math.floor((middle + step) / SQUARE), 0, count - 1));
    const [left, right] = span(x, halfWidth, this.columns);
    const [top, bottom] = span(y, halfHeight, this.rows);
    const start = (row) => (top + row) * this.columns;
    return Array.from({ length: bottom - top + 1 }, (_, row) => this.ink.subarray(start(row) + left, start(row) + right + 1));
  }

  along([x, y], [right, down], length) {
    return Array.from({ length }, (_, step) => this.squareAt(x + step * right, y + step * down));
  }
}

// The shortest clean line from one of the targets to an empty place.
function bestPlace(paper, { area }, { targets, code }, halfWidth, clearance) {
  const isWithin = ([x, y], across, up) => x - across >= area.left && x + across < area.right && y - up >= area.top && y + up < area.bottom;
  let best = { cost: Infinity };
  for (const distance of LABEL_DISTANCES) {
    DIRECTIONS.forEach((direction, i) => {
      const target = targets[i];
      const tip = target.map((place, axis) => place + distance * direction[axis]);
      // A line meets its label at the middle of a side, or for slanting directions at a corner.
      const center = tip.map((place, axis) => place + clamp(1.6 * direction[axis], -1, 1) * [halfWidth, LABEL_RISE][axis]);
      if (distance >= best.cost || !isWithin(target, 0, 0) || !isWithin(center, halfWidth, LABEL_RISE)) return;
      if (paper.under(center, halfWidth + clearance, LABEL_RISE + clearance).some((row) => row.some((ink) => ink !== NO_INK))) return;
      const path = paper.along(target, direction, distance);
      if (path.some((square) => paper.ink[square] === LABEL_INK)) return;
      const isOthers = (ink) => ink >= FIRST_GROUP_INK && ink !== FIRST_GROUP_INK + code;
      const beside = (square) => [0, -1, 1, -paper.columns, paper.columns].map((step) => paper.ink[square + step]);
      const cost = distance + CROSSING_COST * path.filter((square) => beside(square).some(isOthers)).length;
      if (cost < best.cost) best = { cost, target, tip, center, path };
    });
  }
  return best.center ? best : null;
}

// Each label has a `text`, a `kind`, its group's `code`, and a target on the screen for each of DIRECTIONS.
// Earlier ones choose first.
export function labelMarks(panel, labels) {
  if (!labels.length) return [];
  const paper = new Paper(panel);
  return labels.flatMap((label) => {
    const { text, kind } = label;
    const halfWidth = textWidth(text, LABEL_FONT) / 2 + 1;
    const place = bestPlace(paper, panel.camera, label, halfWidth, panel.radius);
    if (!place) return [];
    const { target, tip, center, path } = place;
    for (const row of paper.under(center, halfWidth, LABEL_RISE)) row.fill(LABEL_INK);
    for (const square of path) paper.ink[square] = LABEL_INK;
    const line = svg("path", { d: `M${target}L${tip}` });
    return svg("g", { class: `label ${kind}` }, line, svg("circle", { cx: target[0], cy: target[1], r: 1.4 }), svg("text", { x: center[0], y: center[1] }, text));
  });
}
