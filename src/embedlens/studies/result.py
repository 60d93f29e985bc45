"""The result of a study, and its folder."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens.comparison.result import REPORT
from embedlens.comparison.running import versions
from embedlens.io.output import atomic_folder, write_csv
from embedlens.report.page import framed
from embedlens.results import Layout
from embedlens.results.codec import Encoder
from embedlens.studies import effects
from embedlens.studies.designs import Design
from embedlens.studies.page import render_study
from embedlens.studies.recommendation import Recommendation, recommend
from embedlens.studies.subjects import Subject

FORMAT_VERSION = 1
_TABLES = ("scores", "effects", "frontier", "trials")
_RECORD, _ARRAYS = "study.json", "arrays.npz"
FILES = (REPORT, _RECORD, _ARRAYS, *(f"{table}.csv" for table in _TABLES))


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    design: Design
    subjects: dict[str, Subject]
    options: dict[str, Any]
    inputs: list[Path]

    @property
    def layouts(self) -> dict[str, dict[str, Layout]]:
        """By data set and step."""
        return {name: subject.layouts for name, subject in self.subjects.items()}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each data set, step, seed, measure and k, with a column for each swept parameter."""
        return _stacked(self.subjects.values(), _tidy_scores)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each step's mean and range over seeds, and its change from its baseline beside that noise."""
        return _stacked(
            self.subjects.values(),
            lambda each: effects.effects(each.scores.rename(columns={"layout": "step"}), each.steps),
        )

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """Each step's local and global score, and whether no other step beats it on both."""
        return effects.frontier(self.effects)

    @cached_property
    def trials(self) -> pd.DataFrame | None:
        """Of a sweep: each step against the unvaried method, on the scores and findings of a comparison."""
        return (
            None
            if self.design.unvaried is None
            else _stacked(self.subjects.values(), attrgetter("trials.table"))
        )

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """Of a sweep: the `settings` to use, and a `sentence` that says why."""
        return (
            None if self.trials is None else recommend(self.design, list(self.subjects.values()), self.trials)
        )

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write the report, the tables, every layout and its settings; whole or not at all."""
        folder, encoder = Path(folder).expanduser(), Encoder()
        record = {
            "format": "embedlens study",
            "format_version": FORMAT_VERSION,
            "title": self.design.title,
            "references": {
                name: {"summary": each.summary, "fingerprint": each.fingerprint}
                for name, each in self.subjects.items()
            },
            "layouts": self.layouts,
            "recommendation": self.recommendation and vars(self.recommendation),
            "options": self.options,
            "versions": versions(),
        }
        with atomic_folder(folder, force=force, inputs=self.inputs) as staging:
            (staging / _RECORD).write_text(json.dumps(encoder.encode(record), indent=1), encoding="utf-8")
            np.savez(staging / _ARRAYS, allow_pickle=False, **encoder.arrays)
            for table in _TABLES:
                if (rows := getattr(self, table)) is not None:
                    write_csv(rows, staging / f"{table}.csv")
            (staging / REPORT).write_text(self._page(), encoding="utf-8")
        return folder

    def _page(self) -> str:
        return render_study(
            self.design, self.subjects, self.effects, self.frontier, self.recommendation, self.options
        )

    def __repr__(self) -> str:
        return f"{self.design.title}: {len(self.design.steps)} steps on {', '.join(self.subjects)}"

    def _repr_html_(self) -> str:
        return framed(self._page())


def _tidy_scores(subject: Subject) -> pd.DataFrame:
    steps = pd.DataFrame({"step": step.name, **step.parameters} for step in subject.steps)
    return steps.merge(subject.scores.rename(columns={"layout": "step"}))


def _stacked(subjects: Iterable[Subject], table_of: Callable[[Subject], pd.DataFrame]) -> pd.DataFrame:
    """Every data set's table, under a first column that names it."""
    tables = pd.concat({subject.name: table_of(subject) for subject in subjects}, names=["dataset"])
    return tables.reset_index("dataset").reset_index(drop=True)
