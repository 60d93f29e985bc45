"""The steps that choose the cells, and those that compute what they may be chosen by."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import take_cells
from embedlens.io.dataset import Dataset
from embedlens.numerics.progress import Progress, silent
from embedlens.reference import doublets
from embedlens.reference.conditions import Condition
from embedlens.reference.draft import Draft, ReferenceStep
from embedlens.reference.options import ReferenceOptions
from embedlens.reference.quality import QUALITY_COLUMNS, measure_quality
from embedlens.reference.record import counted
from embedlens.reference.sources import Sources


def conditions_of(dataset: Dataset, texts: Iterable[str]) -> list[Condition]:
    """They may name the data's annotations, and those that are computed from the counts."""
    columns = [*dataset.obs, *(name for name in QUALITY_COLUMNS if name not in dataset.obs)]
    return [Condition.parse(text, columns) for text in texts]


def choosing_steps(sources: Sources, with_quality: bool, progress: Progress) -> list[ReferenceStep]:
    """Each condition is applied as soon as its annotation exists, so that later steps read fewer cells."""
    dataset, options = sources.dataset, sources.options
    subset, exclude = conditions_of(dataset, options.subset), conditions_of(dataset, options.exclude)
    computed = {condition.column for condition in (*subset, *exclude)} - set(dataset.obs)

    def choose_by(columns: Iterable[str]) -> list[ReferenceStep]:
        def of(conditions: list[Condition]) -> tuple[Condition, ...]:
            return tuple(condition for condition in conditions if condition.column in set(columns))

        return [ChooseCells(of(subset), of(exclude))] if of(subset) or of(exclude) else []

    steps = choose_by(dataset.obs.columns)
    has_limits = bool(options.min_genes) or options.max_mito is not None
    if with_quality or computed or has_limits:
        steps.append(MeasureQuality(sources, progress))
    if has_limits:
        steps.append(FilterCells(options.min_genes, options.max_mito))
    steps += choose_by(computed - {"doublet_score"})
    if "doublet_score" in computed:
        steps += [ScoreDoublets(sources, progress), *choose_by(["doublet_score"])]
    return steps


@dataclass(frozen=True)
class ChooseCells:
    subset: tuple[Condition, ...]
    exclude: tuple[Condition, ...]

    def apply(self, draft: Draft) -> Draft:
        def holds(condition: Condition) -> np.ndarray:
            obs = draft.dataset.obs
            return condition.holds(
                obs[condition.column] if condition.column in obs else _computed(draft, condition.column)
            )

        # Values of one annotation are alternatives, even if they were given apart.
        alternatives: dict[object, np.ndarray] = {}
        for condition in self.subset:
            key = condition.column if condition.relation == "=" else condition
            alternatives[key] = alternatives.get(key, False) | holds(condition)
        is_kept = np.all([*alternatives.values(), *(~holds(condition) for condition in self.exclude)], axis=0)
        parts = [
            f"{word} {'; '.join(map(str, conditions))}"
            for word, conditions in (("with", self.subset), ("without", self.exclude))
            if conditions
        ]
        return _keeping(draft, is_kept, ", ".join(parts))


@dataclass(frozen=True)
class FilterCells:
    min_genes: int | None
    max_mito: float | None

    def apply(self, draft: Draft) -> Draft:
        if self.min_genes:
            is_kept = _computed(draft, "n_genes") >= self.min_genes
            draft = _keeping(draft, is_kept.to_numpy(), f"with at least {self.min_genes:,} genes detected")
        if self.max_mito is not None:
            is_kept = _computed(draft, "mito_percent") <= self.max_mito
            draft = _keeping(
                draft, is_kept.to_numpy(), f"with at most {self.max_mito:g}% mitochondrial counts"
            )
        return draft


@dataclass(frozen=True)
class MeasureQuality:
    """Adds annotations, and so has no words among the steps."""

    sources: Sources
    progress: Progress = silent

    def apply(self, draft: Draft) -> Draft:
        source = self.sources.of(draft.dataset).expression
        if source is None:
            return draft
        quality = measure_quality(source.reporting(self.progress))
        are_sound = all(
            np.isfinite(values).all() for values in quality.values()
        )  # else X is refused, or unused
        return draft.after(quality=quality) if are_sound else draft


@dataclass(frozen=True)
class ScoreDoublets:
    sources: Sources  # of the whole input
    progress: Progress = silent

    def apply(self, draft: Draft) -> Draft:
        source, whole = self.sources.of(draft.dataset).expression, self.sources.expression
        n_filled = np.count_nonzero(draft.quality.get("depth", 0))
        if source is None or source.kind != "counts" or n_filled < doublets.FEWEST_CELLS:
            return draft
        others = None
        left_out = np.setdiff1d(np.arange(self.sources.dataset.n_cells), draft.rows, assume_unique=True)
        # In a subset of T cells, the doublets that matter are with cells of the other types.
        if (
            self.sources.options.is_subset
            and len(left_out)
            and whole is not None
            and whole.layer == source.layer
        ):
            sample = doublets.sample_of_rows(len(left_out), len(doublets.sample_of_rows(len(draft.rows))))
            others = whole.chunks.take(left_out[sample])
        features, options, fitted = draft.features, self.sources.options, None
        is_usual = options.genes is None and not options.scale and options.integrate is None
        if (
            features is not None
            and draft.pca is not None
            and is_usual
            and features.source.layer == source.layer
        ):
            fitted = features.transform, draft.pca
        scores = doublets.doublet_scores(source.reporting(self.progress), others, fitted)
        return draft.after(quality=draft.quality | {"doublet_score": scores})


def annotations_read(dataset: Dataset, options: ReferenceOptions) -> pd.DataFrame:
    """The annotations that the reference depends on, for a checkpoint's key."""
    names = [condition.column for condition in conditions_of(dataset, (*options.subset, *options.exclude))]
    if options.integrate is not None:
        names.append(str(options.batch))
    return dataset.obs[[name for name in dict.fromkeys(names) if name in dataset.obs]].reset_index(drop=True)


def _computed(draft: Draft, column: str) -> pd.Series:
    if column in draft.quality:
        return pd.Series(draft.quality[column])
    if column == "mito_percent" and draft.quality:
        raise InputError(
            f"{draft.dataset.name} has no mitochondrial genes that can be recognised (MT-..., mt-..., or "
            "var['mt']), so cells cannot be chosen by their share. Leave that limit out, or give it on an "
            "annotation of your own, as in --exclude 'percent_mito>10'."
        )
    needs = (
        f"counts of genes in {doublets.FEWEST_CELLS} cells or more" if column == "doublet_score" else "counts"
    )
    raise InputError(
        f"Choosing cells by {column} needs {needs}, and none were recognised in {draft.dataset.name}. "
        "Name them with --layer or --preprocess counts, or choose by an annotation with --exclude."
    )


def _keeping(draft: Draft, is_kept: np.ndarray, which: str) -> Draft:
    n_kept, n = int(is_kept.sum()), len(is_kept)
    if n_kept < 2:
        raise InputError(
            f"Of {n:,} cells, {n_kept} would be left {which}, and a layout needs several. Widen the choice."
        )
    draft = replace(
        draft,
        dataset=take_cells(draft.dataset, is_kept),
        rows=draft.rows[is_kept],
        quality={name: values[is_kept] for name, values in draft.quality.items()},
    )
    return draft.after(f"the {counted(n_kept, 'cell')} {which} ({n - n_kept:,} of {n:,} left out)")
