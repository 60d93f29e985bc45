// What `embedlens view` adds to the page: any gene, and the markers and test of any lasso.
import { loadData } from "./data.js";
import { all, byId, cellCount, html } from "./dom.js";
import { actions, recolor, showInPanels } from "./main.js";
import { selectSides } from "./selections.js";
import { data, onUpdate, state, update } from "./state.js";

const SUGGESTIONS = 12;
const RELATION_TAGS = { distinct: "fine", noise: "warning" };

const geneBox = byId("gene");
const searchable = data.served.names.map((name) => [name.toLowerCase(), name]);
let latestGene = "";
let firstLasso = null; // while a second one is awaited

// The address's token goes with every request.
async function ask(path, question) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
  try {
    const response = await fetch(path + location.search, request);
    return response.ok ? await loadData(await response.text()) : { error: `The server answered ${response.status}. See its terminal.` };
  } catch {
    return { error: "The server has stopped. Run embedlens view again, and open the address that it prints." };
  }
}

function suggestGenes() {
  const typed = geneBox.value.trim().toLowerCase();
  const matches = typed ? searchable.filter(([lower]) => lower.startsWith(typed)) : [];
  matches.sort(([a], [b]) => a.length - b.length);
  byId("gene-names").replaceChildren(...matches.slice(0, SUGGESTIONS).map(([, name]) => html("option", { value: name })));
}

async function showGene(name) {
  latestGene = name;
  const { coloring, error } = await ask("coloring", { name });
  if (latestGene !== name) return;
  geneBox.setCustomValidity(error ?? "");
  if (error) return geneBox.reportValidity();
  let known = data.colorings.find((each) => each.name === coloring.name && !each.perPicture);
  if (!known) {
    data.colorings.push((known = coloring));
    byId("coloring").append(html("option", { value: data.colorings.length - 1 }, coloring.title));
  }
  recolor(known);
}

function geneList(title, genes) {
  const buttons = genes.map((gene) => Object.assign(html("button", { class: "gene" }, gene), { onclick: () => showGene(gene) }));
  return genes.length ? [html("p", { class: "genes" }, html("span", {}, title), ...buttons)] : [];
}

async function test(first, second) {
  update({ seed: state.seed, selection: { cells: [...first, ...(second ?? [])], lasso: first, extras: [html("p", { class: "muted" }, "Testing…")] } });
  const { extras: waiting } = state.selection;
  const answer = await ask("lasso", { first: [...first], second: second && [...second] });
  if (state.selection?.extras !== waiting) return; // the reader has moved on
  const keep = { coloring: state.coloring, seed: state.seed };
  if (answer.error) return update({ ...keep, selection: { ...state.selection, extras: [html("p", { class: "notice" }, answer.error)] } });
  const tag = html("span", { class: `tag ${RELATION_TAGS[answer.relation] ?? ""}` }, answer.relation);
  const extras = [
    html("p", { id: "relation" }, tag, " ", answer.sentence),
    ...geneList("Markers, against all other cells:", answer.markers),
    ...geneList(second ? "Higher in the first:" : "Higher than around them:", answer.higherInFirst),
    ...geneList(second ? "Higher in the second:" : "Higher around them:", answer.higherInSecond),
  ];
  const about = { lasso: first, details: answer.details, extras };
  if (!second) return update({ ...keep, selection: { ...state.selection, ...about } });
  const layer = new Uint8Array(data.drawn).fill(2);
  [first, second].forEach((cells, side) => cells.forEach((cell) => (layer[cell] = side)));
  const { coloring, selection } = selectSides(layer, [{ name: "First lasso", count: first.length }, { name: "Second lasso", count: second.length }]);
  const title = `${cellCount(first.length)} against ${cellCount(second.length)}`;
  update({ ...keep, coloring, selection: { ...selection, ...about, title, text: "" } });
}

function connectLasso() {
  const button = byId("second");
  const plainLasso = actions.lasso;
  const awaitSecond = (cells) => {
    firstLasso = cells;
    button.setAttribute("aria-pressed", Boolean(cells));
    button.textContent = cells ? "Now draw the second" : "Against a second lasso";
  };
  actions.lasso = (cells) => {
    const first = firstLasso;
    const taken = new Set(first);
    const others = cells.filter((cell) => !taken.has(cell));
    awaitSecond(null);
    if (first && others.length) test(first, others);
    else if (cells.length) test(cells);
    else plainLasso(cells);
  };
  button.onclick = () => awaitSecond(firstLasso ? null : (state.selection.lasso ?? state.selection.cells));
  onUpdate(() => state.selection || awaitSecond(null));
}

geneBox.oninput = (event) => {
  geneBox.setCustomValidity("");
  const wasPicked = !event.inputType || event.inputType === "insertReplacementText"; // from the suggestions
  if (wasPicked && geneBox.value) showGene(geneBox.value);
  else suggestGenes();
};
byId("gene-form").onsubmit = (event) => {
  event.preventDefault();
  if (geneBox.value.trim()) showGene(geneBox.value.trim());
};
for (const name of all("[data-gene]")) {
  const button = html("button", { class: "gene" }, name.textContent);
  button.onclick = () => showGene(name.dataset.gene).then(() => showInPanels({}));
  name.replaceChildren(button);
}
if (data.served.canTest) connectLasso();
