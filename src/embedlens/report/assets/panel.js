// One layout's picture, with its own pan and zoom.
import { layerOf, meanValue, pixelOf } from "./colors.js";
import { positionsOf } from "./data.js";
import { all, cellCount, clamp } from "./dom.js";
import { GUTTER, axisMarks, labelMarks, neighborMarks, ringMark } from "./marks.js";
import { Raster } from "./raster.js";

const MAX_ZOOM = 100;

// Dots shrink as their number grows: 3.4 pixels for 150 cells, 0.6 for 100,000.
const dotRadius = (count) => clamp(14 / count ** 0.28, 0.55, 4);

export class Panel {
  constructor(element, index, state) {
    this.element = element;
    this.index = index;
    this.state = state;
    this.layout = state.data.layouts[index];
    this.plot = element.querySelector(".plot");
    this.outside = element.querySelector(".outside");
    this.view = { x: 0, y: 0, zoom: 1 };
  }

  get seed() {
    return this.layout.seeds[Math.min(this.state.seed, this.layout.seeds.length - 1)];
  }

  get positions() {
    return positionsOf(this.seed);
  }

  // Screen = origin + scale × position, with y upward.
  get transform() {
    const gutter = this.layout.axes ? GUTTER : 0;
    const half = (this.side - gutter) / 2;
    const scale = half * this.view.zoom;
    return { scale, originX: gutter + half - scale * this.view.x, originY: half + scale * this.view.y };
  }

  toScreen([x, y]) {
    const { scale, originX, originY } = this.transform;
    return [originX + scale * x, originY - scale * y];
  }

  toPoint([x, y]) {
    const { scale, originX, originY } = this.transform;
    return [(x - originX) / scale, (originY - y) / scale];
  }

  screenOf(cell) {
    return this.toScreen(this.positions.subarray(2 * cell, 2 * cell + 2));
  }

  panBy(right, down) {
    const { scale } = this.transform;
    this.setView({ ...this.view, x: this.view.x - right / scale, y: this.view.y + down / scale });
  }

  zoomBy(factor, at = [this.side / 2, this.side / 2]) {
    const [x, y] = this.toPoint(at);
    const zoom = clamp(this.view.zoom * factor, 0.5 / this.seed.extent, MAX_ZOOM);
    const kept = this.view.zoom / zoom;
    this.setView({ x: x + (this.view.x - x) * kept, y: y + (this.view.y - y) * kept, zoom });
  }

  resetView(zoom = 1) {
    this.setView({ x: 0, y: 0, zoom });
  }

  setView(view) {
    this.view = view;
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.side = this.plot.clientWidth;
    if (!this.side) return; // in a hidden notebook output
    this.drawDots();
    this.drawMarks();
    this.drawHover();
    const isFirstView = this.view.zoom === 1 && this.view.x === 0 && this.view.y === 0;
    this.element.classList.toggle("moved", !isFirstView);
    this.outside.hidden = !(isFirstView && this.seed.outside);
    this.outside.textContent = `${cellCount(this.seed.outside)} out of view`;
  }

  drawDots() {
    const { coloring, palette, selection } = this.state;
    // Few cells are drawn at double density, which costs little and prints sharply.
    const density = Math.min(2, this.state.data.drawn <= 20_000 ? 2 : devicePixelRatio);
    const pixels = Math.round(this.side * density);
    if (this.raster?.side !== pixels) this.raster = new Raster(this.plot.querySelector("canvas"), pixels);

    const style = getComputedStyle(this.plot);
    const [paper, muted, faint] = ["--card", "--dot", "--faint"].map((name) => pixelOf(style.getPropertyValue(name).trim()));
    const { scale, originX, originY } = this.transform;
    const codes = layerOf(coloring, this.index);
    const growth = density * Math.sqrt(this.side / 300) * clamp(this.view.zoom, 1, 30) ** 0.4;
    const radius = dotRadius(codes.length);
    const dots = {
      positions: this.positions,
      codes,
      radius: growth * radius,
      scale: scale * density,
      originX: originX * density,
      originY: originY * density,
    };
    this.raster.clear(paper);
    this.raster.dots({ ...dots, palette: palette.map((color) => (selection || !color ? muted : 0)) });
    if (selection) {
      const shown = palette.map((color) => color || faint);
      const larger = Math.max(radius, Math.min(2.2, 0.6 * dotRadius(selection.cells.length)));
      this.raster.dots({ ...dots, cells: selection.cells, palette: shown, radius: growth * larger });
    } else {
      this.raster.dots({ ...dots, palette });
    }
    this.raster.show();
  }

  drawMarks() {
    const { coloring, selection, showLabels } = this.state;
    const marks = [];
    if (selection?.neighbors) marks.push(...neighborMarks(this, selection.cell, selection.neighbors));
    if (showLabels && coloring.anchors && (!selection || selection.groups)) {
      const anchors = coloring.anchors[this.index][this.layout.seeds.indexOf(this.seed)];
      const shown = anchors.filter(([code]) => !selection || selection.groups.includes(code));
      marks.push(...labelMarks(this, shown, coloring.categories));
    }
    this.plot.querySelector("svg").setAttribute("viewBox", `0 0 ${this.side} ${this.side}`);
    this.plot.querySelector(".marks").replaceChildren(...marks, ...axisMarks(this));
  }

  drawHover() {
    const { hovered } = this.state;
    this.plot.querySelector(".hover").replaceChildren(...(hovered < 0 ? [] : [ringMark(this, hovered)]));
  }

  drawOutline(points) {
    this.plot.querySelector(".lasso").setAttribute("points", points.join(" "));
  }

  // Beside each headline score, its mean over the selected cells.
  showSelectionScores() {
    const { selection, data } = this.state;
    const cells = selection?.neighbors ? [selection.cell] : selection?.cells;
    for (const output of all("output[data-coloring]", this.element)) {
      const mean = cells ? meanValue(data.colorings[output.dataset.coloring], this.index, cells) : NaN;
      output.textContent = Number.isNaN(mean) ? "" : mean.toFixed(2);
      output.parentElement.style.setProperty("--picked", clamp(mean || 0, 0, 1));
      output.parentElement.classList.toggle("picked", !Number.isNaN(mean));
    }
    this.element.classList.toggle("concerned", selection?.layout === this.index);
  }
}
