"""A doublet score by Scrublet's idea (Wolock et al., 2019): how many simulated doublets lie near a cell.

The cost is linear in the cells, because a sample of them stands for the singlets and fits the components.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.io.matrices import stack
from embedlens.numerics.pca import PCA, pca
from embedlens.numerics.threads import tiles
from embedlens.reference.sources import Source
from embedlens.reference.transform import Moments, Transform, cell_totals, reciprocal, variable_genes

FEWEST_CELLS = 100
_MOST_SINGLETS = 4000
_GENES, _PCS = 2000, 30
_SIMULATED_PER_SINGLET = 2
_QUERIES = 50_000  # at once, which bounds the table of neighbours
_EXPECTED_RATE = 0.05  # Scrublet's prior in scanpy; it changes the scale of the score, not the order


def doublet_scores(
    source: Source, others: Any = None, fitted: tuple[Transform, PCA] | None = None
) -> np.ndarray:
    """From 0 to 1 for each cell. `others` holds the counts of more cells that may be their partners.

    `fitted` is the usual transform and PCA of all these cells, if they are at hand.
    """
    from embedlens.neighbors import index_of  # loads numba

    sample = sample_of_rows(source.chunks.shape[0])
    singlets = scipy.sparse.csr_array(source.chunks.take(sample))
    if others is not None:
        singlets = stack([singlets, others[cell_totals(others) >= cell_totals(singlets).min()]])
    totals = cell_totals(singlets)
    if fitted is not None and others is None and len(fitted[1].variance) >= _PCS:
        transform, components = fitted[0], _leading(fitted[1])
        cells, observed = components.scores, components.scores[sample]
    else:
        transform = _fitted_transform(singlets, totals)
        components = pca(transform(singlets), _PCS)
        cells = np.concatenate(list(source.chunks.map(partial(_project, transform, components), "Doublets")))
        observed = components.scores

    counts = singlets[:, transform.columns] if transform.columns is not None else singlets
    counts, cell_total = counts.astype(np.float32), transform.cell_total or 1.0
    first, second = np.random.default_rng(0).integers(
        len(totals), size=(2, _SIMULATED_PER_SINGLET * len(totals))
    )
    size_factors = cell_total * reciprocal(totals[first] + totals[second])
    simulated = components.transform(transform.after_selection(counts[first] + counts[second], size_factors))

    k = round(0.5 * np.sqrt(len(totals)) * (1 + _SIMULATED_PER_SINGLET))
    index = index_of(np.vstack([observed, simulated]))

    def n_simulated_near(start: int, stop: int) -> np.ndarray:
        # The nearest is left out: for a cell of the sample, it is the cell itself.
        nearest = index.query(cells[start:stop], k + 1).indices[:, 1:]
        return np.count_nonzero(nearest >= len(totals), axis=1)

    share = (np.concatenate([n_simulated_near(*tile) for tile in tiles(len(cells), _QUERIES)]) + 1) / (k + 2)
    odds = share / (1 - share) / _SIMULATED_PER_SINGLET * _EXPECTED_RATE / (1 - _EXPECTED_RATE)
    return odds / (1 + odds)


def sample_of_rows(n: int, count: int = _MOST_SINGLETS) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n)[:count])


def _fitted_transform(counts: Any, totals: np.ndarray) -> Transform:
    cell_total = float(np.median(totals[totals > 0]))
    moments = Moments.of(counts, cell_total * reciprocal(totals))
    return Transform(cell_total, columns=variable_genes(moments.mean, moments.variance, _GENES), log1p=True)


def _leading(components: PCA) -> PCA:
    scores, loadings = (
        np.ascontiguousarray(each[:, :_PCS]) for each in (components.scores, components.loadings)
    )
    return replace(components, scores=scores, loadings=loadings, variance=components.variance[:_PCS])


def _project(transform: Transform, components: PCA, chunk: Any) -> np.ndarray:
    return components.transform(transform(chunk))
