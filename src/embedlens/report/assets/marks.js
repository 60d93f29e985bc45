// What lies over a panel's dots: axes, group labels, and lines to a cell's true neighbours.
import { clamp, rough, svg } from "./dom.js";

export const GUTTER = 32; // room for the ticks and title of an axis
const LABEL_HEIGHT = 13;
const LABEL_LENGTH = 24;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 10.5px ${getComputedStyle(document.body).fontFamily}`;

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
  return isExtreme ? value.toExponential(1) : rough(value);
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
    { class: "axis", "font-size": Math.min(10, side / 29), transform: axis ? `translate(0 ${side}) rotate(-90)` : "" },
    svg("rect", { x: 0, y: axis ? 0 : edge, width: side, height: GUTTER }),
    svg("path", { d: `M${GUTTER} ${edge}H${side}` }),
    text((side + GUTTER) / 2, 25, titles[axis]),
  );
  for (const value of roundTicks(low, high)) {
    const x = GUTTER + ((value - low) / (high - low)) * (side - GUTTER);
    if (x > side - 10) continue;
    group.append(svg("path", { d: `M${x} ${edge}v${3 * outward}` }), text(x, 10, tickText(value)));
  }
  return group;
}

export const axisMarks = (panel) => (panel.layout.axes ? [axisMark(panel, 0), axisMark(panel, 1)] : []);

function shortened(name) {
  const letters = [...name];
  if (letters.length <= LABEL_LENGTH) return name;
  return [...letters.slice(0, LABEL_LENGTH - 9), "…", ...letters.slice(-8)].join(""); // subtypes differ at the end
}

const overlap = (a, b) => Math.abs(a.x - b.x) < a.reach + b.reach && Math.abs(a.y - b.y) < a.rise + b.rise;

// Anchors come largest group first. A label sits on a wide group, and next to one that it would hide.
// One that finds no free place waits until the reader zooms in.
export function labelMarks(panel, anchors, categories) {
  const { side } = panel;
  const left = panel.layout.axes ? GUTTER : 0;
  const rise = LABEL_HEIGHT / 2;
  const groups = anchors
    .map(([code, across, up, spread]) => {
      const [x, y] = panel.toScreen([across, up]);
      const radius = 2 + spread * panel.transform.scale;
      return { name: shortened(categories[code].name), x, y, reach: radius, rise: radius };
    })
    .filter(({ x, y }) => x >= left && x <= side && y >= 0 && y <= side - left);
  const small = groups.filter((group) => group.rise < LABEL_HEIGHT);
  const labels = [];
  for (const group of groups) {
    if (labels.length > (side / 48) ** 2) break;
    const reach = ruler.measureText(group.name).width / 2 + 2;
    const [aside, above] = [group.reach + reach + 1, group.rise + rise + 1];
    const places = [[0, 0], [0, -5], [0, 5], [0, -above], [0, above], [-aside, 0], [aside, 0], [reach, -above], [reach, above]]
      .map(([dx, dy]) => ({ x: clamp(group.x + dx, left + reach, side - reach), y: group.y + dy, reach, rise }))
      .filter((place) => place.y >= rise && place.y <= side - left - rise)
      .filter((place) => !labels.some((label) => overlap(place, label)));
    const place = places.find((each) => !small.some((other) => overlap(each, other)));
    if (place) labels.push({ ...place, group });
  }
  const texts = labels.map(({ x, y, group }) => svg("text", { class: "group-label", x, y }, group.name));
  return [svg("path", { class: "leaders", d: labels.map(leader).join("") }), ...texts];
}

// From the edge of a label that sits beside its group, to just short of the group's centre.
function leader({ x, y, reach, rise, group }) {
  const [fromX, fromY] = [clamp(group.x, x - reach, x + reach), clamp(group.y, y - rise, y + rise)];
  const length = Math.hypot(group.x - fromX, group.y - fromY);
  const share = 1 - 3 / length;
  return length < 5 ? "" : `M${fromX} ${fromY}l${share * (group.x - fromX)} ${share * (group.y - fromY)}`;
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
