// What lies over a panel's dots: axes, group labels, and lines to a cell's true neighbours.
import { rough, svg } from "./dom.js";

export const GUTTER = 30; // room for the ticks and title of an axis
const LABEL_HEIGHT = 13;
const LABEL_LENGTH = 24;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 11px ${getComputedStyle(document.body).fontFamily}`;

function roundTicks(low, high) {
  const wanted = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= wanted);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function tickText(value) {
  const size = Math.abs(value);
  const isExtreme = size >= 1e6 || (size > 0 && size < 1e-3);
  return (isExtreme ? value.toExponential(1) : rough(value)).replace("-", "−");
}

// One axis, drawn along the bottom. The vertical one is the same, turned a quarter.
function axisMark(panel, axis) {
  const { side } = panel;
  const { center, half, titles } = panel.layout.axes;
  const valueAt = (along) => center[axis] + half * panel.toPoint([along, side - along])[axis];
  const [low, high] = [valueAt(GUTTER), valueAt(side)];
  const edge = axis ? GUTTER : side - GUTTER;
  const outward = axis ? -1 : 1;
  const text = (x, away, content) => svg("text", { x, y: edge + outward * away }, content);
  const group = svg(
    "g",
    { class: "axis", transform: axis ? `translate(0 ${side}) rotate(-90)` : "" },
    svg("rect", { x: 0, y: axis ? 0 : edge, width: side, height: GUTTER }),
    svg("path", { d: `M${GUTTER} ${edge}H${side}` }),
    text((side + GUTTER) / 2, 22, titles[axis]),
  );
  for (const value of roundTicks(low, high)) {
    const x = GUTTER + ((value - low) / (high - low)) * (side - GUTTER);
    if (x > side - 10) continue;
    group.append(svg("path", { d: `M${x} ${edge}v${3 * outward}` }), text(x, 10, tickText(value)));
  }
  return group;
}

export const axisMarks = (panel) => (panel.layout.axes ? [axisMark(panel, 0), axisMark(panel, 1)] : []);

// Anchors come largest group first. A label that finds no free place waits until the reader zooms in.
export function labelMarks(panel, anchors, categories) {
  const taken = [];
  const left = panel.layout.axes ? GUTTER : 0;
  const budget = (panel.side / 70) ** 2;
  for (const [code, ...point] of anchors) {
    const [anchorX, anchorY] = panel.toScreen(point);
    if (anchorX < left || anchorX > panel.side || anchorY < 0 || anchorY > panel.side - left) continue;
    const letters = [...categories[code].name];
    const name = letters.length > LABEL_LENGTH ? `${letters.slice(0, LABEL_LENGTH - 1).join("")}…` : letters.join("");
    const reach = ruler.measureText(name).width / 2 + 3;
    const x = Math.min(Math.max(anchorX, left + reach), panel.side - reach);
    const isFree = (y) =>
      y > LABEL_HEIGHT / 2 &&
      y < panel.side - left - LABEL_HEIGHT / 2 &&
      taken.every((other) => Math.abs(other.x - x) > other.reach + reach || Math.abs(other.y - y) >= LABEL_HEIGHT);
    const y = [0, -5, 5, -10, 10].map((shift) => anchorY + shift).find(isFree);
    if (y !== undefined && taken.length < budget) taken.push({ x, y, reach, name });
  }
  return taken.map(({ x, y, name }) => svg("text", { class: "group-label", x, y }, name));
}

export function ringMark(panel, cell) {
  const [cx, cy] = panel.screenOf(cell);
  return svg("circle", { class: "ring", cx, cy, r: 5.5 });
}

export function neighborMarks(panel, cell, neighbors) {
  const start = panel.screenOf(cell);
  const d = neighbors.map((neighbor) => `M${start}L${panel.screenOf(neighbor)}`).join("");
  return [svg("path", { class: "spokes", d }), ringMark(panel, cell)];
}
