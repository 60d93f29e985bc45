// The key to the colours. With cells selected, it also shows their make-up.
import { countCodes } from "./colors.js";
import { byId, html, rough, swatch, whole } from "./dom.js";

const FILTER_FROM = 14; // categories

function scaleKey({ low, high, clipped }, ramp) {
  const bar = html("div", { class: "ramp", style: `background:linear-gradient(90deg,${ramp})` });
  const ends = [rough(low), `${clipped ? "≥ " : ""}${rough(high)}`].map((text) => html("span", {}, text));
  return [bar, html("div", { class: "ramp-ends" }, ...ends)];
}

function categoryRows({ coloring, categories, selection }, isolate) {
  const counts = selection && !selection.groups && !coloring.perLayout && countCodes(coloring, selection.cells);
  const filter = byId("filter").value.toLowerCase();
  const codes = [...categories.keys()].filter((code) => {
    const { name, count } = categories[code];
    return count > 0 && name.toLowerCase().includes(filter);
  });
  if (counts) codes.sort((a, b) => counts[b] - counts[a]);

  return codes.map((code) => {
    const { name, color, count } = categories[code];
    const parts = [swatch(color ?? "var(--dot)"), html("span", { class: "name" }, name)];
    if (coloring.perLayout) return html("div", { class: "entry" }, ...parts);
    const isIsolated = selection?.groups?.includes(code) ?? false;
    const isAbsent = counts ? counts[code] === 0 : Boolean(selection) && !isIsolated;
    const row = html(
      "button",
      { class: isAbsent ? "entry absent" : "entry", "aria-pressed": isIsolated, "data-code": code },
      ...parts,
      html("span", { class: "count" }, whole(counts ? counts[code] : count)),
    );
    if (counts) row.style.setProperty("--share", counts[code] / selection.cells.length);
    row.onclick = (event) => isolate(code, event.shiftKey || event.ctrlKey || event.metaKey);
    return row;
  });
}

export function drawLegend(state, isolate) {
  const { coloring, data } = state;
  const list = byId("entries");
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.code;
  byId("legend-title").textContent = coloring.title;
  byId("legend-note").textContent = coloring.note ?? "";
  byId("filter").hidden = !(coloring.categories?.length >= FILTER_FROM);
  list.replaceChildren(...(coloring.categories ? categoryRows(state, isolate) : scaleKey(coloring, data.ramp)));
  if (focused) list.querySelector(`[data-code="${focused}"]`)?.focus();
  else if (state.selection && !state.selection.groups) list.scrollTop = 0;
}
