"""The steps from a matrix of values to the matrix before PCA: read, normalise, select features, scale."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io.dataset import is_numbering, some
from embedlens.reference.cytometry import customary_cofactors
from embedlens.reference.draft import Draft, ReferenceStep
from embedlens.reference.features import Features
from embedlens.reference.options import DEFAULT_GENES, ReferenceOptions
from embedlens.reference.sources import Source
from embedlens.reference.transform import (
    CLIP,
    Moments,
    Survey,
    normalised_dispersion,
    reciprocal,
    survey,
    transformed_moments,
    unlogged,
    variable_genes,
)
from embedlens.reference.values import COUNTED, EXPRESSION

_CELLS_FOR_GENES, _FEWEST_OF_A_BATCH = 30_000, 300  # shared among the batches


def processing_steps(source: Source, options: ReferenceOptions) -> list[ReferenceStep]:
    """What values of this kind still need."""
    selection = _selection(source, options)
    is_scaled = integrates_genes(source, options) if options.scale is None else options.scale
    needs_moments = isinstance(selection, VariableGenes) or source.kind == "tfidf"
    normalisations: dict[str, list[ReferenceStep]] = {
        "counts": [NormaliseTotals(), Log1p()],
        "normalised": [Log1p()],
        "clr": [CentredLogRatio()],
        "tfidf": [TfIdf()],
        "arcsinh": [Arcsinh(options.cofactor)],
    }
    return [
        ReadValues(source, needs_moments, was_recognised=options.preprocess == "auto"),
        *normalisations.get(source.kind, []),
        *([] if selection is None else [selection]),
        *([ScaleFeatures()] if is_scaled else []),
    ]


def integrates_genes(source: Source, options: ReferenceOptions) -> bool:
    """Then the defaults are those of Harmony's tutorials: genes that vary within batches, scaling, 30 PCs."""
    return options.integrate is not None and source.kind in EXPRESSION


@dataclass(frozen=True)
class ReadValues:
    """One pass, which finds faults and gathers what the next steps need."""

    source: Source
    with_moments: bool = False
    was_recognised: bool = False

    def apply(self, draft: Draft) -> Draft:
        source = self.source
        look = partial(survey, kind=source.kind, with_moments=self.with_moments, log_base=source.log_base)
        features = Features(source, reduce(add, source.chunks.map(look, "Reading the values")))
        _refuse_faults(features.survey, source)
        notes = []
        if self.was_recognised and source.kind not in ("none", "arcsinh"):
            what = source.kind if source.unit == "genes" else f"counts of {source.unit}"
            notes.append(f"The values were taken to be {what}; --preprocess overrides.")
        if source.kind in COUNTED and len(empty := source.dataset.obs.index[features.depth == 0]):
            if len(empty) == len(features.depth):
                raise InputError(f"{source.dataset.name} holds no counts: every value is zero.")
            notes.append(
                f"{len(empty):,} cell(s) have no counts; they stay, all at one place: {some(empty)}."
            )
        return draft.after(
            self._describe(), features=features, notes=notes, settings={"preprocess": source.kind}
        )

    def _describe(self) -> str:
        source = self.source
        text = f"{len(source.names):,} {source.unit}"
        if source.kind in COUNTED:
            text = f"counts of {text}"
        elif source.unit == "genes":
            text = f"{source.kind} values of {text}"
        elif source.kind == "none":
            text = f"{text} as given"
        return f"{text} in layer {source.layer!r}" if source.layer else text


@dataclass(frozen=True)
class NormaliseTotals:
    """To the median total of the cells that have any counts."""

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        total = float(np.median(features.depth[features.depth > 0]))
        return draft.after(f"normalised to {total:,.6g} a cell", features=features.then(cell_total=total))


@dataclass(frozen=True)
class Log1p:
    def apply(self, draft: Draft) -> Draft:
        return draft.after("log1p", features=draft.require_features().then(log1p=True))


@dataclass(frozen=True)
class CentredLogRatio:
    """log1p(x / the cell's geometric mean of x + 1): Seurat's `NormalizeData(method="CLR", margin=2)`."""

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features().then(clr=True, log1p=True)
        return draft.after("centred log ratio (CLR) within each cell", features=features)


@dataclass(frozen=True)
class TfIdf:
    """Counts × log(1 + cells / the peak's total), as in Signac's `RunTFIDF(method=2)`.

    Each cell is then scaled to unit length, not by its total, which would magnify shallow cells' noise.
    """

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        assert features.survey.moments is not None
        mean = features.survey.moments.mean
        idf = np.log1p(reciprocal(mean)).astype(np.float32)
        return draft.after("TF-IDF (logged IDF, each cell at unit length)", features=features.then(idf=idf))


@dataclass(frozen=True)
class Arcsinh:
    cofactor: float | None = None  # None: fitted to the instrument's scale

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        if self.cofactor is None:
            cofactors = customary_cofactors(features.source, features.survey.highest)
        else:
            cofactors = np.full(len(features.names), float(self.cofactor))
        least, most = float(cofactors.min()), float(cofactors.max())
        words = (
            f"cofactor {least:g}" if least == most else f"cofactors from {least:g} to {most:g}, by channel"
        )
        return draft.after(
            f"arcsinh with {words}",
            features=features.then(cofactor=cofactors),
            settings={"cofactor": least if least == most else cofactors.tolist()},
        )


@dataclass(frozen=True)
class VariableGenes:
    count: int

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        moments, unit = features.survey.moments, features.transform.cell_total or 1
        assert moments is not None
        genes = variable_genes(moments.mean * unit, moments.variance * unit**2, self.count)
        return draft.after(
            f"{len(genes):,} variable genes",
            features=features.then(columns=genes),
            settings={"genes": len(genes)},
        )


@dataclass(frozen=True)
class VariableWithinBatches:
    """Those that vary in most batches, and then those that vary most, as with scanpy's `batch_key`."""

    count: int
    batch: str

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        batches = pd.factorize(draft.dataset.obs[self.batch])[0]
        shuffled = np.random.default_rng(0).permutation(len(batches))
        place_in_batch = pd.Series(batches[shuffled]).groupby(batches[shuffled]).cumcount().to_numpy()
        rows = np.sort(
            shuffled[place_in_batch < max(_FEWEST_OF_A_BATCH, _CELLS_FOR_GENES // (batches.max() + 1))]
        )
        values = unlogged(features.chunks.take(rows), features.source.log_base)
        size_factors = features.transform.size_factors(values)
        scores = []
        for batch in range(batches.max() + 1):
            own = np.flatnonzero(batches[rows] == batch)
            moments = Moments.of(values[own], None if size_factors is None else size_factors[own])
            scores.append(normalised_dispersion(moments.mean, moments.variance))
        table = pd.concat(scores, axis=1)  # genes × batches
        n_batches = (table.rank(ascending=False) <= self.count).sum(axis=1)
        ranked = np.lexsort((-table.fillna(0).mean(axis=1), -n_batches))
        genes = np.sort(ranked[: self.count])
        return draft.after(
            f"{len(genes):,} genes that are variable within {self.batch!r}",
            features=features.then(columns=genes),
            settings={"genes": len(genes)},
        )


@dataclass(frozen=True)
class MarkedGenes:
    """Those that whoever processed the data chose."""

    columns: np.ndarray

    def apply(self, draft: Draft) -> Draft:
        return draft.after(
            f"the {len(self.columns):,} genes marked highly variable",
            features=draft.require_features().then(columns=self.columns),
            settings={"genes": len(self.columns)},
        )


@dataclass(frozen=True)
class ScaleFeatures:
    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        measure = partial(transformed_moments, transform=features.transform)
        moments = reduce(add, features.chunks.map(measure, "Scaling"))
        features = replace(features, transform=features.transform.scaling(moments))
        return draft.after(
            f"scaled to unit variance, clipped at {CLIP}", features=features, settings={"scale": True}
        )


def _selection(source: Source, options: ReferenceOptions) -> ReferenceStep | None:
    var = source.dataset.var
    if source.kind not in EXPRESSION and options.genes:
        raise InputError(
            "--genes needs counts, normalised or logged values of genes, and these were not recognised as "
            "such. If they are, say so with --preprocess."
        )
    # Raw counts get the default rule, and a subset its own genes where they can be chosen.
    follows_marks = source.kind == "scaled" or (source.kind == "logged" and not options.is_subset)
    if follows_marks and options.genes is None and "highly_variable" in var:
        marked = np.flatnonzero(var["highly_variable"].astype(str).str.lower() == "true")
        if 1 < len(marked) < len(var):
            return MarkedGenes(marked)
    count = DEFAULT_GENES if options.genes is None else options.genes
    if source.kind not in EXPRESSION or not 0 < count < len(var):
        return None
    return VariableWithinBatches(count, str(options.batch)) if options.integrate else VariableGenes(count)


def _refuse_faults(seen: Survey, source: Source) -> None:
    dataset = source.dataset
    if seen.first_fault is not None:
        row, column = seen.first_fault
        cell = f"cell {dataset.obs.index[row]!r}" if dataset.has_ids else f"row {row}"
        has_names = not is_numbering(dataset.var.index)
        feature = f"feature {dataset.var.index[column]!r}" if has_names else f"column {column}"
        raise InputError(
            f"{dataset.name} has {seen.n_faults:,} NaN, infinite or missing value(s), the first at "
            f"{cell}, {feature}. Fill them in, or drop those cells or features."
        )
    if seen.lowest < 0 and source.is_expression:
        kind = "counts" if source.kind in COUNTED else source.kind
        raise InputError(
            f"{dataset.name} holds negative values, down to {seen.lowest:g}, so it is not {kind}. "
            "Use --preprocess none, or choose the counts with --layer."
        )
