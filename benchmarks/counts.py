"""Simulated counts with real depths and gene means, whose structure is known."""

from functools import cache

import anndata
import numpy as np
import scipy.sparse

import embedlens as el
from benchmarks.planted import Scene
from embedlens import io, reference


@cache
def t_cells():
    """Each gene's share of PBMC 3k's CD4 T cells, most abundant first, and the depths of all its cells."""
    cells = el.datasets.pbmc3k()
    totals = np.asarray(cells.X[(cells.obs["cell_type"] == "CD4 T").to_numpy()].sum(axis=0)).ravel()
    shares = np.sort(totals[totals > 0])[::-1].astype(float)
    return shares / shares.sum(), np.asarray(cells.X.sum(axis=1)).ravel()


def draw(log_fold, rng, overdispersed=False):
    """Counts of T cells whose genes are changed by these log factors (cells × genes)."""
    shares, depths = t_cells()
    means = shares * np.exp(log_fold)
    means *= rng.choice(depths, (len(means), 1)) / means.sum(axis=1, keepdims=True)
    return rng.poisson(means * rng.gamma(2, 0.5, means.shape) if overdispersed else means)


def no_change(n):
    return np.zeros((n, len(t_cells()[0])))


def scene_of(counts, labels=None, names=None):
    """The default reference of some counts, with their genes."""
    cells = anndata.AnnData(scipy.sparse.csr_matrix(counts, dtype=np.float32))
    cells.var_names = [f"gene{number}" for number in range(cells.n_vars)] if names is None else names
    built = reference.build(io.read(cells), reference.ReferenceOptions())
    return Scene(built.reference.X, labels, built.expression, built.quality)


def noise(n, rng, overdispersed=False):
    return scene_of(draw(no_change(n), rng, overdispersed))


def subtype(n, rng, ranks=(0, 100), fold=2.0, overdispersed=False):
    """The first 50 cells have 20 genes changed, drawn from these ranks of abundance."""
    change = no_change(n)
    change[:50, rng.choice(np.arange(*ranks), 20, replace=False)] = np.log(fold)
    return scene_of(draw(change, rng, overdispersed))


def path(shape, n, rng):
    """(each cell's place, its segment, the pairs of segments that adjoin) on a line, a branch or a loop."""
    along = rng.random(n)
    if shape == "branch":  # a hub, and three arms of two segments each
        arm = rng.integers(3, size=n)
        places = np.eye(3)[arm] * along[:, None] * 0.6
        step = np.digitize(along, [0.2, 0.6])
        segments = np.where(step == 0, 0, 2 * arm + step)
        return places, segments, {(0, 1), (1, 2), (0, 3), (3, 4), (0, 5), (5, 6)}
    segments, links = (along * 6).astype(int), {(step, step + 1) for step in range(5)}
    if shape == "line":
        return along[:, None], segments, links
    return np.c_[np.cos(2 * np.pi * along), np.sin(2 * np.pi * along)] / 4, segments, links | {(0, 5)}


def along(places, rng, labels=None, overdispersed=False):
    """Counts in which 150 abundant genes follow each coordinate."""
    change = no_change(len(places))
    for coordinate in (places - places.mean(axis=0)).T:
        change[:, rng.choice(600, 150, replace=False)] += np.outer(coordinate, rng.normal(0, 2.5, 150))
    return scene_of(draw(change, rng, overdispersed), labels)


def with_doublets(counts, labels, pair, n, rng):
    """The counts, with n sums of a cell of each of two types added at the end."""
    first, second = (rng.choice(np.flatnonzero(labels == name), n) for name in pair)
    return scipy.sparse.vstack([counts, counts[first] + counts[second]], format="csr")
