"""Running a saved comparison again, and saying what differs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from embedlens.comparison.inputs import Input
from embedlens.comparison.recorded import (
    prepare_again,
    recorded_data,
    recorded_request,
    stored_input,
    with_data,
)
from embedlens.comparison.result import Comparison
from embedlens.comparison.runner import open_runner
from embedlens.comparison.running import run
from embedlens.errors import InputError
from embedlens.numerics.progress import Progress, silent
from embedlens.recipes import Method
from embedlens.results import Record, read_record

_SAME_LAYOUTS = "The replay matches: the same layouts bit for bit, and the same scores"

# These can be over clusters, which differ without the genes that decide which of them are merged.
_OVER_GROUPS = {"group_purity", "group_reversals", "batch_mixing"}


@dataclass(frozen=True)
class Replay:
    """True when nothing differs. `str()` gives the answer in words."""

    differences: tuple[str, ...]
    notes: tuple[str, ...]
    result: Comparison  # of the new run
    is_whole: bool = True  # False if what rests on genes could not be repeated

    @property
    def matches(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.matches

    def __str__(self) -> str:
        if not self.matches:
            head = "The replay differs from the record:"
        elif self.is_whole:
            head = f"{_SAME_LAYOUTS}, verdicts and findings."
        else:
            head = (
                f"{_SAME_LAYOUTS} against the reference. Held-out scores, clusters, verdicts and findings "
                "need the input, and were not compared."
            )
        return "\n".join([head, *(f"- {difference}" for difference in self.differences), *self.notes])


def replay(
    folder: str | os.PathLike[str], data: Any = None, *, n_jobs: int | None = -1, progress: Progress = silent
) -> Replay:
    """Make the reference again from the input, check its fingerprint, and repeat every stage.

    `data` is the input, if it has moved or was never a file. Without it, the stored reference is used.
    """
    old = read_record(folder)
    methods = {name: Method.from_dict(settings) for name, settings in old.options["methods"].items()}
    request, prepared = recorded_request(old), stored_input(old)
    data = recorded_data(old) if data is None else data
    changes: list[str] = []
    with open_runner({"n_jobs": n_jobs, "progress": progress}) as runner:
        if data is None:
            _check_reference_suffices(old)
        else:
            fresh = prepare_again(old, data, list(methods.values()), runner)
            prepared, changes = with_data(prepared, fresh), list(_input_changes(old, fresh))
        new = replace(run(prepared, methods, request, runner), input_path=old.input_path)
    lacks_genes = data is None and old.used_data
    differences = (*changes, *_layout_differences(old, new), *_score_differences(old, new, lacks_genes))
    if not lacks_genes:
        differences += tuple(_conclusion_differences(old, new))
    notes = list(_version_changes(old, new)) if differences else []
    if data is None:
        notes.append(f"{old.name} was not at hand, so this began at the stored reference. --data checks it.")
    elif not changes:
        notes.append(f"The input gives the recorded reference (fingerprint {old.reference.fingerprint}).")
    return Replay(differences, tuple(notes), Comparison(new, prepared), is_whole=not lacks_genes)


def _check_reference_suffices(record: Record) -> None:
    if not record.reference.X.shape[1] or record.pca_loss is not None:
        raise InputError(
            f"These results were scored against {record.scored_against}, which the folder does not hold. "
            f"Give the input ({record.name}) with --data."
        )


def _input_changes(old: Record, fresh: Input) -> Iterator[str]:
    was, now = old.reference.fingerprint, fresh.reference.fingerprint
    if was != now:
        yield f"The input gives another reference: fingerprint {now}, not {was}."
    for name in old.options["own_columns"]:
        if n_changed := np.count_nonzero(_texts(fresh.annotations[name]) != _texts(old.annotations[name])):
            yield f"The input's {name!r} differs for {n_changed:,} cell(s); the recorded one was used."


def _layout_differences(old: Record, new: Record) -> Iterator[str]:
    for name, layout in old.layouts.items():
        was, now = layout.coordinates, new.layouts[name].coordinates
        if not np.array_equal(was, now):
            moved = np.linalg.norm(now - was, axis=2).max() / np.ptp(was, axis=1).max()
            yield f"The layout {name!r} differs: a cell moved by up to {moved:.2g} of the picture's width."


def _conclusion_differences(old: Record, new: Record) -> Iterator[str]:
    if not _agree(old.verdicts, new.verdicts, ["question", "k", "leader"]):
        yield f"The verdicts differ. They are now: {' '.join(new.verdicts['headline'])}"
    was, now = old.findings.table, new.findings.table
    if not _agree(was, now, ["layout", "kind", "groups", "n_cells", "seeds_agree"]):
        yield f"The findings differ: there were {len(was)}, and there are {len(now)}."
    clusters = old.findings.clusters, new.findings.clusters
    if clusters[0] is not None and clusters[1] is not None and not np.array_equal(clusters[0], clusters[1]):
        yield "The clusters differ."
    if old.advice is None or new.advice is None:  # format version 1 has none
        return
    if not _agree(old.advice, new.advice, ["purpose", "layout"]):
        yield f"The advice differs. It is now: {' '.join(new.advice['sentence'])}"


def _score_differences(old: Record, new: Record, lacks_genes: bool) -> Iterator[str]:
    was, now = old.scores.table, new.scores.table
    if lacks_genes:
        repeated = set(now["measure"]) - _OVER_GROUPS
        was, now = (table[table["measure"].isin(repeated)].reset_index() for table in (was, now))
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
