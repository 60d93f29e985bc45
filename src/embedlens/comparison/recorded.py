"""The input of a saved comparison: prepared again from the data, or as far as the record holds it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from embedlens.comparison.inputs import STORED_AS_GIVEN, Input, prepare_input
from embedlens.comparison.request import Request
from embedlens.comparison.runner import Runner, open_runner
from embedlens.errors import InputError
from embedlens.recipes import Method
from embedlens.reference import Reference
from embedlens.results import Record
from embedlens.results.routes import each_path

_ROUNDING = 0.01  # of a cell's distance from the centre; late PCs and Harmony amplify rounding errors


def recorded_request(record: Record) -> Request:
    """Pairs that were given as a list are data, and come with the input."""
    options = {
        name: value for name, value in record.options.items() if name not in ("methods", "own_columns")
    }
    return Request.of(options | {"pairs": None if options["pairs"] == "list" else options["pairs"]})


def recorded_data(record: Record) -> Any:
    """The path or paths of the input, if all of it is at hand."""
    paths = each_path(record.input_path)
    return record.input_path if paths and all(Path(path).exists() for path in paths) else None


def stored_input(record: Record) -> Input:
    """All but the genes, which a results folder does not hold."""
    pairs = record.options["pairs"]
    return Input(
        **{name: getattr(record, name) for name in STORED_AS_GIVEN},
        layouts={name: layout for name, layout in record.layouts.items() if not layout.verified},
        pairs=record.scores.samples.get("pairs", "all") if pairs == "list" else pairs,
    )


def prepare_again(record: Record, data: Any, methods: list[Method], runner: Runner) -> Input:
    """The data under the recorded options. Other cells than the recorded ones are refused."""
    request = recorded_request(record)
    at_hand = [*record.options["own_columns"], *([] if record.joined is None else record.joined)]
    roles = {"labels": record.labels, "batch": record.batch}
    joining = {role: name for role, name in roles.items() if name in at_hand}
    if record.joined is not None:
        joining["metadata"] = record.joined
    not_features = (*request.reading["annotations"], *filter(None, roles.values()))
    reading = request.reading | {"annotations": not_features}
    fresh = prepare_input(data, replace(request, reading=reading, joining=joining, color=()), methods, runner)
    was, now = record.reference, fresh.reference
    if not np.array_equal(was.ids, now.ids):
        raise InputError(
            f"{fresh.name} is not the recorded input: its fingerprint is {now.fingerprint}, not "
            f"{was.fingerprint}, and its {len(now.ids):,} cells differ from the {len(was.ids):,} recorded "
            "or are in another order. Give the original with --data."
        )
    return fresh


def input_for_genes(record: Record, data: Any) -> Input:
    """With the genes of `data`, or else of the recorded file if that still gives the recorded reference."""
    stored = stored_input(record)
    with open_runner({}) as runner:
        if data is not None:
            return with_data(stored, prepare_again(record, data, [], runner))
        if (found := recorded_data(record)) is not None:
            with suppress(InputError):  # the file has changed since
                fresh = prepare_again(record, found, [], runner)
                if _is_alike(fresh.reference, record.reference):
                    return with_data(stored, fresh)
    return stored


def _is_alike(now: Reference, was: Reference) -> bool:
    """Whether they come from the same values. Another machine rounds otherwise, and may flip a component."""
    if now.fingerprint == was.fingerprint or now.X.shape != was.X.shape:
        return now.fingerprint == was.fingerprint
    lengths = np.linalg.norm(now.X, axis=1), np.linalg.norm(was.X, axis=1)
    return bool(np.median(np.abs(lengths[0] - lengths[1])) < _ROUNDING * np.median(lengths[1]))


def with_data(stored: Input, fresh: Input) -> Input:
    """Annotations, outside layouts and pairs stay the recorded ones; the rest comes from the data."""
    from_data = ("reference", "graph", "features", "expression", "quality", "uncorrected", "source")
    return replace(stored, **{name: getattr(fresh, name) for name in from_data})
