"""The global term of `balanced`: it moves whole groups until their distances agree with the data's."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from embedlens.engine.coarsening import averaging
from embedlens.engine.metacells import FAR, Metacells
from embedlens.engine.problem import Force, Problem, Schedule
from embedlens.engine.rows import add_scaled
from embedlens.engine.workers import share

_STIFFNESS = 27.0  # at weight 1, for a metacell that is one radius from where it should be
_LONGEST_STRETCH = 0.025  # radii; a harder pull tears the outlying tail off a group
# An outward push, beside t-SNE's own of about 1, opens gaps and keeps a path from buckling. It grows with √n,
# because large groups crowd each other more.
_PRESSURE_AT_10_000 = 0.25
_MOST_PRESSURE = 0.6
_WALK_STEPS = 400.0  # a force is shared among the cells that a random walk of about this length reaches
_LEAST_RADIUS = 10.0  # keeps the forces soft while the layout is still small
_LONGEST_WAIT = 8  # epochs between refreshes of the forces; a stronger pull needs them more often
_LOOK_AHEAD = 16  # epochs


@dataclass(frozen=True)
class Arrangement:
    """Stress between the metacells' drawn centres, half metric and half ordinal, and a slight pressure.

    Each metacell's force is spread over the graph. A well-knit group therefore moves as one body, and its
    shape is left to the local forces.
    """

    weight: Schedule

    def bind(self, problem: Problem) -> Force:
        features = None if problem.features is None else problem.features()
        return _ArrangementForce(Metacells.of(problem.affinities, features), problem, self.weight)


class _ArrangementForce(Force):
    prepares_aside = True

    def __init__(self, metacells: Metacells, problem: Problem, weight: Schedule) -> None:
        self.metacells, self.n, self.weight = metacells, problem.n, weight
        self.shares, self.pair_shares = metacells.sizes / problem.n, metacells.pair_shares
        self.pressure = min(_PRESSURE_AT_10_000 * (problem.n / 10_000) ** 0.5, _MOST_PRESSURE)
        self.mean = averaging(metacells.metacell_of)
        self.nearest_first = np.argsort(metacells.distances, axis=1, kind="stable")
        self.is_unranked = metacells.distances == metacells.distances.max()  # pieces of a bare graph all tie
        self.spreading = _spreading(metacells)
        self.pushes = problem.pad(np.zeros_like(problem.start))
        self.next_refresh = 0
        self.last: tuple[np.ndarray, int] | None = None  # the centres at the last refresh, and its epoch

    def prepare(self, positions: np.ndarray, epoch: int) -> None:
        if epoch < self.next_refresh:
            return
        self.next_refresh = epoch + int(np.clip(1 / self.weight(epoch), 1, _LONGEST_WAIT))
        centres = self._centres_ahead(positions, epoch)
        radius = max(float(np.sqrt(self.shares @ np.square(centres).sum(axis=1))), _LEAST_RADIUS)
        stretch = self._displacements(centres) / radius
        stretch /= np.maximum(np.linalg.norm(stretch, axis=1, keepdims=True) / _LONGEST_STRETCH, 1)
        pulls = self.spreading @ (_STIFFNESS * stretch)
        # The net outward push is the pressure, whatever the weight and whatever the pulls add up to.
        outward = self.pressure / self.weight(epoch) - self.shares @ (pulls * centres).sum(axis=1)
        pushes = pulls + self.spreading @ (outward * centres / radius**2)
        self.pushes[: self.n] = self.metacells.membership @ pushes.astype(np.float32)

    def add(self, start: int, stop: int, positions: np.ndarray, weight: float, forces: np.ndarray) -> None:
        dims = forces.shape[1]
        share(add_scaled, start * dims, stop * dims, self.pushes.ravel(), weight, forces.ravel())

    def _centres_ahead(self, positions: np.ndarray, epoch: int) -> np.ndarray:
        """Where the metacells are heading. Forces taken there keep groups from swinging to and fro."""
        centres = (self.mean @ positions[: self.n]).astype(np.float64)
        centres -= self.shares @ centres
        before, then = self.last or (centres, epoch - 1)
        self.last = centres, epoch
        return centres + _LOOK_AHEAD / (epoch - then) * (centres - before)

    def _displacements(self, centres: np.ndarray) -> np.ndarray:
        """The step that SMACOF would take. It leaves the layout's size alone."""
        drawn = cdist(centres, centres)
        wanted = self._by_spacing(drawn) + self._by_rank(drawn)
        wanted *= _size_ratio(drawn, wanted, self.pair_shares)
        pushes = self.shares * (wanted - drawn) / np.maximum(drawn, 1e-12)
        np.fill_diagonal(pushes, 0)
        return pushes.sum(axis=1, keepdims=True) * centres - pushes @ centres

    def _by_spacing(self, drawn: np.ndarray) -> np.ndarray:
        """The data's distances at the layout's size. They keep a straight path straight."""
        spacing = self.metacells.spacing
        is_near = spacing < FAR
        scaled = spacing * _size_ratio(drawn, spacing, self.pair_shares * is_near)
        return np.where(is_near, scaled, np.maximum(drawn, scaled))

    def _by_rank(self, drawn: np.ndarray) -> np.ndarray:
        """Each metacell's drawn distances, dealt out again in the data's order (Guttman's rank images)."""
        images = np.empty_like(drawn)
        np.put_along_axis(images, self.nearest_first, np.sort(drawn, axis=1), axis=1)
        return np.where(self.is_unranked, drawn, (images + images.T) / 2)


def _size_ratio(drawn: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
    """The factor on `wanted` at which the stress would neither grow nor shrink the layout."""
    weighted = weights * drawn
    return float(np.vdot(weighted, drawn) / (np.vdot(weighted, wanted) or np.inf))


def _spreading(metacells: Metacells) -> np.ndarray:
    """(I + steps × the random-walk Laplacian)⁻¹: a low-pass filter on the metacells' graph."""
    laplacian = np.diag(metacells.ties.sum(axis=1)) - metacells.ties
    sizes = np.diag(metacells.sizes)
    return np.linalg.solve(sizes + _WALK_STEPS * laplacian, sizes)
