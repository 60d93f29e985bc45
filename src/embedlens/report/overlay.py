"""The judge's answer as marks on a picture, in the units of its view. The page and the figures draw them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from embedlens.findings.thresholds import MISLEADING
from embedlens.report.colorings import Coloring, PictureKey
from embedlens.report.geometry import GroupSamples, main_body, sampled
from embedlens.report.reading import finding_sides, kind_title, tested_on_genes
from embedlens.results import Record

KEY = {
    "adjoin": "Adjoin in the data",
    "weak": "Adjoin in some versions of the data",
    "gap": "The gap is real",
    "noise": "No difference that replicates",
    "misleading": "Do not take at face value",
}

_LEAST_ISLAND = 0.25  # of a group's cells, for a second island to get marks of its own
_VISIBLE_GAP = 0.02  # in a view that is 2 wide
_MAX_RINGS = 6
_RINGED_SHARE = 0.85  # of an island's cells
_LEAST_RADIUS = 0.03
# Findings about one island. The first side is the subject of some; of a split, the island is the smaller.
_ABOUT_FIRST_SIDE = ("misplaced_group", "engulfed_group", "hidden_group", "overcorrection", "doublets")
_ABOUT_SMALLER_SIDE = ("false_split", "exaggerated_gap", "false_gap")
_DOUBTED_GAPS = (*_ABOUT_SMALLER_SIDE, "unclear_split")


@dataclass(frozen=True)
class Connection:
    kind: str  # "adjoin", "weak", "gap" or "noise"
    groups: tuple[str, str]
    ends: list[list[float]]
    weight: float = 0.0  # of a link, from 0 to 1


@dataclass(frozen=True)
class Ring:
    """Around an island that misleads."""

    tag: str
    center: list[float]
    radius: float

    def holds(self, connection: Connection) -> bool:
        """Whether one of its ends lies inside."""
        return bool(cdist([self.center], connection.ends).min() <= self.radius)


@dataclass(frozen=True)
class Marks:
    connections: list[Connection]
    rings: list[Ring]

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self.connections} | ({"misleading"} if self.rings else set())


class Overlay:
    def __init__(self, record: Record, groups: Coloring | None) -> None:
        self._record = record
        self._samples: dict[str, np.ndarray] = {}
        if groups is not None:
            codes = groups.layer(np.arange(len(record.reference.ids)))
            samples = GroupSamples.of(codes, len(groups.categories) - 1)
            self._samples = {groups.categories[code].name: cells for code, cells in samples.cells.items()}
        self._joined = _joined_pairs(record)
        self._real_gaps = _separate_pairs(record).difference(self._joined, self._doubted_pairs())

    def marks(self, picture: PictureKey, scaled: np.ndarray) -> Marks:
        """`scaled` has a row for every cell."""
        islands = {name: list(_islands(scaled, cells)) for name, cells in self._samples.items()}
        table = self._record.findings.table.reset_index(drop=True)
        is_seen = (table["seed_index"] == picture[1]) | (table["seeds_agree"] == table["n_seeds"])
        found = table[(table["layout"] == picture[0]) & is_seen]
        really_split = {(name, name) for name in found.loc[found["kind"] == "real_split", "groups"]}
        real_gaps = self._real_gaps | really_split
        links = list(self._links(islands))
        rings = self._rings(found, scaled)
        # A real gap that ended inside a ring would seem to vouch for the ringed island.
        gaps = [gap for gap in _gaps(islands, links, real_gaps) if not any(ring.holds(gap) for ring in rings)]
        return Marks([*links, *gaps], rings)

    def _doubted_pairs(self) -> Iterator[tuple[str, str]]:
        """Those that lie on the two sides of a gap that a finding doubts. No mark may contradict it."""
        for row in np.flatnonzero(self._record.findings.table["kind"].isin(_DOUBTED_GAPS)).tolist():
            sides = [
                [name for name, cells in self._samples.items() if is_in[cells].mean() > 0.5]
                for is_in in map(self._mask, finding_sides(self._record, row))
            ]
            yield from (_pair(a, b) for a, b in product(sides[0], sides[-1]))

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self._record.reference.ids)) > 0

    def _links(self, islands: dict[str, list[np.ndarray]]) -> Iterator[Connection]:
        """From centre to centre, between islands of the two groups that are each other's nearest."""
        centers = {name: _centers(parts) for name, parts in islands.items()}
        for (a, b), (kind, weight) in self._joined.items():
            if a in centers and b in centers:
                distances = cdist(centers[a], centers[b])
                for one, other in enumerate(distances.argmin(axis=1)):
                    if distances[:, other].argmin() == one:
                        ends = np.round([centers[a][one], centers[b][other]], 3).tolist()
                        yield Connection(kind, (a, b), ends, round(weight, 2))

    def _rings(self, found: pd.DataFrame, scaled: np.ndarray) -> list[Ring]:
        has_genes = tested_on_genes(self._record)
        has_island = found["kind"].isin(_ABOUT_FIRST_SIDE + _ABOUT_SMALLER_SIDE)
        rings: list[Ring] = []
        for row, kind in found.loc[has_island & (found["severity"] >= MISLEADING), "kind"].items():
            sides = finding_sides(self._record, row)
            cells = sides[0] if kind in _ABOUT_FIRST_SIDE else min(sides, key=len)
            island = scaled[main_body(scaled, sampled(cells))]
            center = np.median(island, axis=0)
            radius = 1.2 * np.quantile(np.hypot(*(island - center).T), _RINGED_SHARE) + _LEAST_RADIUS
            if not any(np.hypot(*(center - ring.center)) < max(radius, ring.radius) / 2 for ring in rings):
                tag = "noise" if kind == "false_split" and has_genes else kind_title(kind).lower()
                rings.append(Ring(tag, center.round(3).tolist(), round(float(radius), 3)))
        return rings[:_MAX_RINGS]


def _gaps(
    islands: dict[str, list[np.ndarray]], links: list[Connection], real: set[tuple[str, str]]
) -> Iterator[Connection]:
    """From shore to shore: the shortest real gaps that, with the links, join all islands in a tree."""
    named = [(name, island) for name, parts in islands.items() for island in parts]
    if len(named) < 2:
        return
    centers = _centers([island for _, island in named])
    is_real = np.array([[_pair(a, b) in real for b, _ in named] for a, _ in named])
    is_kin = np.array([[a == b for b, _ in named] for a, _ in named])
    lengths = np.where(is_real | is_kin, 1 + cdist(centers, centers), 0)  # 0 is no edge
    for link in links:
        one, other = cdist(link.ends, centers).argmin(axis=1)
        lengths[one, other] = lengths[other, one] = 0.5
    for first, second in zip(*(minimum_spanning_tree(lengths) >= 1).nonzero(), strict=True):
        (a, shore), (b, far_shore) = named[first], named[second]
        distances = cdist(shore, far_shore)
        if is_real[first, second] and distances.min() > _VISIBLE_GAP:
            here, there = np.unravel_index(distances.argmin(), distances.shape)
            yield Connection("gap", (a, b), np.round([shore[here], far_shore[there]], 3).tolist())


def _centers(islands: list[np.ndarray]) -> np.ndarray:
    return np.array([island.mean(axis=0) for island in islands])


def _islands(scaled: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
    """The positions of a group's cells, an array for each of its large islands."""
    left = cells
    while len(left) >= _LEAST_ISLAND * len(cells):
        body = main_body(scaled, left)
        if left is cells or len(body) >= _LEAST_ISLAND * len(cells):
            yield scaled[body]
        left = left[~np.isin(left, body)]


def _pair(a: str, b: str) -> tuple[str, str]:
    return (a, b) if a < b else (b, a)


def _pairs_called(record: Record, verdict: str) -> set[tuple[str, str]]:
    if record.gaps is None:
        return set()
    return {_pair(a, b) for a, b in record.gaps.loc[record.gaps["verdict"] == verdict, ["a", "b"]].to_numpy()}


def _separate_pairs(record: Record) -> set[tuple[str, str]]:
    """A group's relation to its nearest overrules the gap test of all pairs, as it rests on more evidence."""
    pairs, groups = _pairs_called(record, "separate"), record.findings.groups
    if groups is None:
        return pairs
    relations = {_pair(row.group, row.nearest): row.relation for row in groups.itertuples()}
    return pairs.difference(relations) | {
        pair for pair, relation in relations.items() if relation == "distinct"
    }


def _joined_pairs(record: Record) -> dict[tuple[str, str], tuple[str, float]]:
    """The kind and weight of each line between groups."""
    links, groups = record.findings.links, record.findings.groups
    if links is None or groups is None:
        return dict.fromkeys(sorted(_pairs_called(record, "continuous")), ("adjoin", 0.5))
    joined = {}
    for link in links.itertuples():
        kind = "adjoin" if link.references_agree == link.n_references else "weak"
        joined[_pair(link.a, link.b)] = kind, float(np.sqrt(link.strength / links["strength"].max()))
    for group in groups[groups["relation"] == "noise"].itertuples():
        joined[_pair(group.group, group.nearest)] = "noise", 0.5
    return joined
