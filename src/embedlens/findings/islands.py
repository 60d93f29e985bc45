"""Islands: the pieces, with empty space between them, in which a layout draws a set of cells."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from embedlens.findings.groups import components, thin
from embedlens.findings.neighborhoods import PROBES_A_GROUP
from embedlens.findings.thresholds import EMPTY, GROUP_ISLAND, LONG_EDGE, MIN_CELLS, K

# Samples keep the cost bounded, and a gap too fine for the eye from counting on large data.
_PICTURE_SAMPLE = 20_000
# So many sampled cells fall in the smallest island that counts. A group's sample is then its probes.
_SAMPLE_AN_ISLAND = PROBES_A_GROUP * GROUP_ISLAND
_STEPS = np.linspace(0, 1, 17)[1:-1, None]


@dataclass(frozen=True)
class Crowding:
    """Where a picture has cells. A point's radius is the distance to its 15th neighbour."""

    tree: KDTree
    typical_radius: float
    width: float  # of the picture, without its outliers

    @classmethod
    def of(cls, points: np.ndarray) -> "Crowding":
        rows = thin(np.arange(len(points)), _PICTURE_SAMPLE)
        rows = _distinct(points, rows)[0]
        tree = _tree(points[rows])
        sample = points[thin(rows, 1000)]
        width = np.ptp(np.quantile(sample, [0.01, 0.99], axis=0), axis=0).max()
        return cls(tree, float(np.median(tree.query(sample, [K + 1])[0])), float(width))

    def is_empty_at(self, places: np.ndarray) -> np.ndarray:
        return self.tree.query(places, [K])[0][:, 0] >= EMPTY * self.typical_radius

    def has_space_between(self, a: KDTree, b: KDTree) -> bool:
        """Whether the shortest way from one clump to the other crosses empty space."""
        few, many = (a, b) if a.n < b.n else (b, a)
        distances, nearest = many.query(few.data)
        start, end = few.data[distances.argmin()], many.data[nearest[distances.argmin()]]
        return bool(self.is_empty_at(start + _STEPS * (end - start)).any())


@dataclass(frozen=True)
class Islands:
    """The islands of one set of cells, largest first. Stray cells are on none."""

    points: np.ndarray  # of the whole picture
    density: Crowding  # likewise
    rows: np.ndarray
    pieces: list[np.ndarray]  # the sampled cells of each unbroken piece; other cells may join several
    samples: list[np.ndarray]  # each island's sampled cells
    shapes: list[KDTree]  # of those
    radius: float  # the median one among the sampled cells

    @classmethod
    def of(cls, points: np.ndarray, density: Crowding, rows: np.ndarray, min_share: float) -> "Islands":
        sample, copies = _distinct(points, thin(rows, round(_SAMPLE_AN_ISLAND / min_share)))
        if len(sample) < MIN_CELLS:
            return cls(points, density, rows, [], [], [], 0.0)
        piece, radius = _pieces(points[sample])
        large = np.flatnonzero(np.bincount(piece, copies) >= max(MIN_CELLS, min_share * copies.sum()))
        pieces = [sample[piece == number] for number in large]
        samples = sorted(_join_touching(points, density, pieces), key=lambda cells: -len(cells))
        return cls(
            points, density, rows, pieces, samples, [_tree(points[cells]) for cells in samples], radius
        )

    def __len__(self) -> int:
        return len(self.samples)

    def only(self, numbers: list[int]) -> "Islands":
        return replace(
            self, samples=[self.samples[n] for n in numbers], shapes=[self.shapes[n] for n in numbers]
        )

    def members(self) -> list[np.ndarray]:
        """Each island's row numbers: the cells that lie close to one of its sampled cells."""
        sampled = _tree(self.points[np.concatenate(self.samples)])
        island_of = np.repeat(np.arange(len(self) + 1), [*map(len, self.samples), 1])
        nearest = sampled.query(self.points[self.rows], distance_upper_bound=LONG_EDGE * self.radius)[1]
        island = island_of[nearest]
        return [self.rows[island == number] for number in range(len(self))]

    def opening(self, a: int, b: int) -> float:
        """The empty space between two of the islands, as a share of the picture's width."""
        distance = self.shapes[min(a, b)].query(self.shapes[max(a, b)].data)[0].min()
        return float(distance / max(self.density.width, distance))

    def share_within(self, other: "Islands") -> float:
        """The share of these cells that lie where the other set has at least half its usual density."""
        points = self.points[thin(self.rows, 100)]
        near = sum(shape.query_ball_point(points, other.radius, return_length=True) for shape in other.shapes)
        return float(np.mean(near > K / 2))

    def lie_apart_from(self, other: "Islands") -> bool:
        pairs = [(mine, theirs) for mine in self.shapes for theirs in other.shapes]
        return bool(pairs) and all(self.density.has_space_between(*pair) for pair in pairs)


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False)  # builds twice as fast


def _distinct(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One cell for each place, since copies would shrink every radius to 0, and how many lie there."""
    _, first, copies = np.unique(points[rows].view(np.complex128), return_index=True, return_counts=True)
    return rows[first], copies


def _pieces(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Components of the short, mutual neighbour links, which strays cannot bridge; and the median radius."""
    distances, indices = _tree(points).query(points, K + 1)
    radii = distances[:, -1]
    radius = float(np.median(radii))
    return components(indices, (distances <= radii[indices]) & (distances < LONG_EDGE * radius)), radius


def _join_touching(points: np.ndarray, density: Crowding, pieces: list[np.ndarray]) -> list[np.ndarray]:
    if len(pieces) < 2:
        return pieces
    shapes, island = [_tree(points[cells]) for cells in pieces], np.arange(len(pieces))
    for a, b in combinations(range(len(pieces)), 2):
        if island[a] != island[b] and not density.has_space_between(shapes[a], shapes[b]):
            island[island == island[b]] = island[a]
    return [
        np.concatenate([pieces[piece] for piece in np.flatnonzero(island == number)])
        for number in np.unique(island)
    ]
