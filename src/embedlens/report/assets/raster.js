// Draws dots straight into pixels. It needs no GPU, and is many times faster than a canvas arc for each cell.
import { clamp } from "./dom.js";

const MAX_RADIUS = 12;
const PAD = 2 * MAX_RADIUS + 4; // a margin around the picture, so that no pixel needs a bounds check
const PHASES = 4; // dots are placed to a quarter of a pixel
const MAX_DEPTH = 2; // dots drawn on any one pixel
const OPACITY = 0.9;

// For each position within a pixel: offset and opacity (of 256), in turn, of each pixel that a dot covers.
function makeStamps(radius, stride) {
  const extent = Math.ceil(radius + 0.5);
  return Array.from({ length: PHASES * PHASES }, (_, phase) => {
    const x = ((phase % PHASES) + 0.5) / PHASES - 0.5;
    const y = (Math.floor(phase / PHASES) + 0.5) / PHASES - 0.5;
    const stamp = [];
    for (let row = -extent; row <= extent; row++) {
      for (let column = -extent; column <= extent; column++) {
        const cover = clamp(radius + 0.5 - Math.hypot(column - x, row - y), 0, 1);
        if (cover > 0.08) stamp.push(row * stride + column, Math.round(256 * OPACITY * cover));
      }
    }
    return Int32Array.from(stamp);
  });
}

function blend(pixels, center, stamp, color) {
  // Red and blue are mixed in one multiplication, since eight empty bits lie between them.
  const redBlue = color & 0xff00ff;
  const green = color & 0xff00;
  for (let i = 0; i < stamp.length; i += 2) {
    const under = pixels[center + stamp[i]];
    const alpha = stamp[i + 1];
    const rest = 256 - alpha;
    pixels[center + stamp[i]] =
      0xff000000 |
      (((Math.imul(redBlue, alpha) + Math.imul(under & 0xff00ff, rest)) >>> 8) & 0xff00ff) |
      (((green * alpha + (under & 0xff00) * rest) >>> 8) & 0xff00);
  }
}

export class Raster {
  constructor(canvas, width, height) {
    canvas.width = this.width = width;
    canvas.height = this.height = height;
    this.context = canvas.getContext("2d", { willReadFrequently: true }); // stays in main memory
    this.stride = width + 2 * PAD;
    this.image = new ImageData(this.stride, height + 2 * PAD);
    this.pixels = new Int32Array(this.image.data.buffer);
    this.depths = new Uint8Array(this.pixels.length);
  }

  clear(pixel) {
    this.pixels.fill(pixel);
  }

  // Draws `cells` (all of them if null) at origin + scale × position, skipping those whose colour is zero.
  dots({ positions, cells, codes, palette, radius, scale, origin: [originX, originY] }) {
    if (!palette.some(Boolean)) return;
    const { stride, depths } = this;
    const low = PAD - MAX_RADIUS;
    const right = PAD + this.width + MAX_RADIUS;
    const bottom = PAD + this.height + MAX_RADIUS;
    // From the top down, list the dots that can be seen: in a crowd, most lie under others on their pixel.
    const seen = new Int32Array(3 * Math.min(codes.length, MAX_DEPTH * depths.length));
    let filled = 0;
    depths.fill(0);
    for (let i = (cells ?? codes).length - 1; i >= 0; i--) {
      const cell = cells ? cells[i] : i;
      const color = palette[codes[cell]];
      const x = PAD + originX + scale * positions[2 * cell];
      const y = PAD + originY - scale * positions[2 * cell + 1];
      if (color === 0 || x < low || x >= right || y < low || y >= bottom) continue;
      const center = (y | 0) * stride + (x | 0);
      if (depths[center] === MAX_DEPTH) continue;
      depths[center]++;
      seen[filled++] = center;
      seen[filled++] = ((y * PHASES) & (PHASES - 1)) * PHASES + ((x * PHASES) & (PHASES - 1));
      seen[filled++] = color;
    }
    const stamps = makeStamps(Math.min(radius, MAX_RADIUS), stride);
    for (let i = filled - 3; i >= 0; i -= 3) blend(this.pixels, seen[i], stamps[seen[i + 1]], seen[i + 2]);
  }

  show() {
    this.context.putImageData(this.image, -PAD, -PAD);
  }
}
