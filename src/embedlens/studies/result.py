"""The result of a study, and its folder."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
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
from embedlens.studies.subjects import Subject

FORMAT_VERSION = 1
_TABLES = ("scores", "effects", "frontier")
_RECORD, _ARRAYS = "study.json", "arrays.npz"
FILES = (REPORT, _RECORD, _ARRAYS, *(f"{table}.csv" for table in _TABLES))


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    design: Design
    subjects: dict[str, Subject]
    layouts: dict[str, dict[str, Layout]]  # by data set and step
    tables: dict[str, pd.DataFrame]  # each data set's scores, as a comparison gives them
    options: dict[str, Any]
    inputs: list[Path]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each data set, step, seed, measure and k, with a column for each swept parameter."""
        steps = pd.DataFrame({"step": step.name, **step.parameters} for step in self.design.steps)
        by_step = (steps.merge(table.rename(columns={"layout": "step"})) for table in self.tables.values())
        stacked = pd.concat(by_step, keys=list(self.tables), names=["dataset"])
        return stacked.reset_index("dataset").reset_index(drop=True)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each step's mean and range over seeds, and its change from its baseline beside that noise."""
        return effects.effects(self.scores, self.design)

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """Each step's local and global score, and whether no other step beats it on both."""
        return effects.frontier(self.effects)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write the report, the three tables, every layout and its settings; whole or not at all."""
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
            "options": self.options,
            "versions": versions(),
        }
        with atomic_folder(folder, force=force, inputs=self.inputs) as staging:
            (staging / _RECORD).write_text(json.dumps(encoder.encode(record), indent=1), encoding="utf-8")
            np.savez(staging / _ARRAYS, allow_pickle=False, **encoder.arrays)
            for table in _TABLES:
                write_csv(getattr(self, table), staging / f"{table}.csv")
            (staging / REPORT).write_text(render_study(self), encoding="utf-8")
        return folder

    def __repr__(self) -> str:
        return f"{self.design.title}: {len(self.design.steps)} steps on {', '.join(self.subjects)}"

    def _repr_html_(self) -> str:
        return framed(render_study(self))
