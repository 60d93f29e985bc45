"""Rows stored sixteen abreast, so that distances to all sixteen stay in registers."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import (
    HAS_WIDE_REGISTERS,
    WIDTH,
    Lanes,
    aligned_empty,
    keep_order,
    load,
    splat,
    store,
)
from embedlens.numerics.threads import map_tiles

QUAD = 4  # rows measured against a panel at once: enough to keep the multipliers busy

Quad = tuple[Lanes, Lanes, Lanes, Lanes]


def pack(points: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """points[slots] as panels × columns × WIDTH. A slot of −1 is NaN, which passes no comparison."""
    panels = aligned_empty((-(-len(slots) // WIDTH), points.shape[1], WIDTH))
    map_tiles(pack_panels, len(panels), 512, points, slots.astype(np.int32), panels)
    return panels


def all_distances(points: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Squared distances from each point to every slot of the panels."""
    distances = np.empty((len(points) + QUAD, len(panels) * WIDTH), np.float32)
    _fill_distances(points, panels, distances)
    return distances[: len(points)]


def nearest_slot(points: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """For each point, the slot of the panels that is nearest. Only the last panel may have padding."""
    n_slots = int(np.isfinite(panels[:, 0]).sum())

    def assign(start: int, stop: int) -> np.ndarray:
        distances = all_distances(points[start:stop], panels)
        distances[:, n_slots:] = np.inf
        return distances.argmin(axis=1)

    return np.concatenate(map_tiles(assign, len(points), max(32, 2**18 // n_slots))).astype(np.int32)


@inline
def quad_distances(
    points: np.ndarray, a: int, b: int, c: int, d: int, panels: np.ndarray, panel: int
) -> Quad:
    """Squared distances from four points to one panel.

    Differences, unlike the usual ‖x‖² − 2x·y, keep float32's relative precision at any distance.
    """
    columns, rows = points.shape[1], (np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d))
    even = odd = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    paired = columns - columns % 2 if HAS_WIDE_REGISTERS else 0  # eight sums hide the adders' latency
    for column in range(0, paired, 2):
        even = _add_column(even, points, rows, panels, panel, column)
        odd = _add_column(odd, points, rows, panels, panel, column + 1)
    for column in range(paired, columns):
        even = _add_column(even, points, rows, panels, panel, column)
    return even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]


@inline
def _add_column(
    sums: Quad, points: np.ndarray, rows: tuple[np.uint64, ...], panels: np.ndarray, panel: int, column: int
) -> Quad:
    values, at = load(panels, (panel * points.shape[1] + column) * WIDTH), np.uint64(column)
    gap_a, gap_b = values - points[rows[0], at], values - points[rows[1], at]
    to_a, to_b = sums[0] + gap_a * gap_a, sums[1] + gap_b * gap_b
    keep_order()
    gap_c, gap_d = values - points[rows[2], at], values - points[rows[3], at]
    return to_a, to_b, sums[2] + gap_c * gap_c, sums[3] + gap_d * gap_d


@kernel
def pack_panels(start: int, stop: int, points: np.ndarray, slots: np.ndarray, panels: np.ndarray) -> None:
    for slot in range(start * WIDTH, stop * WIDTH):
        row = slots[slot] if slot < len(slots) else -1
        for column in range(points.shape[1]):
            panels[slot // WIDTH, column, slot % WIDTH] = points[row, column] if row >= 0 else np.nan


@kernel
def _fill_distances(points: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    last, width = len(points) - 1, out.shape[1]
    for panel in range(len(panels)):
        for row in range(0, len(points), QUAD):
            b, c, d = min(row + 1, last), min(row + 2, last), min(row + 3, last)
            distances = quad_distances(points, row, b, c, d, panels, panel)
            for member in range(QUAD):
                store(out, (row + member) * width + panel * WIDTH, distances[member])
