"""Islands: the pieces, with empty space between them, in which a layout draws a set of cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from embedlens.errors import InputError
from embedlens.findings.groups import MIN_CELLS, K, components, thin

LABEL_ISLAND = 0.05  # the smallest island that counts, as a share of its label
LAYOUT_ISLAND = 0.01  # and, without labels, of all cells

# Samples keep the cost bounded, and a gap too fine for the eye from counting on large data.
_PICTURE_SAMPLE = 20_000
_SET_SAMPLE_AN_ISLAND = 100  # so many sampled cells fall in the smallest island that counts
_LONG_EDGE = 3  # times the set's median radius
_EMPTY = 2.5  # times the picture's median radius; a blob's pieces score about 1.4
_PROBES = np.linspace(0, 1, 17)[1:-1, None]


@dataclass(frozen=True)
class Picture:
    """One seed of one layout. A point's radius is the distance to its 15th neighbour."""

    given: np.ndarray

    @classmethod
    def each(cls, seeds: np.ndarray, n: int) -> Iterator["Picture"]:
        """The pictures of a layout given as seeds × n × 2, or n × 2."""
        if np.ndim(seeds) not in (2, 3) or np.shape(seeds)[-2:] != (n, 2):
            raise InputError(f"A layout must have two columns for {n:,} cells, not shape {np.shape(seeds)}.")
        for points in np.reshape(seeds, (-1, n, 2)):
            yield cls(points)

    @cached_property
    def points(self) -> np.ndarray:
        return np.ascontiguousarray(self.given, np.float64)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_distinct(thin(self.points, _PICTURE_SAMPLE))[0])

    @cached_property
    def _typical_radius(self) -> float:
        return float(np.median(self._tree.query(thin(self._tree.data, 2000), [K + 1])[0]))

    def has_space_between(self, a: KDTree, b: KDTree) -> bool:
        """Whether the shortest way from one clump to the other crosses empty space."""
        few, many = (a, b) if a.n < b.n else (b, a)
        distances, nearest = many.query(few.data)
        start, end = few.data[distances.argmin()], many.data[nearest[distances.argmin()]]
        radii = self._tree.query(start + _PROBES * (end - start), [K])[0]
        return bool(radii.max() >= _EMPTY * self._typical_radius)


@dataclass(frozen=True)
class Islands:
    """The islands of one set of cells, largest first. Stray cells are on none."""

    picture: Picture
    rows: np.ndarray
    shapes: list[KDTree]  # of each island's sampled points
    reach: float  # a cell this close to a sampled one is on its island

    @classmethod
    def of(cls, picture: Picture, rows: np.ndarray, min_share: float) -> "Islands":
        points = picture.points[thin(rows, round(_SET_SAMPLE_AN_ISLAND / min_share))]
        min_cells = max(MIN_CELLS, min_share * len(points))
        points, copies = _distinct(points)
        if len(points) < MIN_CELLS:
            return cls(picture, rows, [], 0.0)
        piece, reach = _pieces(points)
        sizes = np.bincount(piece, copies)
        large = np.flatnonzero(sizes >= min_cells)
        shapes = _join_touching(picture, [KDTree(points[piece == number]) for number in large])
        return cls(picture, rows, sorted(shapes, key=lambda shape: -shape.n), reach)

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def members(self) -> list[np.ndarray]:
        """Each island's row numbers."""
        sampled = KDTree(np.concatenate([shape.data for shape in self.shapes]))
        island_of = np.repeat(np.arange(len(self) + 1), [*(shape.n for shape in self.shapes), 1])
        island = island_of[sampled.query(self.picture.points[self.rows], distance_upper_bound=self.reach)[1]]
        return [self.rows[island == number] for number in range(len(self))]

    def share_within(self, other: "Islands") -> float:
        """The share of these cells that lie where the other set has at least half its usual density."""
        points = self.picture.points[thin(self.rows, _SET_SAMPLE_AN_ISLAND)]
        radius = other.reach / _LONG_EDGE
        near = sum(shape.query_ball_point(points, radius, return_length=True) for shape in other.shapes)
        return float(np.mean(near > K / 2))

    def lie_apart_from(self, other: "Islands") -> bool:
        pairs = [(mine, theirs) for mine in self.shapes for theirs in other.shapes]
        return bool(pairs) and all(self.picture.has_space_between(*pair) for pair in pairs)


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each place once, since copies would shrink every radius to 0, and how many points lie there."""
    places, copies = np.unique(points.view(np.complex128), return_counts=True)
    return places.view(np.float64).reshape(-1, 2), copies


def _pieces(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Components of the short, mutual neighbour links, which a trail of strays cannot bridge."""
    distances, indices = KDTree(points).query(points, K + 1)
    radii = distances[:, -1]
    reach = _LONG_EDGE * float(np.median(radii))
    return components(indices, (distances <= radii[indices]) & (distances < reach)), reach


def _join_touching(picture: Picture, pieces: list[KDTree]) -> list[KDTree]:
    if len(pieces) < 2:
        return pieces
    island = np.arange(len(pieces))
    for a, b in combinations(range(len(pieces)), 2):
        if island[a] != island[b] and not picture.has_space_between(pieces[a], pieces[b]):
            island[island == island[b]] = island[a]
    return [
        KDTree(np.concatenate([pieces[piece].data for piece in np.flatnonzero(island == number)]))
        for number in np.unique(island)
    ]
