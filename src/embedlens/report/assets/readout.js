// Words about the cell under the pointer and about the selection.
import { countCodes, textAt } from "./colors.js";
import { byId, cellCount, download, html, percent } from "./dom.js";
import { cellName } from "./selections.js";
import { data, state } from "./state.js";

const LARGEST_SHARES = 3;

// The groups, the batches and the colouring on show.
function describingColorings() {
  const named = [data.groups, data.batch].filter((index) => index !== null).map((index) => data.colorings[index]);
  return [...new Set([...named, state.coloring])].filter((each) => !each.plain);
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

export function drawReadout() {
  const { selection } = state;
  byId("readout").hidden = !selection;
  if (!selection) return byId("selected").replaceChildren();
  const { cells, title, text, details, extras = [] } = selection;
  const count = cellCount(cells.length) + (data.drawn < data.total ? " of the sample" : "");
  const groupings = describingColorings().filter((each) => each.categories && !each.perPicture);
  const shares = [`${percent(cells.length / data.drawn)} of all`, ...groupings.map((each) => makeUp(each, cells))];
  const parts = [html("p", {}, html("strong", {}, title ?? count), " ", text ?? shares.join(" · ")), ...extras];
  if (details) parts.push(html("details", {}, html("summary", {}, "Statistics"), details));
  byId("selected").replaceChildren(...parts);
}

export function drawTooltip(picture, event) {
  const { hovered } = state;
  const tooltip = byId("tooltip");
  tooltip.hidden = hovered < 0;
  if (tooltip.hidden) return;
  const rows = describingColorings().map((coloring) =>
    html("div", {}, html("span", {}, coloring.title), " ", textAt(coloring, picture, hovered)),
  );
  tooltip.replaceChildren(html("strong", {}, cellName(hovered)), ...rows);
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

export function downloadIds() {
  const inInputOrder = [...state.selection.cells].sort((a, b) => data.rows[a] - data.rows[b]);
  const lines = inInputOrder.map((cell) => (data.ids ? csvField(data.ids[cell]) : data.rows[cell]));
  download("selected-cells.csv", `${data.ids ? "id" : "row"}\n${lines.join("\n")}\n`);
}
