"""The genes behind a reference: to colour cells by, and to say what differs between two groups."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, is_numbering, some
from embedlens.io.matrices import dense, stack
from embedlens.numerics.pca import pca
from embedlens.numerics.progress import silent
from embedlens.reference.chunks import Chunks
from embedlens.reference.features import (
    EXPRESSION,
    chosen_layer,
    cofactor,
    feature_names,
    kind_of_values,
    prepare,
)
from embedlens.reference.record import DEFAULT_OPTIONS, ReferenceOptions
from embedlens.reference.transform import Moments, Transform, cell_totals

_CELL_TOTAL = 1e4  # the usual unit for showing expression
_CELLS_COMPARED = 500  # of each group
_TOP_GENES = 3
_LEAST_EFFECT = 0.5  # difference of means, in pooled standard deviations
_LEAST_COUNT_RATIO = 1.5
_LEAST_MITOCHONDRIAL_GAP = 0.02


@dataclass(frozen=True)
class _Source:
    dataset: Dataset
    chunks: Chunks
    kind: str
    transform: Transform
    names: np.ndarray


@dataclass(frozen=True)
class Genes:
    transform: Transform
    variable: np.ndarray
    variance: np.ndarray
    depth: np.ndarray


def _n_detected(rows: Any) -> np.ndarray:
    return cell_totals(rows != 0)


@dataclass(frozen=True)
class Expression:
    """Values on a logarithmic scale: counts as log1p per 10,000. Nothing is read until it is asked for."""

    dataset: Dataset
    options: ReferenceOptions = DEFAULT_OPTIONS
    known: "Genes | None" = None

    @cached_property
    def has_genes(self) -> bool:
        try:
            source = self._measured
        except InputError:
            return False
        return source.kind in EXPRESSION and len(source.names) >= 100

    @property
    def unit(self) -> str:
        return "genes"

    @property
    def has_counts(self) -> bool:
        return self.has_genes and self._measured.kind == "counts"

    @property
    def names(self) -> np.ndarray:
        return self._measured.names

    @property
    def variable(self) -> np.ndarray:
        return self._genes.variable

    @property
    def depth(self) -> np.ndarray:
        return self._genes.depth

    def variable_rows(self, rows: np.ndarray | None = None) -> Any:
        if self._measured.chunks.is_held:
            return self._variable_rows if rows is None else self._variable_rows[rows]
        return self._read(self._genes.transform, rows)

    def variable_counts(self, rows: np.ndarray | None = None) -> Any:
        return self._read(Transform(columns=self.variable), rows) if self.has_counts else None

    def all_rows(self, rows: np.ndarray | None = None) -> Any:
        return self._read(self._measured.transform, rows)

    def split(self, deal: int = 0) -> tuple[np.ndarray, np.ndarray]:
        ranked = np.argsort(-self._genes.variance, kind="stable")
        pairs = ranked[: len(ranked) // 2 * 2].reshape(-1, 2)
        if deal:
            pairs = np.random.default_rng(deal).permuted(pairs, axis=1)
        return np.sort(pairs[:, 0]), np.sort(pairs[:, 1])

    def halves(
        self, rows: np.ndarray | None = None, n_pcs: int = 50, deal: int = 0
    ) -> tuple[np.ndarray, ...]:
        values = self.variable_rows(rows)
        return tuple(pca(values[:, half], n_pcs).scores for half in self.split(deal))

    def at_equal_depth(self, rows: np.ndarray | None = None, n_pcs: int = 50) -> np.ndarray | None:
        if not self.has_counts:
            return None
        counts = self.variable_counts(rows)
        depth = np.maximum(self.depth if rows is None else self.depth[rows], 1)
        target = np.quantile(depth, 0.1)
        share = np.repeat(target / depth, np.diff(counts.indptr))
        kept = np.random.default_rng(0).binomial(np.rint(counts.data).astype(int), np.minimum(share, 1))
        counts.data = np.log1p(kept * np.maximum(share, 1)).astype(np.float32)
        counts.eliminate_zeros()
        return pca(counts, n_pcs).scores

    def of_cells(self, rows: np.ndarray) -> "Expression":
        source = self._measured
        dataset = replace(source.dataset, X=self._read(Transform(), rows), obs=source.dataset.obs.iloc[rows])
        dataset = replace(dataset, layers={}, raw=None, obsm={}, obsp={})
        known = replace(self._genes, depth=self.depth[rows])
        return Expression(dataset, ReferenceOptions(preprocess=source.kind), known)

    def _read(self, transform: Transform, rows: np.ndarray | None) -> Any:
        chunks = self._measured.chunks
        if rows is None:
            values = stack(list(chunks.map(transform, "Genes")))
        else:
            distinct, order = np.unique(rows, return_inverse=True)
            values = transform(chunks.take(distinct))[order]
        return scipy.sparse.csr_array(values).astype(np.float32)

    @cached_property
    def _variable_rows(self) -> Any:
        return self._read(self._genes.transform, None)

    @cached_property
    def _measured(self) -> _Source:
        source = self._source
        if source.kind != "counts" and self.options.layer is None and "counts" in self.dataset.layers:
            return self._open("counts", DEFAULT_OPTIONS)
        return source

    @cached_property
    def _genes(self) -> "Genes":
        if self.known is not None:
            return self.known
        source = self._measured
        features = prepare(source.dataset, ReferenceOptions(preprocess=source.kind), silent)
        transform = features.transform
        variable = np.arange(len(source.names)) if transform.columns is None else transform.columns
        count = cell_totals if source.kind == "counts" else _n_detected
        depth = np.concatenate(list(source.chunks.map(count, "Genes")))
        variance = reduce(add, features.map(Moments.of)).variance
        return Genes(transform, variable, variance, depth)

    def of_genes(self, names: Iterable[str]) -> pd.DataFrame:
        """A row a cell and a column a gene. Symbols match in any letter case, and so do gene ids."""
        names = list(names)
        if not names:
            return pd.DataFrame(index=self.dataset.obs.index)
        source = self._source
        found = np.array(list(dict.fromkeys(_find(source, name) for name in names)))
        columns = np.sort(found)
        chunks = source.chunks.map(replace(source.transform, columns=columns), "Genes")
        values = np.concatenate([dense(chunk) for chunk in chunks])[:, np.searchsorted(columns, found)]
        return pd.DataFrame(values.astype(np.float32), self.dataset.obs.index, source.names[found])

    def describe(self, first: np.ndarray, second: np.ndarray) -> str:
        """What sets two groups of rows apart: top genes, total counts, mitochondrial share. "" if nothing."""
        if self.dataset.X is None or is_numbering(self.dataset.var.index):
            return ""
        try:
            source = self._source
        except InputError:  # a stored representation can be judged even if X is too large to load
            return ""
        sides = [source.chunks.take(_thinned(rows)) for rows in (first, second)]
        with np.errstate(invalid="ignore"):  # likewise if X holds NaN
            parts = _top_genes(source, sides)
        if source.kind == "counts":
            parts += _quality(source, sides)
        return "; ".join(parts)

    @cached_property
    def _source(self) -> _Source:
        """`raw` holds the unscaled values of all genes, where X has been scaled or cut down."""
        source = self._open(self.options.layer, self.options)
        raw = self.dataset.raw
        if (
            self.options.layer is None
            and raw
            and (source.kind == "scaled" or len(raw.var) > len(source.names))
        ):
            return self._open("raw", DEFAULT_OPTIONS)
        return source

    def _open(self, layer: str | None, options: ReferenceOptions) -> _Source:
        dataset = chosen_layer(self.dataset, layer)
        chunks = Chunks.of(dataset.X, dataset.name)
        kind = kind_of_values(chunks, dataset, options)
        transform = Transform(
            cell_total=_CELL_TOTAL if kind == "counts" else None,
            log1p=kind in ("counts", "normalised"),
            cofactor=cofactor(dataset, options) if kind == "arcsinh" else None,
        )
        return _Source(dataset, chunks, kind, transform, feature_names(dataset))


def _find(source: _Source, name: str) -> int:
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


def _thinned(rows: np.ndarray) -> np.ndarray:
    rows = np.unique(rows)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _CELLS_COMPARED)).astype(int)]


def _top_genes(source: _Source, sides: list[Any]) -> list[str]:
    first, second = (Moments.of(source.transform(rows)) for rows in sides)
    spread = np.sqrt((first.variance + second.variance) / 2)
    # The typical spread is added so that a gene seen in a handful of cells does not lead.
    floor = 0.1 * np.median(spread[spread > 0]) if (spread > 0).any() else 1
    effect = np.nan_to_num((first.mean - second.mean) / (spread + floor))
    # Of thousands of genes, some differ by chance between small groups.
    least = max(_LEAST_EFFECT, np.sqrt(2 * np.log(20 * len(effect)) * (1 / first.n + 1 / second.n)))
    parts = []
    for side, signed in (("first", effect), ("second", -effect)):
        top = [gene for gene in np.argsort(-signed, kind="stable")[:_TOP_GENES] if signed[gene] >= least]
        parts += [f"{', '.join(source.names[top])} higher in the {side}"] * bool(top)
    return parts


def _quality(source: _Source, sides: list[Any]) -> list[str]:
    totals = [cell_totals(rows) for rows in sides]
    medians = [float(np.median(side)) for side in totals]
    parts = []
    if max(medians) > _LEAST_COUNT_RATIO * min(medians):
        parts.append(f"median counts {medians[0]:,.0f} against {medians[1]:,.0f}")
    mitochondrial = np.flatnonzero(np.char.startswith(np.char.upper(source.names), "MT-"))
    shares = [
        np.median(cell_totals(rows[:, mitochondrial]) / np.maximum(total, 1))
        for rows, total in zip(sides, totals, strict=True)
    ]
    if abs(shares[0] - shares[1]) >= _LEAST_MITOCHONDRIAL_GAP:
        parts.append(f"mitochondrial share {shares[0]:.0%} against {shares[1]:.0%}")
    return parts
