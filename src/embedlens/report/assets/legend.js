// The key to the colours. With cells selected, it also shows their make-up.
import { categoryColors, countCodes, rampOf } from "./colors.js";
import { byId, html, rough, swatch, textWidth, whole } from "./dom.js";
import { selectGroups } from "./selections.js";
import { data, drawOrder, pictureOf, state, update } from "./state.js";

const FILTER_FROM = 20; // categories
const UNWRAPPED_SHARE = 0.95; // of the names; the longest may take two lines
const WIDEST_LEGEND = 0.38; // of the window, as in explorer.css
const MOST_ENTRIES = 1000; // the search box finds the rest
// In pixels, as in explorer.css.
const ROOMY = { row: 21, font: "12.5px", nameWidth: 130 };
const COMPACT = { row: 14, font: "11px", around: 23 };
const LEGEND_HEADING = 104;
const COUNT_WIDTH = 45;
const GAP_TEST_HEIGHT = 40;

function scaleKey(coloring) {
  const { low, high, has_lower, has_higher } = coloring.scale;
  const bar = html("div", { class: "ramp", style: `background:linear-gradient(90deg,${rampOf(coloring)})` });
  const ends = [(has_lower ? "≤ " : "") + rough(low), (has_higher ? "≥ " : "") + rough(high)];
  const key = [bar, html("div", { class: "ramp-ends" }, ...ends.map((text) => html("span", {}, text)))];
  if (coloring.ramp !== "expression") return key;
  const undetected = coloring.isRare ? "Not detected; drawn behind" : "Not detected";
  return [html("div", { class: "zero" }, data.expressionUnit), ...key, html("div", { class: "zero" }, swatch("var(--dot)"), undetected)];
}

// Every entry should be in view: with many, the rows get tighter and take more columns.
function fitEntries(list, categories) {
  const room = byId("layouts").clientHeight - LEGEND_HEADING - (byId("layouts").matches(".wide") ? GAP_TEST_HEIGHT : 0);
  const lines = categories.reduce((sum, { name }) => sum + Math.ceil(textWidth(name, ROOMY.font) / ROOMY.nameWidth), 0);
  const isCompact = lines * ROOMY.row > Math.max(room, 200);
  const widths = Float32Array.from(categories.slice(0, MOST_ENTRIES), ({ short }) => textWidth(short, COMPACT.font)).sort();
  const width = COMPACT.around + (widths[Math.floor(UNWRAPPED_SHARE * widths.length)] ?? 0);
  const needed = Math.ceil((categories.length * COMPACT.row) / Math.max(room, 200));
  const columns = Math.max(1, Math.min(needed, Math.floor((WIDEST_LEGEND * innerWidth) / width)));
  list.classList.toggle("compact", isCompact);
  list.classList.toggle("several", columns > 1);
  byId("legend").style.setProperty("--wanted-width", `${isCompact ? Math.max(columns * width, width + COUNT_WIDTH) : 0}px`);
  list.style.setProperty("--columns", columns);
  return isCompact;
}

function isolate(code, adds) {
  const current = state.selection?.groups ?? [];
  const others = current.filter((other) => other !== code);
  const isOnlyOne = current.length === 1 && !others.length;
  const toggled = others.length < current.length ? others : [...current, code];
  if (isOnlyOne) update({ selection: null });
  else update({ seed: state.seed, ...selectGroups(state.coloring, adds ? toggled : [code], pictureOf(state.layout)) });
}

function categoryRows(list) {
  const { coloring, selection } = state;
  const { categories, perPicture } = coloring;
  const picture = pictureOf(state.layout);
  const sizes = perPicture ? countCodes(coloring, drawOrder, picture) : categories.map(({ count }) => count);
  const counts = selection && !selection.groups && countCodes(coloring, selection.cells, picture);
  const present = [...categories.keys()].filter((code) => sizes[code] > 0 || code === coloring.onTop);
  const isCompact = fitEntries(list, present.map((code) => categories[code]));
  const filter = byId("filter").value.toLowerCase();
  const codes = present.filter((code) => categories[code].name.toLowerCase().includes(filter));
  if (counts) codes.sort((a, b) => counts[b] - counts[a]);

  const colors = categoryColors();
  return codes.slice(0, MOST_ENTRIES).map((code) => {
    const { name, short, markers } = categories[code];
    const count = whole((counts || sizes)[code]);
    const isIsolated = selection?.groups?.includes(code) ?? false;
    const isAbsent = counts ? counts[code] === 0 : Boolean(selection) && !isIsolated;
    const row = html(
      "button",
      { class: isAbsent ? "entry absent" : "entry", "aria-pressed": isIsolated, "data-code": code, title: `${name}: ${count}` },
      swatch(colors[code] ?? "var(--dot)"),
      html("span", { class: "name" }, isCompact ? short : name),
      html("span", { class: "markers" }, isCompact ? "" : (markers ?? "")),
      html("span", { class: "count" }, count),
    );
    if (counts) row.style.setProperty("--share", counts[code] / selection.cells.length);
    row.onclick = (event) => isolate(code, event.shiftKey || event.ctrlKey || event.metaKey);
    return row;
  });
}

function legendNote({ note, perPicture, categories, unscored }) {
  if (unscored?.includes(pictureOf(state.layout))) return "These results do not hold this score for the picture on show.";
  const counted = perPicture && categories ? ` Counts are for ${data.layouts[state.layout].title}.` : "";
  return (note ?? "") + counted;
}

export function drawLegend(before = state) {
  const { coloring, selection } = state;
  const list = byId("entries");
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.code;
  if (before.coloring !== coloring) byId("filter").value = "";
  byId("legend-title").textContent = byId("legend-title").title = coloring.title;
  byId("legend-note").textContent = legendNote(coloring);
  byId("filter").hidden = !(coloring.categories?.length >= FILTER_FROM);
  list.className = "";
  byId("legend").style.removeProperty("--wanted-width");
  list.replaceChildren(...(coloring.categories ? categoryRows(list) : scaleKey(coloring)));
  if (focused) list.querySelector(`[data-code="${focused}"]`)?.focus();
  else if (selection && !selection.groups) list.scrollTop = 0;
}
