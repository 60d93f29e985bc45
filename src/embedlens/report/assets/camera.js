// The part of a layout that a panel shows. Panels of one layout share a view, so that they move together.
import { clamp } from "./dom.js";
import { nearestCell } from "./picking.js";
import { drawOrder, state } from "./state.js";

const MAX_ZOOM = 100;
const STRAGGLERS = 0.02; // the share of followed cells, at each edge, that may be left out of view

export const firstView = (zoom = 1) => ({ x: 0, y: 0, zoom, focus: -1 });

export class Camera {
  // `area` is the part of the plot that shows cells: left, top, right and bottom, in pixels.
  constructor(view, area) {
    this.view = view;
    this.area = area;
    this.center = [(area.left + area.right) / 2, (area.top + area.bottom) / 2];
    this.scale = (view.zoom * Math.min(area.right - area.left, area.bottom - area.top)) / 2;
    this.origin = [this.center[0] - this.scale * view.x, this.center[1] + this.scale * view.y];
  }

  toScreen([x, y]) {
    return [this.origin[0] + this.scale * x, this.origin[1] - this.scale * y];
  }

  toPoint([x, y]) {
    return [(x - this.origin[0]) / this.scale, (this.origin[1] - y) / this.scale];
  }

  visible(positions, cells) {
    const [left, top] = this.toPoint([this.area.left, this.area.top]);
    const [right, bottom] = this.toPoint([this.area.right, this.area.bottom]);
    return cells.filter((cell) => {
      const x = positions[2 * cell];
      const y = positions[2 * cell + 1];
      return x >= left && x <= right && y >= bottom && y <= top;
    });
  }

  panned(right, down) {
    return { ...this.view, x: this.view.x - right / this.scale, y: this.view.y + down / this.scale, focus: -1 };
  }

  // The place on the screen stays where it is. `extent` is how far out the farthest cell lies.
  zoomed(factor, place, extent) {
    const [x, y] = this.toPoint(place);
    const zoom = clamp(this.view.zoom * factor, 0.5 / extent, MAX_ZOOM);
    const kept = this.view.zoom / zoom;
    return { ...this.view, x: x + (this.view.x - x) * kept, y: y + (this.view.y - y) * kept, zoom };
  }

  // The visible cells that the reader is looking at: those selected, if any are in view.
  watched(positions, cells = drawOrder) {
    const inView = this.visible(positions, cells);
    const selected = state.selection ? inView.filter((cell) => state.selection.isSelected[cell]) : [];
    return selected.length ? selected : inView;
  }

  // Of `cells`, the one that was last zoomed in on, or else the one nearest the centre. -1 if there are none.
  focusAmong(positions, cells) {
    const { focus } = this.view;
    return cells.includes(focus) ? focus : nearestCell(positions, this.toPoint(this.center), Infinity, cells);
  }

  // A view of another picture that holds the cells watched in this one, no closer than this view.
  following(positions, next) {
    const cells = this.watched(positions);
    const focus = this.focusAmong(positions, cells);
    if (focus < 0) return firstView();
    const [[left, right], [bottom, top]] = [0, 1].map((axis) => {
      const values = Float32Array.from(cells, (cell) => next[2 * cell + axis]).sort();
      const skipped = Math.floor(STRAGGLERS * values.length);
      const kept = next[2 * focus + axis];
      return [Math.min(kept, values[skipped]), Math.max(kept, values.at(-1 - skipped))];
    });
    const zoom = Math.min(this.view.zoom, Math.max(1, 1.8 / Math.max(right - left, top - bottom)));
    return { x: (left + right) / 2, y: (bottom + top) / 2, zoom, focus };
  }
}
