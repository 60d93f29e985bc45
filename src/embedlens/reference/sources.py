"""Which of a data set's matrices to read (X, a layer or raw), and what its values are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, some
from embedlens.numerics.progress import Progress, silent
from embedlens.reference.chunks import Chunks
from embedlens.reference.options import DEFAULT_OPTIONS, ReferenceOptions
from embedlens.reference.values import COUNTED, EXPRESSION, recognise

_SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "gene_names", "symbol", "Gene")
_UNITS = {"clr": "antibodies", "tfidf": "peaks", "arcsinh": "channels", "none": "features"}


@dataclass(frozen=True)
class Source:
    dataset: Dataset  # with the chosen matrix as its X
    layer: str | None
    chunks: Chunks
    kind: str  # see `recognise`
    names: np.ndarray  # of the features

    @classmethod
    def open(cls, dataset: Dataset, options: ReferenceOptions = DEFAULT_OPTIONS) -> "Source":
        """The matrix that the options name."""
        dataset = _with_layer_as_x(dataset, options.layer)
        chunks = Chunks.of(dataset.X, dataset.name)
        if options.preprocess != "auto":
            kind = options.preprocess
        else:
            kind = "arcsinh" if options.cofactor is not None else recognise(chunks.sample(), dataset)
        return cls(dataset, options.layer, chunks, kind, feature_names(dataset))

    @property
    def is_expression(self) -> bool:
        """Counts, or values from which their proportions can be recovered."""
        return self.kind in (*EXPRESSION, *COUNTED)

    @property
    def unit(self) -> str:
        return _UNITS.get(self.kind, "genes")

    @property
    def log_base(self) -> float | None:
        """Of logged values."""
        base = (self.dataset.uns.get("log1p") or {}).get("base")
        return float(np.squeeze(base or np.e)) if self.kind == "logged" else None

    def reporting(self, progress: Progress = silent) -> "Source":
        return replace(self, chunks=replace(self.chunks, progress=progress))


@dataclass(frozen=True)
class Sources:
    """A data set's matrices, each opened when it is first asked for."""

    dataset: Dataset
    options: ReferenceOptions = DEFAULT_OPTIONS

    def of(self, dataset: Dataset) -> "Sources":
        """The same choice of matrices, for some of the cells."""
        return self if dataset is self.dataset else Sources(dataset, self.options)

    @cached_property
    def asked(self) -> Source:
        return Source.open(self.dataset, self.options)

    @cached_property
    def fullest(self) -> Source:
        """`raw` holds the unscaled values of all genes, where X has been scaled, cut down or left out."""
        dataset = self.dataset
        if self.options.layer is not None or dataset.raw is None:
            return self.asked
        if dataset.X is None or len(dataset.raw.var) > len(dataset.var) or self.asked.kind == "scaled":
            return self._layer("raw")
        return self.asked

    @cached_property
    def expression(self) -> Source | None:
        """The best evidence on the genes: counts, or else values that keep their proportions."""
        try:
            return self._best_expression()
        except InputError:  # a stored representation can be judged even if X is absent or too large
            return None

    def _best_expression(self) -> Source | None:
        dataset = self.dataset
        if dataset.X is None and dataset.raw is None and self.options.layer is None:
            candidates = []
        else:
            candidates = [self.fullest]
        if self.options.layer is None and not (candidates and candidates[0].kind in COUNTED):
            layers = [name for name in dataset.layers if "count" in name.lower()]
            candidates += [self._layer(name) for name in layers + (["raw"] if dataset.raw else [])]
        usable = [source for source in candidates if source.is_expression]
        return max(usable, key=lambda source: (len(source.names), source.kind in COUNTED), default=None)

    def _layer(self, name: str) -> Source:
        return Source.open(self.dataset, ReferenceOptions(layer=name))


def feature_names(dataset: Dataset) -> np.ndarray:
    """Gene symbols where the features go by Ensembl ids or numbers and a column holds them."""
    names = dataset.var.index
    column = next((column for column in _SYMBOL_COLUMNS if column in dataset.var), None)
    if column and len(names) and (names[0].startswith("ENS") or names[0].isdigit()):
        return np.where(dataset.var[column].isna(), names, dataset.var[column].astype(str)).astype(str)
    return names.to_numpy(dtype=str)


def _with_layer_as_x(dataset: Dataset, layer: str | None) -> Dataset:
    if layer in (None, "X"):
        if dataset.X is None:
            raise InputError(
                f"{dataset.name} has no X. Choose a layer with --layer ({some(dataset.layers)}), "
                f"or a representation with --use-rep ({some(dataset.obsm)})."
            )
        return dataset
    uns = {key: value for key, value in dataset.uns.items() if key != "log1p"}  # which describes X alone
    if layer == "raw" and dataset.raw is not None:
        return replace(dataset, X=dataset.raw.X, var=dataset.raw.var, uns=uns)
    check_choice("layer", layer, [*dataset.layers, "X", *(["raw"] if dataset.raw else [])])
    return replace(dataset, X=dataset.layers[str(layer)], uns=uns)
