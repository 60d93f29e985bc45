"""A stored neighbour graph: what its matrices mean, and whether it fits a representation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, some
from embedlens.io.matrices import dense, in_memory
from embedlens.reference.transform import with_values

NEIGHBORS = "neighbors"

_SAMPLE = 200  # cells whose edges stand for the graph
_MOST_COMPARED = 30  # neighbours of each
_LEAST_RECALL = 0.75  # approximate searches find more of the true neighbours; batch-balanced ones, fewer
_UNRELATED_RECALL = 0.3  # another number of the same PCs keeps more
_ROUNDING = 1e-4
_SAME_SPACE = 0.98  # correlation of stored with measured distances


@dataclass(frozen=True)
class Agreement:
    """Of a graph with a representation. The defaults stand for "not measured"."""

    recall: float = 1.0  # share of each cell's nearest neighbours that the graph links it to
    correlation: float = np.nan  # of the stored distances with the distances in the representation

    @property
    def is_close(self) -> bool:
        return self.recall >= _LEAST_RECALL

    @property
    def is_another_graph(self) -> bool:
        """Other neighbours were chosen in the same space, or the graph comes from another space."""
        is_nearly_this_space = self.recall >= _UNRELATED_RECALL and 0 < self.correlation < _SAME_SPACE
        return not (self.is_close or is_nearly_this_space)


@dataclass(frozen=True, eq=False)
class StoredGraph:
    key: str  # of uns
    params: dict[str, Any]
    distances_key: str | None  # of obsp; None if it is not there
    connectivities_key: str | None
    obsp: Mapping[str, Any]

    @classmethod
    def find(cls, dataset: Dataset, key: str | None) -> "StoredGraph | None":
        """The one that `key` names, or else the default one if there is one."""
        entry = dataset.uns.get(key or NEIGHBORS)
        if not isinstance(entry, Mapping):
            if key is None:
                return None
            raise InputError(
                f"There is no neighbour graph in uns[{key!r}]. "
                f"The stored ones are: {some(graph_keys(dataset))}. "
                f"Add it with el.tl.neighbors(adata, key_added={key!r})."
            )
        return cls.described_by(entry, key or NEIGHBORS, dataset)

    @classmethod
    def described_by(cls, entry: Mapping[str, Any], key: str, dataset: Dataset) -> "StoredGraph":
        params = {name: _single(value) for name, value in entry.get("params", {}).items()}

        def matrix_key(matrix: str) -> str | None:
            name = _single(entry.get(f"{matrix}_key", matrix if key == NEIGHBORS else f"{key}_{matrix}"))
            return name if name in dataset.obsp else None

        return cls(key, params, matrix_key("distances"), matrix_key("connectivities"), dataset.obsp)

    @property
    def integration(self) -> str | None:
        """The method that corrected this graph, if its parameters say so."""
        if "bbknn" in self.params:
            return "BBKNN"
        joins_modalities = (
            isinstance(self.params.get("use_rep"), Mapping) or "n_multineighbors" in self.params
        )
        return "WNN" if joins_modalities or self.params.get("method") == "wnn" else None

    @property
    def distances(self) -> Any:
        """CSR, or None if there are none."""
        return None if self._are_similarities else self._under_distances_key

    @cached_property
    def weights(self) -> Any:
        """The connectivities, or similarities that were stored as distances; None if there are neither."""
        if self.connectivities_key is not None:
            return self._load(self.connectivities_key)
        return self._under_distances_key if self._are_similarities else None

    @property
    def edges(self) -> Any:
        """Whichever matrix says best which cells are linked; None if only the parameters were stored."""
        return self.distances if self.weights is None else self.weights

    @property
    def fewest_distances(self) -> int:
        """Of any cell to others. Removing cells takes some away."""
        distances = self.distances
        own = np.repeat(np.arange(distances.shape[0]), np.diff(distances.indptr))
        return int(
            np.bincount(
                own[(distances.indices != own) & (distances.indices >= 0)], minlength=distances.shape[0]
            ).min()
        )

    def as_weights(self) -> Any:
        """The weights, or 1 for each stored distance."""
        if self.weights is not None:
            return self.weights
        return with_values(self.distances, np.ones(self.distances.nnz))

    def columns_measured(self, matrix: np.ndarray) -> int | None:
        """How many of the first columns give the stored Euclidean distances, if only a part of them does."""
        if self.distances is None or self.distances.nnz == 0:
            return None
        cells = _sample_of(len(matrix))
        edges = [_row(self.distances, cell) for cell in cells]
        steps = np.vstack(
            [matrix[others] - matrix[cell] for cell, (others, _) in zip(cells, edges, strict=True)]
        )
        lengths = np.sqrt(np.cumsum(np.square(steps, dtype=np.float64), axis=1))
        stored = np.concatenate([values for _, values in edges])
        errors = np.abs(lengths - stored[:, None]).sum(axis=0)
        is_exact = errors <= _ROUNDING * stored.sum()
        return int(errors.argmin()) + 1 if is_exact.any() and not is_exact[-1] else None

    def agreement(self, matrix: Any, metric: Any) -> Agreement:
        """Compare a sample of cells' edges with an exact search of the matrix."""
        from embedlens.neighbors import search  # loads numba
        from embedlens.numerics.space import METRICS, Space

        if self.edges is None or metric not in METRICS:
            return Agreement()
        space = Space.of(dense(matrix), metric)
        cells = _sample_of(len(space))
        most = min(_MOST_COMPARED, len(space) - 1, int(self.params.get("n_neighbors") or 15) - 1)
        nearest = search(space, max(most, 1), rows=cells, exact=True).indices

        def lengths(cell: int, others: np.ndarray) -> np.ndarray:
            return np.linalg.norm(space.exact[others] - space.exact[cell], axis=1)

        found = expected = 0
        stored, measured = [], []
        for cell, near in zip(cells, nearest, strict=True):
            linked = _row(self.edges, cell)[0]
            count = min(most, len(linked))
            if self.distances is None:
                count = min(count, len(linked) // 2)  # the others may have chosen this cell, and not it them
            else:
                searched, values = _row(self.distances, cell)
                stored.append(values)
                measured.append(lengths(cell, searched) ** (1 if metric == "euclidean" else 2))
                count = min(count, len(searched))  # fewer, if cells were removed since
            if count:
                radius = lengths(cell, near[:count]).max() * (1 + 1e-4)  # so that any of several ties will do
                found += min(count, int(np.count_nonzero(lengths(cell, linked) <= radius)))
                expected += count
        return Agreement(float(found / expected) if expected else 1.0, _correlation(stored, measured))

    @cached_property
    def _under_distances_key(self) -> Any:
        return None if self.distances_key is None else self._load(self.distances_key)

    @cached_property
    def _are_similarities(self) -> bool:
        """Converters from Seurat put its SNN graph there. No cell is at a distance from itself."""
        matrix = self._under_distances_key
        if matrix is None or matrix.nnz == 0:
            return False
        is_like_itself = np.median(matrix.diagonal()) >= 0.5 * matrix.data.max() > 0
        return bool(is_like_itself) or str(self.params.get("method")).lower() in ("snn", "wsnn")

    def _load(self, key: str) -> Any:
        """A CSR matrix is left as it is, as the order of its entries settles ties."""
        matrix = self.obsp[key]
        return matrix.tocsr() if scipy.sparse.issparse(matrix) else scipy.sparse.csr_array(in_memory(matrix))


def graph_keys(dataset: Dataset) -> list[str]:
    """The entries of uns that describe a neighbour graph."""
    return [
        key
        for key, entry in dataset.uns.items()
        if isinstance(entry, Mapping)
        and (key == NEIGHBORS or {"connectivities_key", "distances_key"} & set(entry))
    ]


def _single(value: Any) -> Any:
    """Files hold some single values as arrays or lists of one."""
    if isinstance(value, np.ndarray | np.generic | list) and np.size(value) == 1:
        return np.asarray(value).item()
    return value


def _sample_of(n: int) -> np.ndarray:
    return np.unique(np.linspace(0, n - 1, _SAMPLE).astype(int))


def _row(matrix: Any, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """A cell's edges to others, and their values."""
    entries = slice(matrix.indptr[cell], matrix.indptr[cell + 1])
    others, values = matrix.indices[entries], matrix.data[entries]
    is_edge = (others >= 0) & (others != cell) & np.isfinite(values)
    return others[is_edge], values[is_edge]


def _correlation(first: list[np.ndarray], second: list[np.ndarray]) -> float:
    a, b = np.concatenate([[], *first]), np.concatenate([[], *second])
    return float(np.corrcoef(a, b)[0, 1]) if len(a) and np.ptp(a) and np.ptp(b) else np.nan
