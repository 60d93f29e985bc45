"""Several inputs as one data set, with the features that they all have."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import columns
from embedlens.io.dataset import Dataset, Origin, axis, is_numbering, some
from embedlens.io.evidence import WIDE, are_whole
from embedlens.io.matrices import (
    stored_values,
)
from embedlens.io.stacking import first_rows, stack_columns
from embedlens.io.stores import without_compression

SAMPLE = "sample"
_LARGEST_LOGARITHM = 20  # log2 of a million
# What pipelines call their outputs, whatever the sample.
_GENERIC = re.compile(
    r"(?:^|[_.-])(?:(?:sample_)?(?:un)?(?:filtered|raw)(?:_\w+_bc_matri\w+)?|(?:count_)?matrix|outs|counts?)$"
)
_CLUSTERS = re.compile(r"cluster|leiden|louvain|snn_res", re.IGNORECASE)


def is_several(data: Any) -> bool:
    """Whether this lists or names inputs, as opposed to being the rows or columns of one."""
    if not isinstance(data, list | tuple | Mapping) or len(data) == 0:
        return False
    inputs = data.values() if isinstance(data, Mapping) else data
    return all(
        isinstance(item, str | os.PathLike | Dataset) or len(getattr(item, "shape", ())) == 2
        for item in inputs
    )


def name_inputs(data: Any) -> dict[str, Any]:
    """Paths go by their last telling part, with as many of their folders as it takes to tell them apart."""
    if isinstance(data, Mapping):
        return {str(name): item for name, item in data.items()}
    trails = [_trail(item) or [str(number)] for number, item in enumerate(data, 1)]
    for depth in range(1, 1 + max(map(len, trails))):
        parts = [
            [part for part in trail[-depth:] if not all(part in other for other in trails)]
            for trail in trails
        ]
        names = ["_".join(own or trail[-1:]) for own, trail in zip(parts, trails, strict=True)]
        if len(set(names)) == len(names):
            return dict(zip(names, data, strict=True))
    if len({Path(item).resolve() for item in data if _trail(item)}) < sum(
        bool(_trail(item)) for item in data
    ):
        raise InputError("The same input is named twice. Name each once.")
    return dict(zip(columns.distinct_names(names), data, strict=True))


def _trail(item: Any) -> list[str]:
    if not isinstance(item, str | os.PathLike):
        return []
    path = Path(os.path.abspath(item))  # noqa: PTH100  (a link keeps its own name)
    parts = [*path.parent.parts[1:], path.name if os.path.isdir(path) else without_compression(path).stem]  # noqa: PTH112
    return [name for part in parts if (name := _GENERIC.sub("", part.removesuffix(".zarr")))]


def combine(parts: dict[str, Dataset]) -> Dataset:
    """The cells of each part in turn, with its name in `obs["sample"]`."""
    obs, notes = _combine_cells(parts)
    dataset = _combine_features(parts, obs)
    raws = {name: part.raw for name, part in parts.items() if part.raw is not None}
    if separate := list(dict.fromkeys(key for part in parts.values() for key in part.obsm)):
        notes.append(f"Left out {some(separate)}, which were computed for each input apart.")
    return replace(
        dataset,
        name=" + ".join(parts) if len(parts) <= 3 else f"{len(parts)} samples",
        raw=_combine_features(raws, obs) if len(raws) == len(parts) else None,
        notes=(*_notes_of(parts), *dataset.notes, *notes),
        paths=tuple(path for part in parts.values() for path in part.paths),
    )


def _notes_of(parts: dict[str, Dataset]) -> Iterator[str]:
    for note in dict.fromkeys(note for part in parts.values() for note in part.notes):
        names = [name for name, part in parts.items() if note in part.notes]
        yield note if len(names) == len(parts) else f"{some(names)}: {note}"


def _combine_cells(parts: dict[str, Dataset]) -> tuple[pd.DataFrame, list[str]]:
    frames = [_own_clusters(part.obs, name) for name, part in parts.items()]
    # Categories differ between the parts, and a column may be missing from some.
    obs = pd.concat(
        [frame.astype(dict.fromkeys(frame.select_dtypes("category"), object)) for frame in frames]
    )
    notes = []
    if SAMPLE in obs:
        obs = obs.rename(columns={SAMPLE: "original_sample"})
        notes.append("The inputs' own column 'sample' is now 'original_sample'.")
    codes = np.repeat(np.arange(len(parts)), [part.n_cells for part in parts.values()])
    obs.insert(0, SAMPLE, pd.Categorical.from_codes(codes, list(parts)))
    if obs.index.has_duplicates:
        obs = axis([f"{name}_{cell}" for name, part in parts.items() for cell in part.obs.index], obs)
        if any(part.has_ids for part in parts.values()):
            notes.append("The inputs share cell ids, so each id now starts with its sample's name.")
    return obs, notes


def _own_clusters(obs: pd.DataFrame, sample: str) -> pd.DataFrame:
    """Cluster 0 of one sample is not cluster 0 of another."""
    renamed = {}
    for name in filter(_CLUSTERS.search, obs.columns):
        texts = pd.Series(columns.as_text(obs[name]), obs.index, object)
        if all(text.isdecimal() for text in texts.dropna().unique()):
            renamed[name] = texts.map(lambda text: f"{sample} {text}", na_action="ignore").to_numpy()
    return obs.assign(**renamed)


def _combine_features(parts: dict[str, Dataset], obs: pd.DataFrame) -> Dataset:
    origin = _common_origin(parts)
    positions, notes = _match_features(parts)
    datasets = list(parts.values())

    shared = [key for key in datasets[0].layers if all(key in part.layers for part in datasets)]
    X, fault = None, _unlike_values(parts)
    if fault is None:
        X = stack_columns([part.X for part in datasets], positions)
    elif not shared:
        raise InputError(f"{fault} Save every input's raw counts, so that all are processed alike.")
    return Dataset(
        X,
        obs,
        _common_var([part.var.iloc[at] for part, at in zip(datasets, positions, strict=True)]),
        origin,
        layers={key: stack_columns([part.layers[key] for part in datasets], positions) for key in shared},
        uns={"log1p": datasets[0].uns["log1p"]} if all("log1p" in part.uns for part in datasets) else {},
        notes=(*notes, f"{fault} So X was left out.") if fault else tuple(notes),
    )


def _common_origin(parts: dict[str, Dataset]) -> Origin:
    origins = {part.origin for part in parts.values()}
    if len(origins) == 1:
        return origins.pop()
    if any(origin.endswith("cytometry") for origin in origins):
        examples = {part.origin: name for name, part in parts.items()}
        listed = ", ".join(f"{name!r} is {origin}" for origin, name in examples.items())
        raise InputError(
            f"The inputs are not on one scale: {listed}. "
            "Combine only files from one kind of instrument, all transformed or none."
        )
    return "anndata" if "anndata" in origins else "table"


def _unlike_values(parts: dict[str, Dataset]) -> str | None:
    """Counts beside logarithms would be laid out as a huge batch effect."""
    if lacking := [name for name, part in parts.items() if part.X is None]:
        return f"There is no X in {some(lacking)}."
    kinds = {_kind_of_values(part): name for name, part in parts.items()}
    described = [f"{name!r} holds {kind}" for kind, name in kinds.items() if kind is not None]
    return f"The inputs were not processed alike: {', '.join(described)}." if len(described) > 1 else None


def _kind_of_values(dataset: Dataset) -> str | None:
    """None for a few measurements, whose signs and sizes may well differ between samples."""
    if len(dataset.var) <= WIDE or dataset.origin.endswith("cytometry"):
        return None
    values = stored_values(first_rows(dataset.X, 50))
    values = values[np.isfinite(values) & (values != 0)]
    if len(values) == 0:
        return None
    if values.min() < 0:
        return "scaled values"
    if are_whole(values):
        return "counts"
    return "logarithms" if values.max() <= _LARGEST_LOGARITHM else "normalised values"


def _match_features(parts: dict[str, Dataset]) -> tuple[list[np.ndarray], list[str]]:
    """Each part's positions of the features that all have, in the first one's order."""
    datasets = list(parts.values())
    if all(part.var.index.equals(datasets[0].var.index) for part in datasets[1:]):
        return [np.arange(len(part.var)) for part in datasets], []
    if (
        any(is_numbering(part.var.index) for part in datasets)
        and len({len(part.var) for part in datasets}) > 1
    ):
        raise InputError(
            "The inputs differ in their number of features, and some have no names to match them by."
        )
    attempts = [
        [_distinct(names) for names in keys] for keys in zip(*map(_feature_keys, datasets), strict=True)
    ]
    shared = [keys[0][np.logical_and.reduce([keys[0].isin(other) for other in keys])] for keys in attempts]
    best = int(np.argmax([len(names) for names in shared]))
    if 2 * len(shared[best]) < min(len(part.var) for part in datasets):
        examples = "; ".join(
            f"{name!r} has {some(part.var.index, 2)}" for name, part in list(parts.items())[:4]
        )
        raise InputError(
            f"The inputs share only {len(shared[best]):,} features: {examples}. "
            "Give them the same names, or lay them out apart."
        )
    positions = [keys.get_indexer(shared[best]) for keys in attempts[best]]
    left_out = dict.fromkeys(
        name for part, at in zip(datasets, positions, strict=True) for name in part.var.index.delete(at)
    )
    if not left_out:
        return positions, []
    return positions, [f"Left out {len(left_out):,} feature(s) that some inputs lack: {some(left_out, 20)}."]


def _feature_keys(dataset: Dataset) -> tuple[pd.Index, pd.Index]:
    """Stable ids where there are any, and names. A marker's name is typed anew for each run."""
    names = dataset.var.index
    if dataset.origin.endswith("cytometry"):
        return names, names.map(columns.spelling)
    return pd.Index(dataset.var["gene_ids"].astype(str)) if "gene_ids" in dataset.var else names, names


def _distinct(names: pd.Index) -> pd.Index:
    """Repeats are numbered as `var_names_make_unique` does it, so that they match files that used it."""
    if names.is_unique:
        return names
    repeats = pd.Series(names).groupby(np.asarray(names)).cumcount().to_numpy()
    numbered = [f"{name}-{repeat}" if repeat else name for name, repeat in zip(names, repeats, strict=True)]
    return _distinct(pd.Index(numbered))


def _common_var(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The columns on which the parts agree. Which genes vary in one sample says nothing of all."""
    first = frames[0]
    shared = [name for name in first if all(name in frame for frame in frames)]
    var = first[
        [name for name in shared if all(first[name].array.equals(frame[name].array) for frame in frames[1:])]
    ]
    widest = {
        name: np.max([frame[name] for frame in frames], axis=0)
        for name in ("range", "log_amplified")
        if name in shared
    }
    return var.assign(**widest)
