"""Tears: seams along which a layout pulls true neighbours far apart, whether or not a piece comes off."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.cuts import group_splits, whole_split
from embedlens.findings.evidence import Evidence
from embedlens.findings.gaps import median_radius, radii, with_allowance
from embedlens.findings.groups import components, thin
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import (
    LONG_STRETCH,
    MISLEADING,
    NO_VALLEY,
    SEAM_SHARE,
    STRETCH,
    THINNING,
    VISIBLE,
)
from embedlens.findings.words import splits as words
from embedlens.numerics.threads import map_tiles

_MIN_LIP = 8  # cells on each side of a seam
_MIN_LINKS = 30
_SAMPLE = 5000


@claim_check(Kind("tear", "Tear", words.tear))
def tears(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    """One claim for all seams, except those whose two lips have been judged as islands."""
    points, whole = picture.points, picture.once(whole_split, evidence)
    splits = [*picture.once(group_splits, evidence).values(), *filter(None, [whole])]
    indices = evidence.indices
    lengths = _link_lengths(points, indices)
    sample = thin(np.arange(len(points)), _SAMPLE)
    typical, long = np.quantile(lengths[sample], [0.5, 0.9]).tolist()
    limit = max(STRETCH * typical, LONG_STRETCH * long, VISIBLE * picture.density.width)
    torn = lengths > limit * _sparseness(evidence, lengths.max(axis=1) > limit, sample)[:, None]
    short = lengths < limit / 2
    seams = [
        (a, b)
        for a, b in _seams(indices, torn, short)
        if not any(split.has_judged(a, b) for split in splits)
        and _is_open(indices, short, a, b)
        and _runs_on(evidence, a, b)
    ]
    if not seams or typical == 0:
        return
    cells = np.unique(np.concatenate([side for seam in seams for side in seam]))
    length = float(np.median(lengths[cells][torn[cells]]))
    # Links just over the limit are hardly a tear.
    harm = min(0.9, 0.1 + 2 * np.sqrt(len(cells) / len(points))) * min(1, length / limit - 0.9)
    if harm < MISLEADING:
        return
    yield Claim(
        "tear",
        (),
        "link length over the median",
        1.0,
        length / typical,
        harm,
        (cells,),
        {"n_seams": len(seams)},
        topic=None if evidence.has_labels else ("false_split", ()),
        anywhere=True,
        retest=partial(_is_torn, points, cells, limit),
    )


def _is_torn(points: np.ndarray, cells: np.ndarray, limit: float, view: ReferenceView) -> bool:
    """Whether the seams' cells have neighbours on the far side here too. They were chosen for having many."""
    own = view.own(cells)
    offsets = points[view.rows[view.indices[own]]] - points[view.rows[own], None]
    return np.mean(np.linalg.norm(offsets, axis=2) > limit) >= SEAM_SHARE / 2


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


def _is_open(indices: np.ndarray, short: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the picture offers no short way from lip to lip, as it does between two sides of one cloud."""
    is_reached, wave = np.zeros(len(indices), bool), thin(a, 500)
    for _ in range(4):
        ahead = indices[wave][short[wave]]
        wave = pd.unique(ahead[~is_reached[ahead]])
        is_reached[wave] = True
    return bool(is_reached[b].mean() < 0.5)


def _runs_on(evidence: Evidence, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the data go on across a seam: its links cross no valley, and its cells are not sparse."""
    clusters, has_valley = evidence.cluster_reference.paired, evidence.once(_valleys_between_clusters)
    near, column = np.nonzero(np.isin(evidence.indices[a], b))
    crosses = has_valley[clusters.codes[a[near]], clusters.codes[evidence.indices[a[near], column]]]
    return 2 * crosses.sum() <= len(crosses) and not _thins_out(evidence, np.concatenate([a, b]))


def _valleys_between_clusters(evidence: Evidence) -> np.ndarray:
    """With a last row and column for the cells of clusters that are too small to test."""
    view = evidence.cluster_reference
    has_valley = np.zeros((len(view.paired) + 1,) * 2, bool)
    if len(view.paired) > 1:
        gaps = view.group_gaps
        allowing_for_chance = with_allowance(gaps.valley, np.minimum.outer(gaps.sizes, gaps.sizes))
        has_valley[:-1, :-1] = (gaps.verdict != "continuous") & (allowing_for_chance < NO_VALLEY)
        np.fill_diagonal(has_valley, False)
    return has_valley


def _thins_out(evidence: Evidence, cells: np.ndarray) -> bool:
    """Whether the reference is much sparser at these cells than a few steps away from them."""
    around = thin(cells, 200)
    for _ in range(4):
        around = thin(np.unique(evidence.indices[around, -3:]), 1000)
    at_seam, nearby = (median_radius(evidence.space, evidence.indices, rows) for rows in (cells, around))
    return at_seam > THINNING * nearby
