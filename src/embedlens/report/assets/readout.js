// Words about the cell under the pointer and about the selection.
import { countCodes, textAt } from "./colors.js";
import { byId, cellCount, download, html, percent } from "./dom.js";

const LARGEST_SHARES = 3;

// The labels and batches, or else the annotation on show.
function describingColorings({ data, coloring }) {
  const named = [data.labels, data.batch].filter((index) => index !== null).map((index) => data.colorings[index]);
  return [...new Set([...named, coloring])].filter((each) => data.colorings.includes(each) && !each.plain);
}

function makeUp(coloring, cells) {
  const counts = countCodes(coloring, cells);
  const codes = [...counts.keys()].filter((code) => counts[code]).sort((a, b) => counts[b] - counts[a]);
  const shares = codes
    .slice(0, LARGEST_SHARES)
    .map((code) => `${percent(counts[code] / cells.length)} ${coloring.categories[code].name}`);
  if (codes.length > LARGEST_SHARES) shares.push(`${codes.length - LARGEST_SHARES} more`);
  return `${coloring.title}: ${shares.join(", ")}`;
}

export function drawReadout(state) {
  const { selection, data } = state;
  byId("readout").classList.toggle("active", Boolean(selection));
  if (!selection) return byId("selected").replaceChildren();
  const { cells, title, text } = selection;
  const count = cellCount(cells.length) + (data.drawn < data.total ? " of the sample" : "");
  const groupings = describingColorings(state).filter((each) => each.categories && !each.perLayout);
  const shares = [`${percent(cells.length / data.drawn)} of all`, ...groupings.map((each) => makeUp(each, cells))];
  const detail = text ?? shares.join(" · ");
  byId("selected").replaceChildren(html("strong", {}, title ?? count), " ", detail);
}

export function drawTooltip(state, layout, event) {
  const { hovered, data } = state;
  const tooltip = byId("tooltip");
  tooltip.hidden = hovered < 0;
  if (tooltip.hidden) return;
  const rows = describingColorings(state).map((coloring) =>
    html("div", {}, html("span", {}, coloring.title), " ", textAt(coloring, layout, hovered)),
  );
  tooltip.replaceChildren(html("strong", {}, data.ids[hovered]), ...rows);
  const room = document.documentElement;
  const beside = (at, size, limit) => `${Math.max(0, at + 14 + size > limit ? at - 14 - size : at + 14)}px`;
  tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, room.clientWidth);
  tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, room.clientHeight);
}

// An apostrophe keeps a spreadsheet from running text that starts like a formula.
function csvField(text) {
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(text) && !Number.isFinite(Number(text)) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function downloadIds({ selection, data }) {
  const inInputOrder = [...selection.cells].sort((a, b) => data.rows[a] - data.rows[b]);
  download("selected-cells.csv", `id\n${inInputOrder.map((cell) => `${csvField(data.ids[cell])}\n`).join("")}`);
}
