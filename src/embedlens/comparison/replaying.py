"""Running a saved comparison again, and saying what differs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens import io
from embedlens.comparison import inputs
from embedlens.comparison.options import Options
from embedlens.comparison.result import Comparison
from embedlens.comparison.running import run
from embedlens.comparison.stages import Stages
from embedlens.errors import InputError
from embedlens.numerics.progress import Progress, silent
from embedlens.numerics.threads import use_threads
from embedlens.recipes import Recipe
from embedlens.results import Record, read_record


@dataclass(frozen=True)
class Replay:
    """True when nothing differs. `str()` gives the answer in words."""

    differences: tuple[str, ...]
    notes: tuple[str, ...]
    result: Comparison  # of the new run

    @property
    def matches(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.matches

    def __str__(self) -> str:
        same = "The replay matches: the same layouts bit for bit, and the same scores, verdicts and findings."
        head = same if self.matches else "The replay differs from the record:"
        return "\n".join([head, *(f"- {difference}" for difference in self.differences), *self.notes])


def replay(
    folder: str | os.PathLike[str], data: Any = None, *, n_jobs: int | None = -1, progress: Progress = silent
) -> Replay:
    """Make the reference again from the input, check its fingerprint, and repeat every stage.

    `data` is the input, if it has moved or was never a file. Without it, the stored reference is used.
    """
    old = read_record(folder)
    asked = dict(old.options)
    recipes = {name: Recipe.from_dict(settings) for name, settings in asked.pop("methods").items()}
    pairs, own_columns = asked.pop("pairs"), asked.pop("own_columns")
    options, stages = Options.of(**asked), Stages(progress)
    outside = {name: layout for name, layout in old.layouts.items() if not layout.verified}
    pairs = old.scores.samples.get("pairs", "all") if pairs == "list" else pairs
    attached = inputs.Attached(old.annotations, old.genes, old.labels, old.batch, own_columns, outside, pairs)
    data = _recorded_input(old) if data is None else data
    with use_threads(n_jobs):
        if data is None:
            frozen, changes = _stored_input(old, options), []
        else:
            dataset = inputs.read(data, options, old.labels, old.batch)
            frozen = inputs.freeze_input(dataset, options, stages, recipes.values())
            changes = list(_input_changes(old, frozen, dataset, own_columns))
        new = replace(run(old.name, frozen, attached, recipes, options, stages), input_path=old.input_path)
    differences = (*changes, *_differences(old, new))
    notes = list(_version_changes(old, new)) if differences else []
    if data is None:
        notes.append(f"{old.name} was not at hand, so this began at the stored reference. --data checks it.")
    elif not changes:
        notes.append(f"The input gives the recorded reference (fingerprint {old.reference.fingerprint}).")
    return Replay(differences, tuple(notes), Comparison(new, frozen.describe))


def _recorded_input(record: Record) -> Path | None:
    places = [] if record.input_path is None else [Path(record.input_path), Path(record.name)]
    return next((place for place in places if place.exists()), None)


def _stored_input(record: Record, options: Options) -> inputs.Frozen:
    if options.is_graph or record.pca_loss is not None:
        raise InputError(
            f"These results were scored against {record.scored_against}, which the folder does not hold. "
            f"Give the input ({record.name}) with --data."
        )
    return inputs.Frozen(record.reference)


def _input_changes(
    old: Record, frozen: inputs.Frozen, dataset: io.Dataset, columns: list[str]
) -> Iterator[str]:
    was, now = old.reference, frozen.reference
    if not np.array_equal(was.ids, now.ids):
        raise InputError(
            f"{dataset.name} is not the recorded input: its fingerprint is {now.fingerprint}, not "
            f"{was.fingerprint}, and its {len(now.ids):,} cells differ from the {len(was.ids):,} recorded "
            "or are in another order. Give the original with --data."
        )
    if was.fingerprint != now.fingerprint:
        yield f"The input gives another reference: fingerprint {now.fingerprint}, not {was.fingerprint}."
    for name in columns:
        values = io.annotate(dataset, labels=name).table[name]
        if n_changed := np.count_nonzero(_texts(values) != _texts(old.annotations[name])):
            yield f"The input's {name!r} differs for {n_changed:,} cell(s); the recorded one was used."


def _differences(old: Record, new: Record) -> Iterator[str]:
    for name, layout in old.layouts.items():
        was, now = layout.coordinates, new.layouts[name].coordinates
        if not np.array_equal(was, now):
            moved = np.linalg.norm(now - was, axis=2).max() / np.ptp(was, axis=1).max()
            yield f"The layout {name!r} differs: a cell moved by up to {moved:.2g} of the picture's width."
    yield from _score_differences(old.scores.table, new.scores.table)
    if not _agree(old.verdicts, new.verdicts, ["question", "k", "leader"]):
        yield f"The verdicts differ. They are now: {' '.join(new.verdicts['headline'])}"
    was, now = old.findings.table, new.findings.table
    if not _agree(was, now, ["layout", "kind", "groups", "n_cells", "seeds_agree"]):
        yield f"The findings differ: there were {len(was)}, and there are {len(now)}."


def _score_differences(was: pd.DataFrame, now: pd.DataFrame) -> Iterator[str]:
    if not _agree(was, now, ["layout", "seed", "measure", "k"]):
        yield "Other measures were computed."
    elif not np.array_equal(was["value"], now["value"], equal_nan=True):
        change = (now["value"] - was["value"]).abs().fillna(0)
        worst = was.loc[change.idxmax()]
        yield f"The scores differ, by up to {change.max():.2g} ({worst['measure']} of {worst['layout']!r})."


def _version_changes(old: Record, new: Record) -> Iterator[str]:
    for package, was in old.versions.items():
        if (now := new.versions.get(package)) != was:
            yield f"{package} was {was} and is now {now}."
    yield "The same bits are promised for one machine and one set of package versions."


def _agree(was: pd.DataFrame, now: pd.DataFrame, columns: list[str]) -> bool:
    return np.array_equal(_texts(was[columns]), _texts(now[columns]))


def _texts(values: pd.DataFrame | pd.Series) -> np.ndarray:
    return values.astype(object).where(values.notna(), "").to_numpy(str)
