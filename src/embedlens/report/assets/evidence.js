// The judge's answer, drawn on the picture. overlay.py decides what is marked.
import { byId, html, svg } from "./dom.js";
import { DIRECTIONS } from "./labels.js";
import { data, state } from "./state.js";

const NOTHING_MARKED = "There is nothing to mark on this picture.";

function connectionMark(kind, [x0, y0], [x1, y1], weight, size = 1) {
  const d = `M${x0} ${y0}L${x1} ${y1}`;
  const mark = svg("g", { class: `evidence ${kind}`, style: `--width:${size * (1.2 + 2.2 * weight)}px` });
  if (kind === "gap") {
    const turn = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
    const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${turn}) scale(${size})`;
    mark.append(svg("path", { class: "span", d }), svg("path", { class: "bars", d: "M-2.5 -7v14M2.5 -7v14", transform }));
  } else {
    const node = (cx, cy) => svg("circle", { cx, cy, r: 3 * size });
    mark.append(svg("path", { class: "halo", d }), svg("path", { class: "span", d }), node(x0, y0), node(x1, y1));
  }
  return mark;
}

const islandMark = ([cx, cy], r) => svg("circle", { class: "evidence misleading", cx, cy, r });

export function evidenceMarks({ picture, camera, width, height }) {
  const { connections, rings } = picture.marks;
  // Smaller in a small panel and in a crowd, and larger again when zoomed in on.
  const room = (Math.min(width, height) / 500) * camera.view.zoom * Math.min(1, Math.sqrt(20 / connections.length));
  const size = Math.min(1, Math.sqrt(room));
  return [
    ...connections.map(({ kind, ends, weight }) => connectionMark(kind, ...ends.map((end) => camera.toScreen(end)), weight, size)),
    ...rings.map(({ center, radius }) => islandMark(camera.toScreen(center), radius * camera.scale)),
  ];
}

export function ringLabels({ picture, camera }) {
  return picture.marks.rings.map(({ tag, center, radius }) => {
    const [x, y] = camera.toScreen(center);
    const length = radius * camera.scale;
    return { text: tag, kind: "misleading", targets: DIRECTIONS.map(([right, down]) => [x + length * right, y + length * down]) };
  });
}

export function drawMarkKey(panels) {
  const kinds = panels.flatMap(({ picture: { marks } }) => [...marks.connections.map(({ kind }) => kind), ...marks.rings.map(() => "misleading")]);
  const entries = Object.entries(data.markNames).flatMap(([kind, name]) => {
    if (!kinds.includes(kind)) return [];
    const mark = kind === "misleading" ? islandMark([22, 8], 6.5) : connectionMark(kind, [4, 8], [26, 8], 0.2);
    return html("span", {}, svg("svg", { viewBox: "0 0 30 16", "aria-hidden": true }, mark), name);
  });
  byId("mark-key").hidden = !state.showEvidence;
  byId("mark-key").replaceChildren(...(entries.length ? entries : [NOTHING_MARKED]));
}
