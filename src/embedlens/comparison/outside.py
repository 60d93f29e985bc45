"""Layouts and lists of pairs that were made elsewhere, joined to the chosen cells."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from embedlens import io
from embedlens.comparison.best_input import best_input
from embedlens.comparison.request import Request, check_layout_names
from embedlens.errors import InputError
from embedlens.measures import ScoringOptions
from embedlens.reference import Built
from embedlens.results import Layout

Notes = tuple[str, ...]


def layout_sources(
    dataset: io.Dataset, request: Request, computed: list[str]
) -> tuple[dict[str, Any], Notes]:
    """The stored layouts, if they are asked for, and the given ones. `computed` names the others."""
    given, stored = request.layouts, []
    notes: Notes = ()
    if request.stored_layouts:
        renamed = {dataset.obsm_key(source) for source in given.values() if isinstance(source, str)}
        stored = [key for key in io.stored_layouts(dataset) if key not in renamed]
        notes = io.notes_on_stored_layouts(dataset)
    check_layout_names([*computed, *stored, *given])
    if request.stored_layouts and not (computed or stored or given):
        raise InputError(
            " ".join([f"There is no layout to score: {dataset.name} stores none.", *notes])
            + " Add one with --layout NAME=FILE, or compute some with compare."
        )
    return {key: key for key in stored} | given, notes


def audit_of_best_input(
    dataset: io.Dataset, request: Request, sources: dict[str, Any]
) -> tuple[Request, dict[str, Any], Notes]:
    """Where nothing says what the layouts were made from, take the representation that explains them best.

    A stored layout that came from another one is left out, so as not to be blamed for the difference.
    """
    try:
        coordinates = {name: io.read_layout(source, dataset, name)[0] for name, source in sources.items()}
    except InputError:  # they may be layouts of the chosen cells alone; `read_layouts` decides
        return request, sources, ()
    options, notes, others = best_input(dataset, request.reference, coordinates)
    kept = {name: source for name, source in sources.items() if name in request.layouts or name not in others}
    return replace(request, reference=options), kept, tuple(notes)


def read_layouts(
    sources: dict[str, Any], dataset: io.Dataset, built: Built
) -> tuple[dict[str, Layout], Notes]:
    layouts = {}
    notes: Notes = ()
    for name, source in sources.items():
        coordinates, remarks = _of_chosen_cells(source, name, dataset, built)
        origin = Path(source).name if isinstance(source, str | os.PathLike) else None
        layouts[name] = Layout(coordinates[None], source=origin)
        notes += remarks
    return layouts, notes


def _of_chosen_cells(source: Any, name: str, dataset: io.Dataset, built: Built) -> tuple[np.ndarray, Notes]:
    """A layout may place every cell of the input, or only the chosen ones."""
    try:
        coordinates, notes = io.read_layout(source, dataset, name)
    except InputError:
        if len(built.rows) == dataset.n_cells:
            raise
        return io.read_layout(source, built.dataset, name)
    return coordinates[built.rows], notes


def read_pairs(options: ScoringOptions, dataset: io.Dataset, *, has_labels: bool) -> Any:
    """The name of a selection of pairs, or their row numbers."""
    pairs = options.pairs if isinstance(options.pairs, str) else io.read_pairs(options.pairs, dataset)
    replace(options, pairs=pairs).check(dataset.n_cells, has_labels=has_labels)
    return pairs
