// Draws dots straight into pixels. It needs no GPU, and is many times faster than a canvas arc for each cell.
import { clamp } from "./dom.js";

const MAX_RADIUS = 12;
const PAD = 2 * MAX_RADIUS + 4; // a margin around the picture, so that no pixel needs a bounds check
const PHASES = 4; // dots are placed to a quarter of a pixel
const OPACITY = 0.9;

// For each position within a pixel: offset and opacity (of 256), in turn, of each pixel that a dot covers.
function makeStamps(radius, stride) {
  const reach = Math.ceil(radius + 0.5);
  return Array.from({ length: PHASES * PHASES }, (_, phase) => {
    const x = ((phase % PHASES) + 0.5) / PHASES - 0.5;
    const y = (Math.floor(phase / PHASES) + 0.5) / PHASES - 0.5;
    const stamp = [];
    for (let row = -reach; row <= reach; row++) {
      for (let column = -reach; column <= reach; column++) {
        const cover = clamp(radius + 0.5 - Math.hypot(column - x, row - y), 0, 1);
        if (cover > 0.08) stamp.push(row * stride + column, Math.round(256 * OPACITY * cover));
      }
    }
    return Int32Array.from(stamp);
  });
}

export class Raster {
  constructor(canvas, side) {
    canvas.width = canvas.height = this.side = side;
    this.context = canvas.getContext("2d", { willReadFrequently: true }); // stays in main memory
    this.stride = side + 2 * PAD;
    this.image = new ImageData(this.stride, this.stride);
    this.pixels = new Int32Array(this.image.data.buffer);
  }

  clear(pixel) {
    this.pixels.fill(pixel);
  }

  // Draws `cells` (all of them if null) at origin + scale × position, skipping those whose colour is zero.
  dots({ positions, cells, codes, palette, radius, scale, originX, originY }) {
    const { pixels, stride, side } = this;
    const stamps = makeStamps(Math.min(radius, MAX_RADIUS), stride);
    const low = PAD - MAX_RADIUS;
    const high = PAD + side + MAX_RADIUS;
    const count = cells ? cells.length : codes.length;
    for (let i = 0; i < count; i++) {
      const cell = cells ? cells[i] : i;
      const color = palette[codes[cell]];
      const x = PAD + originX + scale * positions[2 * cell];
      const y = PAD + originY - scale * positions[2 * cell + 1];
      if (color === 0 || x < low || x >= high || y < low || y >= high) continue;
      const center = (y | 0) * stride + (x | 0);
      const stamp = stamps[((y * PHASES) & (PHASES - 1)) * PHASES + ((x * PHASES) & (PHASES - 1))];
      const redBlue = color & 0xff00ff;
      const green = color & 0xff00;
      for (let j = 0; j < stamp.length; j += 2) {
        const under = pixels[center + stamp[j]];
        const alpha = stamp[j + 1];
        const rest = 256 - alpha;
        // Red and blue are mixed in one multiplication, since eight empty bits lie between them.
        pixels[center + stamp[j]] =
          0xff000000 |
          (((Math.imul(redBlue, alpha) + Math.imul(under & 0xff00ff, rest)) >>> 8) & 0xff00ff) |
          (((green * alpha + (under & 0xff00) * rest) >>> 8) & 0xff00);
      }
    }
  }

  show() {
    this.context.putImageData(this.image, -PAD, -PAD);
  }
}
