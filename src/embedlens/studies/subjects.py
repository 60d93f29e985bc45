"""A study's data sets: their names, and what is kept of each."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from embedlens.errors import InputError
from embedlens.io.sources import existing
from embedlens.results import Layout
from embedlens.studies.designs import Step
from embedlens.studies.trials import Trials


@dataclass(frozen=True)
class Subject:
    """What is kept of a data set once its matrix has been let go."""

    name: str
    summary: str
    fingerprint: str
    scored_against: str
    colors: pd.Series | None  # the labels, or else a column of cell types or clusters
    notes: tuple[str, ...]
    steps: tuple[Step, ...]  # as they ran on this data
    layouts: dict[str, Layout]  # by step
    scores: pd.DataFrame  # as a comparison gives them
    trials: Trials | None = None  # of a sweep: each step against the unvaried method


def named_sources(data: Any) -> dict[str, Any]:
    """From one data set, a list of them, or a dict that names them. Files are named after themselves."""
    if isinstance(data, Mapping):
        sources = {str(name): source for name, source in data.items()}
    else:
        sources = {}
        for source in data if isinstance(data, list | tuple) else [data]:
            is_path = isinstance(source, str | os.PathLike)
            stem = Path(source).absolute().name.partition(".")[0] if is_path else ""
            name, repeat = stem or "data", 1
            while name in sources:
                repeat += 1
                name = f"{stem or 'data'}-{repeat}"
            sources[name] = source
    if not sources:
        raise InputError("A study needs at least one data set.")
    for source in sources.values():
        if isinstance(source, str | os.PathLike):
            existing(source)
    return sources
