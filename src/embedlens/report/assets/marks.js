// What lies over a panel's dots: PCA's axes, and lines to a cell's neighbours.
import { rough, svg, textWidth } from "./dom.js";

export const GUTTER = 32; // room for the ticks and title of an axis
const AXIS_FONT_SIZE = 10.5;

function roundTicks(low, high, count) {
  const wanted = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= wanted);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  return ticks.map((value) => ({ value, text: tickText(value, step) }));
}

// With as many digits as tell one tick from the next.
function tickText(value, step) {
  if (value === 0) return "0";
  const size = Math.abs(value);
  const digits = Math.min(15, 1 + Math.floor(Math.log10(size)) - Math.floor(Math.log10(step)));
  const isExtreme = size >= 1e6 || size < 1e-3;
  return isExtreme ? value.toExponential(Math.max(0, digits - 1)).replaceAll("-", "−") : rough(value, Math.max(1, digits));
}

// One axis, drawn along the bottom. The vertical one is the same, turned a quarter.
function axisMark({ width, height, camera, layout }, axis) {
  const { center, half, titles } = layout.axes;
  const length = axis ? height : width;
  const valueAt = (along) => center[axis] + half * camera.toPoint([along, height - along])[axis];
  const [low, high] = [valueAt(GUTTER), valueAt(length)];
  const edge = axis ? GUTTER : height - GUTTER;
  const outward = axis ? -1 : 1;
  const label = (x, away, content) => svg("text", { x, y: edge + outward * away }, content);
  const widthOf = (text) => textWidth(text, `${AXIS_FONT_SIZE}px`);
  const title = label((length + GUTTER) / 2, 24, titles[axis]);
  title.setAttribute("font-size", AXIS_FONT_SIZE * Math.min(1, (length - GUTTER) / widthOf(titles[axis])));
  const group = svg(
    "g",
    { class: "axis", "font-size": AXIS_FONT_SIZE, transform: axis ? `translate(0 ${height}) rotate(-90)` : "" },
    svg("rect", { x: 0, y: axis ? 0 : edge, width: length, height: GUTTER }),
    svg("path", { d: `M${GUTTER} ${edge}H${length}` }),
    title,
  );
  for (const { value, text } of roundTicks(low, high, Math.max(3, length / 60))) {
    const x = GUTTER + ((value - low) / (high - low)) * (length - GUTTER);
    const room = widthOf(text) / 2 + 1;
    if (x - room < GUTTER || x + room > length) continue; // a tick is whole, or not there
    group.append(svg("path", { d: `M${x} ${edge}v${3 * outward}` }), label(x, 10, text));
  }
  return group;
}

export const axisMarks = (panel) => (panel.layout.axes ? [axisMark(panel, 0), axisMark(panel, 1)] : []);

export function ringMark(panel, cell) {
  const [cx, cy] = panel.screenOf(cell);
  return svg("circle", { class: "ring", cx, cy, r: 5.5 });
}

export function neighborMarks(panel, cell, neighbors) {
  const start = panel.screenOf(cell);
  const d = neighbors.map((neighbor) => `M${start}L${panel.screenOf(neighbor)}`).join("");
  return [svg("path", { class: "spokes", d }), ringMark(panel, cell)];
}
