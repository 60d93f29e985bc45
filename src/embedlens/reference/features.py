"""From a data set's matrix to the matrix before PCA: which one, and what is done to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np
import scipy.sparse

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, is_numbering, some
from embedlens.io.matrices import stack, stored_values
from embedlens.numerics.memory import require_memory
from embedlens.numerics.progress import Progress
from embedlens.reference.chunks import Chunks
from embedlens.reference.record import DEFAULT_GENES, ReferenceOptions
from embedlens.reference.transform import CLIP, Survey, Transform, survey, transformed_moments, variable_genes
from embedlens.reference.values import recognise

EXPRESSION = ("counts", "normalised", "logged")
_FIRST_STEP = {
    "counts": "counts of {} genes",
    "normalised": "normalised values of {} genes",
    "logged": "logged values of {} genes",
    "scaled": "scaled values of {} genes",
    "arcsinh": "{} channels",
    "none": "{} features as given",
}
_SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "gene_names", "symbol", "Gene")


@dataclass(frozen=True)
class Features:
    """The matrix before PCA, computed a chunk at a time."""

    chunks: Chunks
    transform: Transform
    kind: str
    names: np.ndarray
    steps: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.chunks.shape[0], len(self.names)

    def map(self, function: Callable[[Any], Any]) -> Iterator[Any]:
        if self.chunks.is_held:
            return map(function, self._held)
        return self.chunks.map(partial(_after, self.transform, function), "Principal components")

    @cached_property
    def _held(self) -> list[Any]:
        return list(self.chunks.map(self.transform, "Preprocessing"))

    def whole(self, what: str, advice: str) -> Any:
        """In memory, and sparse if it is."""
        first = self.transform(self.chunks.sample())
        n_bytes = 2 * stored_values(first).nbytes * (1 + scipy.sparse.issparse(first)) / first.shape[0]
        require_memory(n_bytes * self.shape[0], what, advice)
        return stack(list(self.map(Transform())))

    def dense(self, what: str, advice: str) -> np.ndarray:
        """A new array: float32, or float64 if float32 would round the values."""
        first = self.transform(self.chunks.take(np.array([0])))
        dtype = np.dtype(np.float32 if np.can_cast(first.dtype, np.float32) else np.float64)
        n, columns = self.shape
        require_memory(n * columns * dtype.itemsize, f"{what} ({n:,} × {columns:,})", advice)
        matrix = np.empty(self.shape, dtype)
        for (start, stop), chunk in zip(self.chunks.bounds, self.map(Transform()), strict=True):
            if scipy.sparse.issparse(chunk):
                chunk.astype(dtype).toarray(out=matrix[start:stop])
            else:
                matrix[start:stop] = chunk
        if self.transform.mean is not None and scipy.sparse.issparse(first):
            matrix += self.transform.scaled_zero
        return matrix


def _after(transform: Transform, function: Callable[[Any], Any], chunk: Any) -> Any:
    return function(transform(chunk))


def chosen_layer(dataset: Dataset, layer: str | None) -> Dataset:
    """The data set with that layer as its matrix."""
    choices = {**dataset.layers, **({"raw": dataset.raw.X} if dataset.raw else {}), "X": dataset.X}
    if layer is not None:
        check_choice("layer", layer, list(choices))
    if layer is None and dataset.X is None:
        raise InputError(
            f"{dataset.name} has no X. Choose a layer with --layer ({some(dataset.layers)}), "
            f"or a representation with --use-rep ({some(dataset.obsm)})."
        )
    if layer in (None, "X"):
        return dataset
    # uns["log1p"] describes X, not the layers.
    uns = {key: value for key, value in dataset.uns.items() if key != "log1p"}
    var = dataset.raw.var if dataset.raw and layer == "raw" else dataset.var
    return replace(dataset, X=choices[layer], var=var, uns=uns)


def feature_names(dataset: Dataset) -> np.ndarray:
    """Gene symbols where the features go by Ensembl ids or numbers and a column holds them."""
    names = dataset.var.index
    column = next((column for column in _SYMBOL_COLUMNS if column in dataset.var), None)
    if column and len(names) and (names[0].startswith("ENS") or names[0].isdigit()):
        return np.where(dataset.var[column].isna(), names, dataset.var[column].astype(str)).astype(str)
    return names.to_numpy(dtype=str)


def prepare(dataset: Dataset, options: ReferenceOptions, progress: Progress) -> Features:
    """Look at the values once, and settle every step before PCA."""
    dataset = chosen_layer(dataset, options.layer)
    chunks = Chunks.of(dataset.X, dataset.name, progress)
    kind = kind_of_values(chunks, dataset, options)
    n_genes = _gene_count(kind, dataset, options)
    base = (dataset.uns.get("log1p") or {}).get("base")
    look = partial(survey, kind=kind, with_moments=n_genes > 0, log_base=float(np.squeeze(base or np.e)))
    seen = reduce(add, chunks.map(look, "Reading the values"))
    _refuse_faults(seen, kind, dataset)
    transform, steps, notes = _normalisation(seen, kind, dataset, options)
    if n_genes and seen.moments is not None:
        unit = transform.cell_total or 1
        genes = variable_genes(seen.moments.mean * unit, seen.moments.variance * unit**2, n_genes)
        transform = replace(transform, columns=genes)
        steps.append(f"{len(genes):,} variable genes")
    elif (marked := _marked_genes(kind, dataset, options)) is not None:
        transform = replace(transform, columns=marked)
        steps.append(f"the {len(marked):,} genes marked highly variable")
    if options.scale:
        moments = reduce(add, chunks.map(partial(transformed_moments, transform=transform), "Scaling"))
        transform = transform.scaling(moments)
        steps.append(f"scaled to unit variance, clipped at {CLIP}")
    names = feature_names(dataset)[slice(None) if transform.columns is None else transform.columns]
    return Features(chunks, transform, kind, names, tuple(steps), tuple(notes))


def kind_of_values(chunks: Chunks, dataset: Dataset, options: ReferenceOptions) -> str:
    if options.cofactor is not None and options.preprocess not in ("auto", "arcsinh"):
        raise InputError(f"--cofactor belongs to arcsinh, not to --preprocess {options.preprocess}.")
    if options.preprocess != "auto":
        return options.preprocess
    return "arcsinh" if options.cofactor is not None else recognise(chunks.sample(), dataset)


def cofactor(dataset: Dataset, options: ReferenceOptions) -> float:
    """The customary ones: 150 for fluorescence, and 5 for mass cytometry and other counts of ions."""
    return options.cofactor or (150.0 if dataset.origin == "flow cytometry" else 5.0)


def _marked_genes(kind: str, dataset: Dataset, options: ReferenceOptions) -> np.ndarray | None:
    """Whoever processed the data chose them; raw counts get the default rule."""
    if kind not in ("logged", "scaled") or options.genes is not None or "highly_variable" not in dataset.var:
        return None
    marked = np.flatnonzero(dataset.var["highly_variable"].astype(str).str.lower() == "true")
    return marked if 1 < len(marked) < len(dataset.var) else None


def _gene_count(kind: str, dataset: Dataset, options: ReferenceOptions) -> int:
    """How many genes to select; 0 for no selection."""
    if kind not in EXPRESSION and options.genes:
        raise InputError(
            "--genes needs counts, normalised or logged values, and these were not recognised as such. "
            "If they are, say so with --preprocess."
        )
    if kind not in EXPRESSION or _marked_genes(kind, dataset, options) is not None:
        return 0
    count = DEFAULT_GENES if options.genes is None else options.genes
    return count if count < len(dataset.var) else 0


def _refuse_faults(seen: Survey, kind: str, dataset: Dataset) -> None:
    if seen.first_fault is not None:
        row, column = seen.first_fault
        cell = f"cell {dataset.obs.index[row]!r}" if dataset.has_ids else f"row {row}"
        feature = (
            f"column {column}"
            if is_numbering(dataset.var.index)
            else f"feature {dataset.var.index[column]!r}"
        )
        raise InputError(
            f"{dataset.name} has {seen.n_faults:,} NaN, infinite or missing value(s), the first at "
            f"{cell}, {feature}. Fill them in, or drop those cells or features."
        )
    if seen.lowest < 0 and kind in EXPRESSION:
        raise InputError(
            f"{dataset.name} holds negative values, down to {seen.lowest:g}, so it is not {kind}. "
            "Use --preprocess none, or choose the counts with --layer."
        )


def _normalisation(
    seen: Survey, kind: str, dataset: Dataset, options: ReferenceOptions
) -> tuple[Transform, list[str], list[str]]:
    """The transform that brings values of this kind to a logarithmic scale, with its steps and notes."""
    steps = [
        _FIRST_STEP[kind].format(f"{len(dataset.var):,}")
        + f" in layer {options.layer!r}" * bool(options.layer)
    ]
    notes = []
    if options.preprocess == "auto" and kind in (*EXPRESSION, "scaled"):
        notes.append(f"The values were taken to be {kind}; --preprocess overrides.")
    transform = Transform(log1p=kind in ("counts", "normalised"))
    if kind == "counts":
        totals = np.concatenate(seen.totals)
        if not totals.any():
            raise InputError(f"{dataset.name} holds no counts: every value is zero.")
        transform = replace(transform, cell_total=float(np.median(totals[totals > 0])))
        steps.append(f"normalised to {transform.cell_total:,.6g} a cell")
        if len(empty := dataset.obs.index[totals == 0]):
            notes.append(
                f"{len(empty):,} cell(s) have no counts; they stay, all at one place: {some(empty)}."
            )
    if transform.log1p:
        steps.append("log1p")
    if kind == "arcsinh":
        transform = Transform(cofactor=cofactor(dataset, options))
        steps.append(f"arcsinh with cofactor {transform.cofactor:g}")
    return transform, steps, notes
