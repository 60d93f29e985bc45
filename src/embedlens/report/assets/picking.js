// Which cells a gesture means. Points are [x, y] in the units of the positions.

export function nearestCell(positions, [x, y], radius, candidates) {
  let nearest = -1;
  let least = radius * radius;
  const count = candidates ? candidates.length : positions.length / 2;
  for (let i = 0; i < count; i++) {
    const cell = candidates ? candidates[i] : i;
    const squared = (positions[2 * cell] - x) ** 2 + (positions[2 * cell + 1] - y) ** 2;
    if (squared < least) {
      least = squared;
      nearest = cell;
    }
  }
  return nearest;
}

const BANDS = 128;

// The even-odd rule. Edges are sorted into horizontal bands, so that a cell meets a few of them, not all.
export function cellsInside(positions, candidates, outline) {
  const heights = outline.map(([, y]) => y);
  const bottom = Math.min(...heights);
  const top = Math.max(...heights);
  if (top === bottom) return [];
  const bandOf = (y) => Math.floor(((y - bottom) / (top - bottom)) * BANDS);
  const bands = Array.from({ length: BANDS + 1 }, () => []);
  outline.forEach(([x0, y0], i) => {
    const [x1, y1] = outline[(i + 1) % outline.length];
    const edge = { x0, y0, y1, slope: (x1 - x0) / (y1 - y0) };
    for (let band = bandOf(Math.min(y0, y1)); band <= bandOf(Math.max(y0, y1)); band++) bands[band].push(edge);
  });

  const cells = [];
  for (let at = 0; at < candidates.length; at++) {
    const cell = candidates[at];
    const x = positions[2 * cell];
    const y = positions[2 * cell + 1];
    if (y < bottom || y > top) continue;
    let inside = false;
    const edges = bands[bandOf(y)];
    for (let i = 0; i < edges.length; i++) {
      const { x0, y0, y1, slope } = edges[i];
      if (y0 > y !== y1 > y && x < x0 + (y - y0) * slope) inside = !inside;
    }
    if (inside) cells.push(cell);
  }
  return cells;
}
