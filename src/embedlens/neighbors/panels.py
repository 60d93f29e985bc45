"""Rows stored sixteen abreast, so that distances to all sixteen stay in registers."""

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import WIDTH, Lanes, keep_order, load, splat, store
from embedlens.numerics.threads import map_tiles

QUAD = 4  # rows measured against a panel at once: enough to keep the multipliers busy


def pack(points: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """points[slots] as panels × columns × WIDTH. A slot of −1 is NaN, which passes no comparison."""
    panels = np.empty((-(-len(slots) // WIDTH), points.shape[1], WIDTH), np.float32)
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
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Squared distances from four points to one panel.

    Differences, unlike the usual ‖x‖² − 2x·y, keep float32's relative precision at any distance.
    """
    columns = points.shape[1]
    to_a = to_b = to_c = to_d = splat(0.0)
    for column in range(columns):
        values = load(panels, (panel * columns + column) * WIDTH)
        gap_a, gap_b = values - points[np.uint64(a), column], values - points[np.uint64(b), column]
        to_a += gap_a * gap_a
        to_b += gap_b * gap_b
        keep_order()
        gap_c, gap_d = values - points[np.uint64(c), column], values - points[np.uint64(d), column]
        to_c += gap_c * gap_c
        to_d += gap_d * gap_d
    return to_a, to_b, to_c, to_d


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
