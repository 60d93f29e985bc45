"""Tears: seams along which a layout pulls true neighbours far apart, whether or not a piece comes off."""

from collections.abc import Callable, Iterator

import numpy as np

from embedlens.findings.evidence import Claim, Evidence
from embedlens.findings.gaps import median_radius, radii
from embedlens.findings.groups import components, thin
from embedlens.findings.wording import percent
from embedlens.numerics.threads import map_tiles

STRETCH = 3.5  # times the median link's length in the layout
VISIBLE = 0.03  # share of the picture's width
SEAM_SHARE = 0.12  # of its cells' links cross a seam; about 0.22 for a clean cut through a sheet
THINNING = 1.5  # a seam whose cells lie this much farther apart than their surroundings' is a real gap

_MIN_LIP = 8  # cells on each side of a seam
_MIN_LINKS = 30
_SAMPLE = 5000


def tears(
    evidence: Evidence, points: np.ndarray, is_judged: Callable[[np.ndarray, np.ndarray], bool]
) -> Iterator[Claim]:
    """One claim for all seams, except those whose two lips have been judged as islands."""
    indices = evidence.indices
    lengths = _link_lengths(points, indices)
    sample = thin(np.arange(len(points)), _SAMPLE)
    typical = float(np.median(lengths[sample]))
    width = np.ptp(np.quantile(points[sample], [0.01, 0.99], axis=0), axis=0).max()
    limit = max(STRETCH * typical, VISIBLE * width)
    torn = lengths > limit * _sparseness(evidence, lengths.max(axis=1) > limit, sample)[:, None]
    seams = [
        (a, b)
        for a, b in _seams(indices, torn, lengths < limit / 2)
        if not is_judged(a, b) and not _thins_out(evidence, np.concatenate([a, b]))
    ]
    if not seams or typical == 0:
        return
    cells = np.unique(np.concatenate([side for seam in seams for side in seam]))
    stretch = float(np.median(lengths[cells][torn[cells]])) / typical
    where = "a seam" if len(seams) == 1 else f"at least {len(seams)} seams"
    yield Claim(
        "tear",
        (),
        "link length over the median",
        1.0,
        stretch,
        min(0.9, 0.1 + 2.5 * np.sqrt(len(cells) / len(points))),
        f"tears the data along {where}: {len(cells):,} cells "
        f"({percent(len(cells) / len(points))}) have true neighbours on the far side, drawn "
        f"{stretch:.0f} times as far away as neighbours usually are.",
        (cells,),
    )


def _link_lengths(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    places = points.view(np.complex128).ravel()
    lengths = np.empty(indices.shape, np.float32)

    def fill(start: int, stop: int) -> None:
        offsets = places.take(indices[start:stop]) - places[start:stop, None]
        lengths[start:stop] = np.sqrt(offsets.real**2 + offsets.imag**2)

    map_tiles(fill, len(points), 4096)
    return lengths


def _sparseness(evidence: Evidence, wanted: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """How much longer than usual each wanted cell's links are in the reference itself; at least 1."""
    sparseness = np.ones(len(wanted), np.float32)
    usual = median_radius(evidence.space, evidence.indices, sample)
    rows = np.flatnonzero(wanted & (usual > 0))

    def fill(start: int, stop: int) -> None:
        tile = rows[start:stop]
        sparseness[tile] = np.maximum(1, radii(evidence.space, evidence.indices, tile) / usual)

    map_tiles(fill, len(rows), 2048)
    return sparseness


def _seams(
    indices: np.ndarray, torn: np.ndarray, short: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The two lips of each seam. A shore is a run of cells with torn links, close in both spaces."""
    on_shore = np.count_nonzero(torn, axis=1) > 0
    shore = components(indices, short & on_shore[:, None] & on_shore.take(indices)).astype(np.int64)
    long_enough = np.bincount(shore)[shore] >= _MIN_LIP
    near, column = np.nonzero(torn & long_enough[:, None] & long_enough.take(indices))
    far = indices[near, column]
    crossing = shore[near] != shore[far]
    near, far = near[crossing], far[crossing]
    pair = np.minimum(shore[near], shore[far]) * len(shore) + np.maximum(shore[near], shore[far])
    order = np.argsort(pair, kind="stable")
    _, starts, counts = np.unique(pair[order], return_index=True, return_counts=True)
    enough = counts >= _MIN_LINKS
    for start, count in zip(starts[enough], counts[enough], strict=True):
        cells = np.unique(near[order[start : start + count]])
        first = shore[cells] == shore[cells[0]]
        if min(first.sum(), (~first).sum()) >= _MIN_LIP and count >= SEAM_SHARE * indices[cells].size:
            yield cells[first], cells[~first]


def _thins_out(evidence: Evidence, cells: np.ndarray) -> bool:
    """Whether the reference is much sparser at these cells than a few steps away from them."""
    around = thin(cells, 200)
    for _ in range(4):
        around = thin(np.unique(evidence.indices[around, -3:]), 1000)
    at_seam, nearby = (median_radius(evidence.space, evidence.indices, rows) for rows in (cells, around))
    return at_seam > THINNING * nearby
