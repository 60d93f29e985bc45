"""A group that lies outside another in the data, drawn sunk into it or interleaved with it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import thin
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import (
    CONTACT,
    DISTINCT,
    ENCLOSED,
    ENGULFED,
    INSIDE,
    MIN_CELLS,
    SOLID,
    SOME_LINKS,
)
from embedlens.findings.words import arrangement as words

_INNER_SAMPLE, _HOST_SAMPLE = 64, 400


@claim_check(Kind("engulfed_group", "Engulfed group", words.engulfed))
def engulfed_groups(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    groups, reference, points = evidence.groups, evidence.reference, picture.points
    distinct = [code for code in picture.islands if reference.neighborhoods.purity[code] >= DISTINCT]
    if len(distinct) < 2:
        return
    samples = np.array(
        [np.resize(thin(groups.members[code], _INNER_SAMPLE), _INNER_SAMPLE) for code in distinct]
    )
    places = points[samples]
    for host in distinct:
        islands = [thin(cells, _HOST_SAMPLE) for cells in picture.islands[host].pieces]
        in_box = np.zeros(samples.shape, bool)
        for cells in islands:
            low, high = np.quantile(points[cells], [INSIDE, 1 - INSIDE], axis=0)
            in_box |= ((low < places) & (places < high)).all(axis=2)
        for at in np.flatnonzero(in_box.mean(axis=1) >= ENCLOSED):
            if (inner := distinct[at]) == host or evidence.is_own_cut(inner, host):
                continue
            if not can_host(picture, host, inner):
                continue
            bodies = [_body(picture, cells, host, inner) for cells in islands]
            opening = _widest_opening(picture, host, inner)
            drawn = float(
                np.any([_is_inside(places[at], points[cells], opening) for cells in bodies], 0).mean()
            )
            if drawn < ENCLOSED:
                continue
            true = _share_inside(groups.members[inner], islands, reference)
            if drawn - true >= ENGULFED:
                yield _claim(evidence, inner, host, true, drawn, islands)


def can_host(picture: Picture, host: int, inner: int) -> bool:
    """A few cells that are strewn over the picture surround other groups, but engulf none."""
    drawn = picture.neighborhoods
    is_solid = drawn.purity[host] + drawn.composition(host)[inner] >= SOLID
    return is_solid and 2 * drawn.groups.sizes[host] >= drawn.groups.sizes[inner]


def _body(picture: Picture, cells: np.ndarray, host: int, inner: int) -> np.ndarray:
    """Without the host's strays, in other groups or in the inner one, which enclose nothing."""
    own, with_inner = (picture.neighborhoods.shares(cells, codes) for codes in ([host], [host, inner]))
    return cells[(own >= SOLID / 2) & (with_inner >= SOLID)]


def _widest_opening(picture: Picture, host: int, inner: int) -> float:
    """A group that borders on the host looks sunk in a bay; any other only in a nearly closed ring."""
    own = picture.islands[inner]
    if not own:  # strewn about
        return np.pi
    on_border = picture.neighborhoods.shares(own.samples[0], [host]) >= SOLID / 2
    return np.pi if on_border.mean() >= CONTACT else 0.75 * np.pi


def _claim(
    evidence: Evidence, inner: int, host: int, true: float, drawn: float, islands: list[np.ndarray]
) -> Claim:
    groups = evidence.groups
    names, cells = (groups.names[inner], groups.names[host]), (groups.members[inner], groups.members[host])
    touch = evidence.reference.neighborhoods.connectivity[inner, host] >= SOME_LINKS
    return Claim(
        "engulfed_group",
        names,
        "share of the first group inside the second",
        true,
        drawn,
        (0.5 if touch else 0.9) * (drawn - true) * evidence.weight(len(cells[0])),
        cells,
        {"touch": touch},
        topic=("overlap", frozenset(names)),
        retest=partial(_lies_outside, cells[0], islands, drawn),
    )


def _lies_outside(inner: np.ndarray, islands: list[np.ndarray], drawn: float, view: ReferenceView) -> bool:
    return drawn - _share_inside(inner, islands, view) >= ENGULFED


def _is_inside(places: np.ndarray, host: np.ndarray, opening: float) -> np.ndarray:
    """Whether the host's cells lie all around a place, but for this angle (at π, Tukey's depth).

    Only the nearer half counts, or a place in a wide bay would be inside.
    """
    if len(host) < MIN_CELLS:
        return np.zeros(len(places), bool)
    offsets = host.view(np.complex128).T - places.view(np.complex128)
    nearer = np.argpartition(np.abs(offsets), len(host) // 2, axis=1)[:, : len(host) // 2]
    angles = np.sort(np.angle(np.take_along_axis(offsets, nearer, axis=1)), axis=1)
    step = int(INSIDE * angles.shape[1]) + 1
    ahead = np.hstack([angles[:, step:], angles[:, :step] + 2 * np.pi])
    return (ahead - angles).max(axis=1) < opening


def _share_inside(inner: np.ndarray, islands: list[np.ndarray], view: ReferenceView) -> float:
    """The same in the data, with the one plane at right angles to the line between the centroids."""
    own = view.space.exact[thin(view.own(inner), _HOST_SAMPLE)].astype(np.float64)
    is_inside = np.zeros(len(own), bool)
    for cells in filter(len, map(view.own, islands)):
        host = view.space.exact[cells].astype(np.float64)
        line = own.mean(axis=0) - host.mean(axis=0)
        is_inside |= own @ line <= np.quantile(host @ line, 1 - INSIDE)
    return float(is_inside.mean())
