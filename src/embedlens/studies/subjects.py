"""A study's data sets: their names, and each one read and frozen in its turn."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from embedlens import io
from embedlens.comparison import inputs
from embedlens.comparison.limits import check_enough_cells, check_memory
from embedlens.comparison.options import Options
from embedlens.comparison.running import scored_against
from embedlens.comparison.stages import Stages
from embedlens.errors import InputError
from embedlens.io.sources import existing
from embedlens.numerics.progress import Progress
from embedlens.recipes import SHARED_K
from embedlens.reference import Reference
from embedlens.studies.designs import Design


@dataclass(frozen=True)
class Subject:
    """What is kept of a data set once its matrix has been let go."""

    name: str
    summary: str
    fingerprint: str
    scored_against: str
    labels: pd.Series | None
    colors: pd.Series | None  # the labels, or else the first categorical annotation
    notes: tuple[str, ...]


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


def prepare(
    name: str, source: Any, design: Design, options: Options, joining: dict[str, Any], progress: Progress
) -> tuple[Subject, Reference]:
    """`joining` holds `labels` and `metadata`."""
    progress(f"{name} · reading", 0, 1)
    dataset = inputs.read(source, options, joining["labels"])
    check_enough_cells(dataset)
    n_pictures = len(design.steps) * len(options.seeds_for(dataset.n_cells))
    check_memory(dataset, options, "A study", k=SHARED_K, n_pictures=n_pictures)
    known = io.annotate(dataset, **joining)
    options.scoring.check(dataset.n_cells, has_labels=known.labels is not None)
    if design.before_pca and options.reference.pcs is None:
        use_rep = options.reference.use_rep or (None if dataset.X is None else "X")
        options = replace(options, reference=replace(options.reference, use_rep=use_rep, pcs=0))
    frozen = inputs.freeze_input(dataset, options, Stages(), ())
    reference = frozen.reference
    labels = None if known.labels is None else known.table[known.labels]
    groupings = (column for _, column in known.table.select_dtypes("category").items())
    colors = next(groupings, None) if labels is None else labels
    notes = (*reference.notes, *known.notes)
    subject = Subject(
        name, reference.summary, reference.fingerprint, scored_against(frozen), labels, colors, notes
    )
    return subject, reference
