"""The genes of a sample of any set of cells, read once and summed for the tests that compare two sets."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse

from embedlens.findings.groups import thin
from embedlens.findings.markers import GeneSummary
from embedlens.numerics.jit import kernel
from embedlens.reference import Expression

SET_SAMPLE = 200  # cells that stand for a set; a correlation is then good to about 0.05

_HELD_CELLS = 15_000
_ENOUGH_HELD = 60  # of a set's cells, to spare reading more from a large file
_KEPT_VALUES = 2**24  # in the profiles that are kept for another test


@dataclass(frozen=True)
class Profile:
    """A sample of one set's cells, dealt into two folds. Fold f is the rows f, f + 2, f + 4 and so on."""

    shares: scipy.sparse.csr_array  # cells × genes, on the linear scale, where depth biases no mean
    depth: np.ndarray
    sums: np.ndarray  # folds × genes
    squares: np.ndarray  # likewise
    mean_log: np.ndarray  # of each gene's log-normalised values
    detected: np.ndarray  # the share of the cells in which each gene is seen

    def __len__(self) -> int:
        return len(self.depth)

    @property
    def mean(self) -> np.ndarray:
        return self.sums.sum(axis=0) / len(self)

    @property
    def summary(self) -> GeneSummary:
        return GeneSummary(
            len(self), self.mean, self.squares.sum(axis=0) / len(self), self.mean_log, self.detected
        )

    def columns(self, genes: np.ndarray) -> np.ndarray:
        """Some genes' shares, as a dense table."""
        return self.shares[:, genes].toarray()


@dataclass(frozen=True)
class GeneSample:
    """Holds the genes of up to 15,000 cells. Those of a rarer set's other cells are read when asked for."""

    expression: Expression
    n_cells: int
    _profiles: dict[bytes, Profile] = field(default_factory=dict, repr=False)

    @cached_property
    def names(self) -> np.ndarray:
        return self.expression.names[self._columns]

    def profile(self, rows: np.ndarray) -> Profile:
        rows = np.sort(thin(rows, SET_SAMPLE)).astype(np.int64)
        profile = self._profiles.get(key := rows.tobytes())
        if profile is None:
            profile = self._summed(*self._read(rows))
            if len(self._profiles) * profile.shares.nnz > _KEPT_VALUES:
                self._profiles.clear()
            self._profiles[key] = profile
        return profile

    def _read(self, rows: np.ndarray) -> tuple[scipy.sparse.csr_array, np.ndarray]:
        """The log-normalised values and the depths of these cells, or of enough of them."""
        held_rows, held = self._held
        places = np.minimum(np.searchsorted(held_rows, rows), len(held_rows) - 1)
        is_held = held_rows[places] == rows
        if is_held.sum() >= min(len(rows), _ENOUGH_HELD):
            return held[places[is_held]], self.expression.depth[rows[is_held]]
        return self.expression.all_rows(rows), self.expression.depth[rows]

    def _summed(self, logs: scipy.sparse.csr_array, depth: np.ndarray) -> Profile:
        columns = self._places.take(logs.indices)
        shares = np.expm1(logs.data)
        n, n_genes = len(depth), len(self._columns)
        totals = np.zeros((n_genes + 1, 6), np.float32)
        _add_up(logs.indptr.astype(np.int64), columns, logs.data, shares, totals)
        sums, squares, (log_sums, counts) = np.split(np.ascontiguousarray(totals[:-1].T), 3)
        table = scipy.sparse.csr_array((shares, columns, logs.indptr), (n, n_genes + 1))
        return Profile(table, np.maximum(depth, 1.0), sums, squares, log_sums / n, counts / n)

    @cached_property
    def _held(self) -> tuple[np.ndarray, scipy.sparse.csr_array]:
        rows = thin(np.arange(self.n_cells), _HELD_CELLS)
        return rows, self.expression.all_rows(rows)

    @cached_property
    def _columns(self) -> np.ndarray:
        """The genes that are seen in a few cells at least."""
        held = self._held[1]
        return np.flatnonzero(np.bincount(held.indices, minlength=held.shape[1]) >= min(5, self.n_cells // 4))

    @cached_property
    def _places(self) -> np.ndarray:
        """Each gene's place among `_columns`. The others share one place after the last."""
        places = np.full(len(self.expression.names), len(self._columns), np.int32)
        places[self._columns] = np.arange(len(self._columns))
        return places


@kernel
def _add_up(
    starts: np.ndarray, columns: np.ndarray, logs: np.ndarray, shares: np.ndarray, totals: np.ndarray
) -> None:
    """For each gene: the sum of its shares in each fold, of their squares, of its logs, and its cells."""
    for row in range(len(starts) - 1):
        fold = row % 2
        for entry in range(starts[row], starts[row + 1]):
            gene, share = columns[entry], shares[entry]
            totals[gene, fold] += share
            totals[gene, 2 + fold] += share * share
            totals[gene, 4] += logs[entry]
            totals[gene, 5] += share > 0
