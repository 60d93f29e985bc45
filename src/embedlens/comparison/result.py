"""The result that users hold."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from embedlens import report, results
from embedlens.comparison.inputs import Input
from embedlens.comparison.judging import coordinates, evidence_of
from embedlens.comparison.recorded import input_for_genes
from embedlens.comparison.request import without_features
from embedlens.errors import InputError, check_choice
from embedlens.findings import Check, Evidence, check_pair
from embedlens.findings.words import layout_titles
from embedlens.io.dataset import some
from embedlens.io.output import atomic_folder, check_folder
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads
from embedlens.reference import Reference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.html"
FILES = (REPORT, *results.FILES)


class Comparison:
    """Layouts of one reference, their scores, and which readings of them hold."""

    def __init__(self, record: results.Record, prepared: Input | None = None, *, data: Any = None) -> None:
        """A loaded result has no `prepared` input, and makes it from `data` or the recorded path if asked."""
        self.record = record
        self._prepared = prepared
        self._data = data

    @cached_property
    def _input(self) -> Input:
        return self._prepared or input_for_genes(self.record, self._data)

    @cached_property
    def _evidence(self) -> Evidence:
        record = self.record
        if not record.reference.X.shape[1]:
            raise without_features("Checking two groups")
        space = Space.of(record.reference.X, record.reference.metric)
        return evidence_of(self._input, space, record.graph, clusters=record.findings.clusters)

    @property
    def reference(self) -> Reference:
        """The frozen matrix `X`, its cell ids, and how it was made."""
        return self.record.reference

    @property
    def layouts(self) -> dict[str, np.ndarray]:
        """Each layout's first seed: cells × 2, rows in input order."""
        return {name: seeds[0] for name, seeds in self.all_layouts.items()}

    @property
    def all_layouts(self) -> dict[str, np.ndarray]:
        """Every seed: seeds × cells × 2."""
        return coordinates(self.record.layouts)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each layout, seed, measure and k."""
        return self.record.scores.table

    @property
    def summary(self) -> pd.DataFrame:
        """Mean scores over seeds: a row for each measure and k, a column for each layout."""
        means = results.score_summary(self.scores)
        rows = pd.MultiIndex.from_frame(means[["measure", "k"]].drop_duplicates())
        return means.pivot(index=["measure", "k"], columns="layout", values="value").loc[
            rows, list(self.layouts)
        ]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row a cell, indexed by id: NAME_1 and NAME_2 of each layout, annotations and per-cell scores."""
        return results.cell_table(self.record)

    @property
    def verdicts(self) -> pd.DataFrame:
        """For each question, the layout that leads or "too close to call", and a sentence to quote."""
        return self.record.verdicts

    @property
    def findings(self) -> pd.DataFrame:
        """Where a layout would mislead, worst first."""
        return self.record.findings.table

    @property
    def groups(self) -> pd.DataFrame | None:
        """A row for each label, or found cluster: its markers, and how it relates to its nearest group."""
        return self.record.findings.groups

    @property
    def links(self) -> pd.DataFrame | None:
        """A row for each pair of groups that adjoin in the data."""
        return self.record.findings.links

    @property
    def statements(self) -> pd.DataFrame | None:
        """The findings merged over layouts and labels: a row for each cause, worst first."""
        return self.record.findings.statements

    @property
    def advice(self) -> pd.DataFrame | None:
        """A row a purpose: the layout to use for it, why, and what not to read from it."""
        return self.record.advice

    @property
    def integration(self) -> pd.DataFrame | None:
        """With a batch: a row a group, with its mixing before and after correction and in each layout."""
        return self.record.integration

    @property
    def yardstick(self) -> pd.DataFrame | None:
        """In an audit: what PCA, t-SNE and UMAP score on the same data."""
        return self.record.yardstick

    @property
    def reviewer_paragraph(self) -> str:
        """Answers "why this layout, and is it faithful?"."""
        return self.record.reviewer_paragraph

    @property
    def gene_names(self) -> np.ndarray:
        """The genes, or other features, that `expression` knows. None of them without the input."""
        expression = self._input.expression
        return np.array([], str) if expression is None else expression.names

    def expression(self, names: str | Iterable[str]) -> pd.DataFrame:
        """The values of some genes, log-normalised if they were counts: a row a cell."""
        names = [names] if isinstance(names, str) else list(names)
        if (expression := self._input.expression) is None:
            raise InputError(
                f"These results hold no values for {some(names)}, and their input ({self.record.name}) "
                "is not at hand. Give it with el.load(folder, data), or with --data."
            )
        return expression.of_genes(names).set_axis(self.cells.index)

    @property
    def pca_loss(self) -> pd.DataFrame | None:
        """With `score_against="features"`: the scores of the reference itself, before any layout."""
        return self.record.pca_loss

    @property
    def notes(self) -> list[str]:
        """What was decided, lowered or left out on the way."""
        record = self.record
        notes = [*record.reference.notes, *record.notes, *record.scores.notes, *record.findings.notes]
        if hidden := [name for name in record.annotations if name not in record.shown]:
            notes.append(
                f"report.html leaves out the annotations that were not named: {some(hidden, 8)}. "
                "Add any with --color NAME. The results folder's other files hold them all."
            )
        return notes

    @property
    def methods_paragraph(self) -> str:
        return report.methods_paragraph(self.record)

    @property
    def caption(self) -> str:
        """For the figure that `plot` draws."""
        return report.figure_caption(self.record)

    def check(self, a: Any, b: Any = None, *, layouts: bool = True) -> Check:
        """Whether two sets of cells really differ, in which genes, and which layouts draw them otherwise.

        A set is a label, a value of an annotation ("stim", or "condition=stim"), a found cluster
        ("cluster=3"), a mask or row numbers. Without `b`, `a` is tested against the cells around it.
        `layouts=False` spares the time of reading the pictures.
        """
        drawn = self.all_layouts if layouts else {}
        with use_threads():
            return check_pair(self._evidence, a, b, drawn, titles=layout_titles(self.record.layouts))

    def plot(self, color: str | Sequence[str] | None = None, **options: Any) -> "Figure":
        """The layouts, coloured by annotations or genes. `el.pl` has the options, and the other figures."""
        from embedlens.report.figures import layouts

        return layouts(self.record, color, expression=self.expression, **options)

    def save(
        self, folder: str | os.PathLike[str], *, force: bool = False, figures: str | None = None
    ) -> Path:
        """Write the results folder, whole or not at all. `figures` adds them as "pdf", "svg" or "png"."""
        folder = Path(folder).expanduser()
        inputs = self._prepared.source.files if self._prepared and self._prepared.source else []
        check_destination(folder, force=force, figures=figures, inputs=inputs)
        record = replace(self.record, command=replay_command(folder.resolve().name))
        with atomic_folder(folder, force=force, inputs=inputs) as staging:
            results.write_record(record, staging, folder)
            (staging / REPORT).write_text(report.render_html(record), encoding="utf-8")
            if figures:
                report.write_figures(record, staging, figures)
        return folder

    def __repr__(self) -> str:
        head = f"Comparison of {', '.join(self.layouts)} on {self.record.name}: {self.reference.summary}"
        advice = [] if self.advice is None else self.advice["sentence"]
        return "\n".join([head, *(f"  {line}" for line in (*advice, *self.verdicts["headline"]))])

    def _repr_html_(self) -> str:
        return report.notebook_html(replace(self.record, command=replay_command("FOLDER")))


def check_destination(folder: Path, *, force: bool, figures: str | None, inputs: Iterable[Path]) -> None:
    """Refuse now what `save` would refuse after the work."""
    if figures is not None:
        check_choice("figure format", figures, report.FIGURE_FORMATS)
    check_folder(folder, FILES, force=force, inputs=inputs)


def replay_command(folder_name: str) -> str:
    """Works where the results folder lies: the record knows the way from there to the input."""
    return shlex.join(
        ["embedlens", "replay", f"./{folder_name}" if folder_name.startswith("-") else folder_name]
    )
