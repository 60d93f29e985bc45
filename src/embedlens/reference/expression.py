"""The genes behind a reference: to colour cells by, and as evidence that the reference has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, some
from embedlens.io.matrices import dense, stack
from embedlens.numerics.pca import pca
from embedlens.numerics.threads import use_threads
from embedlens.reference.draft import Draft
from embedlens.reference.integration import harmonised
from embedlens.reference.lsi import lsi, without_depth
from embedlens.reference.options import DEFAULT_OPTIONS, ReferenceOptions
from embedlens.reference.processing import processing_steps
from embedlens.reference.quality import measure_quality
from embedlens.reference.record import DEFAULT_PCS
from embedlens.reference.reducing import LSI_COMPONENTS
from embedlens.reference.sources import Source, Sources
from embedlens.reference.transform import Moments, Transform
from embedlens.reference.values import COUNTED

_CELL_TOTAL = 1e4  # the usual unit for showing expression
_FEWEST_GENES = 100  # half of fewer would not tell the cells apart
_RANKING_CELLS = 5000
_EQUAL_DEPTH = 0.1  # the quantile of the depths that cells are thinned to


@dataclass(frozen=True)
class Expression:
    """Nothing is read until it is asked for. Without `has_genes`, only `of_genes` may be used.

    `rows` are row numbers in any order, or None for every cell. For a matrix that is not in memory, each
    call is a pass over it: take a sample once, with `of_cells`.
    """

    dataset: Dataset
    options: ReferenceOptions = DEFAULT_OPTIONS
    known_transform: tuple[str | None, Transform] | None = None  # the reference's, and the layer it is of
    known_depth: np.ndarray | None = None
    follows_reference: bool = True  # False if the reference holds a correction that cannot be repeated

    @cached_property
    def has_genes(self) -> bool:
        """Whether there are enough genes, peaks or antibodies to hold half of them out."""
        if self._sources.expression is None or len(self.names) < _FEWEST_GENES:
            return False
        try:
            return len(self.variable) >= _FEWEST_GENES
        except InputError:  # a stored representation can be judged even if X holds NaN
            return False

    @property
    def has_counts(self) -> bool:
        return self.has_genes and self._source.kind in COUNTED

    @property
    def unit(self) -> str:
        """The word for the features: genes, peaks or antibodies."""
        return self._source.unit

    @property
    def names(self) -> np.ndarray:
        return self._source.names

    @property
    def variable(self) -> np.ndarray:
        """The column numbers of the variable genes, ascending."""
        columns = self._to_variable.columns
        return np.arange(len(self.names)) if columns is None else columns

    @cached_property
    def depth(self) -> np.ndarray:
        """Each cell's total count; without counts, its number of genes detected."""
        if self.known_depth is not None:
            return self.known_depth
        quality = measure_quality(self._source)
        return quality.get("depth", quality["n_genes"])

    def variable_rows(self, rows: np.ndarray | None = None) -> Any:
        """CSR: the variable genes, normalised and logged as for the reference."""
        if not self._source.chunks.is_held:
            return self._read(self._to_variable, rows)
        return self._held_variable_rows if rows is None else self._held_variable_rows[rows]

    def variable_counts(self, rows: np.ndarray | None = None) -> Any:
        """CSR, or None without counts."""
        return self._read(Transform(columns=self.variable), rows) if self.has_counts else None

    def all_rows(self, rows: np.ndarray | None = None) -> Any:
        """CSR: every gene, as the natural log1p of counts per 10,000, or of the values as normalised."""
        source = self._source
        cell_total = _CELL_TOTAL if source.kind in COUNTED else None
        values = self._read(Transform(cell_total, log1p=source.kind != "logged"), rows)
        if source.log_base not in (None, np.e):
            values.data *= np.log(source.log_base)
        return values

    def split(self, deal: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Two halves of the positions in `variable`, matched by rank of variance. Each deal gives others."""
        pairs = self._by_variance[: len(self.variable) // 2 * 2].reshape(-1, 2)
        if deal:
            pairs = np.random.default_rng(deal).permuted(pairs, axis=1)
        return np.sort(pairs[:, 0]), np.sort(pairs[:, 1])

    def halves(
        self, rows: np.ndarray | None = None, n_pcs: int = DEFAULT_PCS, deal: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A reference of these cells from each half of the variable genes."""
        values = self.variable_rows(rows)
        first, second = (self._reduced(values[:, half], rows, n_pcs) for half in self.split(deal))
        return first, second

    def at_equal_depth(self, rows: np.ndarray | None = None, n_pcs: int = DEFAULT_PCS) -> np.ndarray | None:
        """A reference of these cells after binomial thinning to one depth; None if that cannot be made."""
        if not (self.has_counts and self.follows_reference):
            return None
        counts = self.variable_counts(rows)
        depth = np.maximum(self.depth if rows is None else self.depth[rows], 1)
        target = np.quantile(depth, _EQUAL_DEPTH)
        kept_share = np.repeat(np.minimum(target / depth, 1), np.diff(counts.indptr))
        counts.data = np.random.default_rng(0).binomial(np.rint(counts.data).astype(int), kept_share)
        counts.eliminate_zeros()
        transform = self._to_variable
        size_factors = transform.size_factors(counts) if transform.clr else np.maximum(target / depth, 1)
        return self._reduced(transform.after_selection(counts, size_factors), rows, n_pcs)

    def of_cells(self, rows: np.ndarray) -> "Expression":
        """Of these cells alone, in memory, with the same variable genes."""
        source = self._source
        whole = source.dataset
        part = Dataset(
            self._read(Transform(), rows), whole.obs.iloc[rows], whole.var, whole.origin, uns=whole.uns
        )
        options = replace(self.options, preprocess=source.kind, layer=None, use_rep=None, neighbors_key=None)
        return Expression(part, options, (None, self._fitted), self.depth[rows], self.follows_reference)

    def of_genes(self, names: Iterable[str]) -> pd.DataFrame:
        """For colours: a column a gene, logged. Symbols match in any letter case, and so do gene ids."""
        names = list(names)
        if not names:
            return pd.DataFrame(index=self.dataset.obs.index)
        source = self._sources.fullest
        found = np.array(list(dict.fromkeys(_find(source, name) for name in names)))
        transform = replace(self._as_shown, columns=found)
        if transform.cofactor is not None:
            transform = replace(transform, cofactor=transform.cofactor[found])
        values = np.concatenate([dense(chunk) for chunk in source.chunks.map(transform, "Genes")])
        return pd.DataFrame(values.astype(np.float32), self.dataset.obs.index, source.names[found])

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.dataset, self.options)

    @property
    def _source(self) -> Source:
        assert self._sources.expression is not None, "ask has_genes first"
        return self._sources.expression

    @cached_property
    def _to_variable(self) -> Transform:
        return replace(self._fitted, mean=None, deviation=None)

    @cached_property
    def _fitted(self) -> Transform:
        """To the variable genes, with scaling if the reference has it."""
        if self.known_transform is not None and self.known_transform[0] == self._source.layer:
            return self.known_transform[1]
        return _transform_for(
            self._source, replace(self.options, genes=None, scale=None, use_rep=None, neighbors_key=None)
        )

    @cached_property
    def _as_shown(self) -> Transform:
        source = self._sources.fullest
        if source.kind == "arcsinh":
            return _transform_for(source, ReferenceOptions(cofactor=self.options.cofactor))
        cell_total = _CELL_TOTAL if source.kind in ("counts", "tfidf") else None
        return Transform(cell_total, clr=source.kind == "clr", log1p=source.kind in (*COUNTED, "normalised"))

    @cached_property
    def _held_variable_rows(self) -> Any:
        return self._read(self._to_variable, None)

    @cached_property
    def _by_variance(self) -> np.ndarray:
        n = self.dataset.n_cells
        sample = self.variable_rows(np.arange(0, n, -(-n // _RANKING_CELLS)))
        return np.argsort(-Moments.of(sample).variance, kind="stable")

    def _read(self, transform: Transform, rows: np.ndarray | None) -> Any:
        """A new matrix, which the caller may change."""
        chunks = self._source.chunks
        if rows is None:
            values = stack(list(chunks.map(transform, "Genes")))
        else:
            distinct, order = np.unique(rows, return_inverse=True)
            values = transform(chunks.take(distinct))
            values = values if np.array_equal(distinct, rows) else values[order]
        return scipy.sparse.csr_array(values).astype(np.float32)

    def _reduced(self, values: Any, rows: np.ndarray | None, n_pcs: int) -> np.ndarray:
        """The last steps of the reference, for other values of the same cells."""
        chosen = slice(None) if rows is None else rows
        with use_threads():
            if self._fitted.mean is not None:
                values = Transform().scaling(Moments.of(values))(values)
            if self._source.kind == "tfidf":
                scores = lsi(values, min(n_pcs, LSI_COMPONENTS)).scores
                scores = np.ascontiguousarray(scores[:, without_depth(scores, self.depth[chosen])])
            else:
                scores = pca(values, n_pcs).scores
            if self.options.integrate is None:
                return scores
            return harmonised(scores, self.dataset.obs[self.options.batch].iloc[chosen])


def _transform_for(source: Source, options: ReferenceOptions) -> Transform:
    return Draft.of(source.dataset).through(processing_steps(source, options)).require_features().transform


def _find(source: Source, name: str) -> int:
    var = source.dataset.var
    spellings = [
        source.names,
        var.index.to_numpy(str),
        *(var[key].to_numpy(str) for key in ("gene_ids",) if key in var),
    ]
    for fold in (np.asarray, np.char.lower):
        for names in spellings:
            if len(matches := np.flatnonzero(fold(names) == fold(name))):
                return int(matches[0])
    close = get_close_matches(name, source.names.tolist(), n=3)
    hint = f"Did you mean {some(close)}?" if close else f"The features start with {some(source.names[:5])}."
    raise InputError(f"{source.dataset.name} has no gene, feature or annotation {name!r}. {hint}")
