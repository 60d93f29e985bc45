"""The default rule: which steps lead from the chosen cells to their reference."""

import re
from dataclasses import dataclass, replace

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, some
from embedlens.numerics.progress import Progress
from embedlens.reference.draft import Draft, ReferenceStep
from embedlens.reference.integration import HarmonyCorrection, UseGraph
from embedlens.reference.options import ReferenceOptions
from embedlens.reference.processing import processing_steps
from embedlens.reference.quality import RefuseDroplets
from embedlens.reference.record import Uncorrected, counted
from embedlens.reference.reducing import UseStored, reduction
from embedlens.reference.representations import Representation, copied_from, stored_pcas, wide_entries
from embedlens.reference.sources import Source, Sources
from embedlens.reference.stored import Analysis, read_analysis
from embedlens.reference.stored_graph import StoredGraph
from embedlens.reference.values import COUNTED

_BEFORE_INTEGRATION = re.compile(r"uncorrected|unintegrated", re.IGNORECASE)


@dataclass(frozen=True)
class Remark:
    """A step that only tells the user what was decided."""

    text: str

    def apply(self, draft: Draft) -> Draft:
        return draft.after(notes=[self.text])


@dataclass(frozen=True)
class UseMetric:
    metric: str

    def apply(self, draft: Draft) -> Draft:
        return draft.after(settings={"metric": self.metric})


@dataclass(frozen=True)
class FindUncorrected:
    """Adds the partner of a corrected representation, for the audit of the integration."""

    steps: tuple[ReferenceStep, ...]

    def apply(self, draft: Draft) -> Draft:
        before = Draft.of(draft.dataset).through(self.steps)
        assert before.X is not None
        if before.features is None:
            name = before.steps[0]
        elif before.components is None:
            name = "X"
        else:
            name = f"{counted(before.X.shape[1], 'PC')} of the uncorrected values"
        return draft.after(
            uncorrected=Uncorrected(before.X, name), notes=[f"The integration is audited against {name}."]
        )


def reference_steps(sources: Sources, progress: Progress) -> list[ReferenceStep]:
    dataset, options = sources.dataset, sources.options
    integration = [HarmonyCorrection.over(options.batch, dataset)] if options.integrate else []
    analysis = _analysis_to_follow(dataset, options)
    if (graph_step := _graph_step(analysis, dataset, options)) is not None:
        return [graph_step]
    representation = _representation_to_use(analysis, sources)
    if representation is None:
        steps = [*matrix_steps(sources, progress), UseMetric(options.metric or "euclidean")]
        if analysis.representation is not None and options.is_subset:
            name = analysis.representation.name
            steps.append(
                Remark(
                    f"The chosen cells got their own genes and PCs; --use-rep {name} keeps the stored ones."
                )
            )
    else:
        is_graphs_input = analysis.graph is not None and analysis.agreement(dataset).is_close
        used_by = analysis.graph.key if analysis.graph is not None and is_graphs_input else None
        steps = [
            UseStored(representation, used_by, bool(options.scale)),
            UseMetric(_metric(analysis, dataset)),
        ]
    return [
        *steps,
        *integration,
        *_uncorrected_partner(representation, sources, progress),
        *_what_else_is_stored(representation, dataset),
    ]


def matrix_source(sources: Sources) -> Source:
    """The matrix as asked. A subset goes back to values from which its own genes can be chosen."""
    options = sources.options
    if options.is_subset and options.layer is None and options.preprocess == "auto" and sources.expression:
        fullest = sources.fullest
        return fullest if fullest.is_expression else sources.expression
    return sources.asked


def matrix_steps(sources: Sources, progress: Progress) -> list[ReferenceStep]:
    options, source = sources.options, matrix_source(sources).reporting(progress)
    read, *rest = processing_steps(source, options)
    may_be_droplets = source.kind in COUNTED and options.min_genes is None
    return [read, *([RefuseDroplets()] if may_be_droplets else []), *rest, reduction(source, options)]


def _analysis_to_follow(dataset: Dataset, options: ReferenceOptions) -> Analysis:
    if options.starts_from_matrix:
        return Analysis(None)
    if options.integrate and options.use_rep is None and options.neighbors_key is None:
        dataset = replace(dataset, uns={})  # the stored neighbours may be of another integration
    return read_analysis(dataset, options.use_rep, options.pcs, options.metric, options.neighbors_key)


def _graph_step(analysis: Analysis, dataset: Dataset, options: ReferenceOptions) -> ReferenceStep | None:
    """If the correction lives only in the graph, and the user has not named a matrix in its place."""
    if options.use_rep is not None or options.starts_from_matrix or options.integrate:
        return None
    if analysis.graph is None:
        read_analysis(dataset).refuse_to_lose_correction(dataset, "--pcs and --metric do not apply to it")
        return None
    if analysis.graph.edges is None:
        analysis.refuse_to_lose_correction(dataset, "it is no longer in obsp")
    if options.uncorrected is not None:
        analysis.refuse_to_lose_correction(dataset, "--uncorrected needs a corrected matrix")
    name = analysis.correction_in_graph(dataset)
    return None if name is None else UseGraph(analysis.graph, name, analysis.matrix_name(dataset))


def _representation_to_use(analysis: Analysis, sources: Sources) -> Representation | None:
    """None where the reference is to be made from the matrix."""
    dataset, options = sources.dataset, sources.options
    representation = analysis.representation and copied_from(analysis.representation, dataset)
    if representation is not None and representation.slot == "layers" and options.pcs:
        raise InputError(
            f"A stored layer is taken as it is. For its PCs, give it to --layer {representation.key}."
        )
    if representation is None or options.use_rep is not None:
        return representation
    if not representation.is_in(dataset):
        raise InputError(
            f"The stored neighbours of {dataset.name} came from "
            f"{representation.slot}[{representation.key!r}], which is gone. "
            f"Choose the reference with --use-rep: {some([*dataset.obsm, 'X'], 20)}."
        )
    if representation.slot == "X" and options.pcs is not None:
        return None
    if representation.is_pca and dataset.X is not None and (options.pcs or 0) > representation.width(dataset):
        return None  # more components than were stored
    # A correction cannot be made again, so a subset keeps it.
    can_be_redone = representation.slot == "obsm" and not representation.may_be_corrected
    if options.is_subset and can_be_redone and options.neighbors_key is None and sources.expression:
        return None
    return representation


def _metric(analysis: Analysis, dataset: Dataset) -> str:
    from embedlens.numerics.space import METRICS  # loads numba

    if analysis.plain_metric not in METRICS:
        raise InputError(
            f"The stored neighbours of {dataset.name} used the metric {analysis.metric!r}. "
            f"Choose one with --metric: {', '.join(METRICS)}."
        )
    return analysis.plain_metric


def _uncorrected_partner(
    used: Representation | None, sources: Sources, progress: Progress
) -> list[ReferenceStep]:
    """The one asked for. Else, given a batch: one called uncorrected, the stored PCA, or the matrix's PCs."""
    dataset, options = sources.dataset, sources.options
    name, used_name = options.uncorrected, "X" if used is None else used.name
    if name is not None:
        if options.batch is None:
            raise InputError("--uncorrected is for auditing an integration. Name its batches with --batch.")
        if Representation.asked_for(name, dataset).name == used_name:
            raise InputError(
                f"--uncorrected {name} is the reference itself. Name the corrected representation with "
                f"--use-rep: {some([key for key in wide_entries(dataset) if key != used_name], 10)}."
            )
    elif (
        options.batch is not None and options.integrate is None and not _BEFORE_INTEGRATION.search(used_name)
    ):
        candidates = [key for key in wide_entries(dataset) if _BEFORE_INTEGRATION.search(key)]
        if used is not None and used.may_be_corrected:
            candidates += [pca.key for pca in stored_pcas(dataset) if copied_from(pca, dataset).is_pca]
            if dataset.X is not None and (dataset.origin == "array" or sources.expression):
                candidates.append("X")
        name = next(iter(candidates), None)
    if name is None:
        return []
    if name == "X":
        plain = Sources(dataset, ReferenceOptions())
        source = plain.asked if plain.expression is None else plain.expression
        steps = [
            *processing_steps(source.reporting(progress), plain.options),
            reduction(source, plain.options),
        ]
        return [FindUncorrected(tuple(steps))]
    partner = Representation.asked_for(name, dataset)
    if used is not None and used.width(dataset) == partner.width(dataset):  # corrected column by column
        partner = replace(partner, columns=used.columns)
    return [FindUncorrected((UseStored(partner),))]


def _what_else_is_stored(used: Representation | None, dataset: Dataset) -> list[ReferenceStep]:
    others = [key for key in wide_entries(dataset) if used is None or key != used.key]
    if used is not None and used.slot == "obsm" and dataset.X is not None:
        others.append("X")
    remarks: list[ReferenceStep] = (
        [Remark(f"The data also holds {some(others, 10)}. To lay that out instead, name it with --use-rep.")]
        if others
        else []
    )
    graph = StoredGraph.find(dataset, None)
    if graph is not None and graph.integration is not None:
        remarks.append(
            Remark(f"The correction in the stored {graph.integration} graph is not in this reference.")
        )
    return remarks
