// One picture: its dots, and in a full panel also its title, marks and scores.
import { Camera, firstView } from "./camera.js";
import { faded, layerOf, meanValue, pixelOf } from "./colors.js";
import { positionsOf } from "./data.js";
import { byId, cellCount, clamp, fixed, html } from "./dom.js";
import { evidenceMarks, ringLabels } from "./evidence.js";
import { labelMarks } from "./labels.js";
import { GUTTER, axisMarks, neighborMarks, ringMark } from "./marks.js";
import { Raster } from "./raster.js";
import { data, drawOrder, pictureOf, state } from "./state.js";

const PRINTED_SIDE = 330; // pixels; the page is not yet laid out for paper when the panels are drawn

export const views = data.layouts.map(() => firstView());

// Dots shrink as their number grows: 3.4 pixels for 150 cells, 0.6 for 100,000, in a plot 300 wide.
const dotRadius = (count) => clamp(14 / count ** 0.28, 0.55, 4);

export class Thumbnail {
  constructor(element, index) {
    this.element = element;
    this.index = index;
    this.layout = data.layouts[index];
    this.plot = element.querySelector(".plot");
    this.cells = drawOrder;
  }

  get pictureIndex() {
    return pictureOf(this.index);
  }

  get picture() {
    return data.pictures[this.pictureIndex];
  }

  get positions() {
    return positionsOf(this.picture);
  }

  get camera() {
    return new Camera(firstView(), { left: 0, top: 0, right: this.width, bottom: this.height });
  }

  // False in a hidden notebook output.
  measure() {
    this.width = state.printing ? PRINTED_SIDE : this.plot.clientWidth;
    this.height = state.printing ? PRINTED_SIDE : this.plot.clientHeight;
    return this.width > 0 && this.height > 0;
  }

  draw(palette) {
    if (this.measure()) this.drawDots(palette);
  }

  drawDots(palette) {
    const { coloring, selection } = state;
    // Few cells are drawn at double density, which costs little and prints sharply.
    const density = data.drawn <= 20_000 || state.printing ? 2 : Math.min(2, devicePixelRatio);
    const [width, height] = [this.width, this.height].map((length) => Math.round(length * density));
    if (this.raster?.width !== width || this.raster.height !== height) {
      this.raster = new Raster(this.plot.querySelector("canvas"), width, height);
    }
    const style = getComputedStyle(document.documentElement);
    const [paper, muted, faint] = ["--card", "--dot", "--faint"].map((name) => pixelOf(style.getPropertyValue(name).trim()));
    const { scale, origin, view } = this.camera;
    const growth = Math.sqrt(Math.min(this.width, this.height) / 300) * clamp(view.zoom, 1, 30) ** 0.4;
    const radius = Math.max(0.5, growth * dotRadius(data.drawn));
    const dots = {
      positions: this.positions,
      codes: layerOf(coloring, this.pictureIndex),
      scale: scale * density,
      origin: origin.map((place) => place * density),
    };
    const paint = (cells, colors, size) => this.raster.dots({ ...dots, cells, palette: colors, radius: size * density });

    this.raster.clear(paper);
    // The cells of other panels give a split its outline, except where grey means a value.
    const hasOutline = this.cells !== drawOrder && Boolean(coloring.categories);
    const behind = palette.map((color) => (selection || hasOutline || !color ? muted : 0));
    paint(hasOutline || this.cells === drawOrder ? null : this.cells, behind, radius);
    // Unselected cells keep a trace of their value, since plain grey would say that they have none.
    if (selection && !coloring.categories) paint(this.cells, palette.map((color) => color && faded(color, paper)), radius);
    let cells = this.cells;
    this.radius = radius;
    if (selection) {
      cells = cells === drawOrder ? selection.inDrawOrder : cells.filter((cell) => selection.isSelected[cell]);
      this.radius = Math.max(radius, growth * Math.min(2.2, 0.6 * dotRadius(cells.length)));
    }
    const inFront = selection ? palette.map((color) => color || faint) : palette;
    paint(cells, inFront, this.radius);
    if (Number.isInteger(coloring.onTop)) {
      const onTop = palette.map((color, code) => (code === coloring.onTop ? color : 0));
      paint(cells, onTop, 1.3 * this.radius);
    }
    this.raster.show();
  }
}

export class Panel extends Thumbnail {
  // `subset` has the `name` and the `cells`, in drawing order, of one value of an annotation.
  constructor(index, subset) {
    super(byId("panel").content.firstElementChild.cloneNode(true), index);
    const { title, verified, columns } = this.layout;
    this.subset = subset;
    this.cells = subset?.cells ?? drawOrder;
    this.outside = this.find(".outside");
    this.find("h2").textContent = this.find("h2").title = subset?.name ?? title;
    this.find(".unverified").hidden = verified;
    this.find(".columns").hidden = !columns;
    this.find(".columns").textContent = `first ${columns} PCs`;
    this.plot.setAttribute("aria-label", [`${title} layout`, subset?.name].filter(Boolean).join(", "));
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  get camera() {
    const gutter = this.layout.axes ? GUTTER : 0;
    return new Camera(views[this.index], { left: gutter, top: 0, right: this.width, bottom: this.height - gutter });
  }

  screenOf(cell) {
    return this.camera.toScreen(this.positions.subarray(2 * cell, 2 * cell + 2));
  }

  draw(palette) {
    this.drawCaption();
    if (!this.measure()) return;
    this.drawDots(palette);
    this.drawMarks();
    this.drawHover();
  }

  drawCaption() {
    const { layout, subset } = this;
    const { x, y, zoom } = views[this.index];
    const isFirstView = zoom === 1 && x === 0 && y === 0;
    const seed = layout.seeds.length > 1 ? `seed ${layout.seeds[layout.pictures.indexOf(this.pictureIndex)]}` : "";
    const parts = subset ? [cellCount(subset.count), layout.title, seed] : [seed];
    this.find(".seed").textContent = parts.filter(Boolean).join(" · ");
    this.element.classList.toggle("moved", !isFirstView);
    this.element.classList.toggle("concerned", state.sideBySide && state.layout === this.index);
    this.outside.hidden = !(isFirstView && this.picture.outside);
    this.outside.textContent = `${cellCount(this.picture.outside)} out of view`;
    this.find(".headlines").replaceChildren(...(subset ? [] : layout.headlines.map((each) => this.headline(each))));
  }

  // This seed's score, and beside it the range over seeds or the mean over the selected cells.
  headline({ title, measure, values, chance, coloring }) {
    const { selection } = state;
    const value = values[this.layout.pictures.indexOf(this.pictureIndex)];
    const cells = selection?.neighbors ? [selection.cell] : selection?.cells;
    const picked = cells && coloring !== null ? meanValue(data.colorings[coloring], this.pictureIndex, cells) : NaN;
    const range = values.length > 1 ? `${fixed(Math.min(...values), 3)}–${fixed(Math.max(...values), 3)}` : "";
    const share = (number) => clamp(number || 0, 0, 1);
    return html(
      "div",
      {
        class: "headline",
        title: `${measure}. The tick is chance, ${fixed(chance, 3)}.${range ? ` Seeds range over ${range}.` : ""}`,
        style: `--value:${share(value)};--chance:${share(chance)}`,
      },
      html("span", { class: "what" }, title, html("span", { class: "measure" }, `: ${measure.toLowerCase()}`)),
      html("b", {}, fixed(value)),
      html("span", { class: "meter" }, html("i", { class: "value" }), html("i", { class: "chance" })),
      Number.isNaN(picked) ? html("small", {}, range) : html("output", { title: "Mean over the selected cells" }, fixed(picked)),
    );
  }

  drawMarks() {
    const { coloring, selection, showLabels, showEvidence } = state;
    const marks = showEvidence ? evidenceMarks(this) : [];
    const labels = showEvidence ? ringLabels(this) : [];
    if (selection?.neighbors) marks.push(...neighborMarks(this, selection.cell, selection.neighbors));
    if (showLabels && coloring.targets && !this.subset && (!selection || selection.groups)) {
      for (const [code, ...cells] of coloring.targets[this.pictureIndex]) {
        if (selection && !selection.groups.includes(code)) continue;
        const targets = cells.map((cell) => this.screenOf(cell));
        labels.push({ text: coloring.categories[code].short, kind: "group-label", code, targets });
      }
    }
    this.find("svg").setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
    this.find(".marks").replaceChildren(...marks, ...labelMarks(this, labels), ...axisMarks(this));
  }

  drawHover() {
    this.find(".hover").replaceChildren(...(state.hovered < 0 || !this.width ? [] : [ringMark(this, state.hovered)]));
  }

  drawOutline(points) {
    this.find(".lasso").setAttribute("points", points.join(" "));
  }
}
