"""One modality of a MuData, in memory or in an h5mu file or zarr store."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens.errors import check_choice
from embedlens.io import annotated, encodings
from embedlens.io.columns import find_column
from embedlens.io.dataset import Dataset, ReadOptions, some
from embedlens.io.feature_types import ANTIBODIES, GENES, PEAKS, standard_type, with_type
from embedlens.io.matrices import in_memory


def choose_modality(
    names: Iterable[str], asked: str | None, default: str | None = None
) -> tuple[str, list[str]]:
    """The one asked for, else `default`, else genes before antibodies and peaks; and a note on the others."""
    names = list(names)
    if asked is not None:
        chosen = find_column(names, asked) or asked
        check_choice("modality", chosen, names)
        return chosen, []
    by_type = (name for kind in (GENES, ANTIBODIES, PEAKS) for name in names if standard_type(name) == kind)
    chosen = default or next(by_type, names[0])
    others = [name for name in names if name != chosen]
    return chosen, [f"Read {chosen!r}, and not {some(others)}; --modality picks another."] if others else []


def from_mudata(mdata: Any, options: ReadOptions) -> Dataset:
    name, notes = choose_modality(mdata.mod, options.modality)
    dataset = replace(annotated.from_anndata(mdata.mod[name]), name="MuData", store=None).noting(*notes)
    return _with_shared(dataset, name, annotated.as_axis(mdata.obs), mdata.obsm)


def read_mudata(path: Path, store: Any, options: ReadOptions) -> Dataset:
    groups = dict(encodings.members(store["mod"]))
    name, notes = choose_modality(groups, options.modality)
    dataset = annotated.from_group(path, groups[name]).noting(*notes)
    obs = annotated.as_axis(encodings.read_element(store["obs"]))
    return _with_shared(dataset, name, obs, encodings.read_matrices(path, store.get("obsm")))


def _with_shared(dataset: Dataset, modality: str, obs: pd.DataFrame, obsm: Mapping[str, Any]) -> Dataset:
    """Add the annotations and representations that the modalities share, for this one's cells."""
    dataset = with_type(dataset, standard_type(modality))
    if obs.index.equals(dataset.obs.index):
        rows = np.arange(len(obs))
    elif obs.index.is_unique and dataset.obs.index.isin(obs.index).all():
        rows = obs.index.get_indexer(dataset.obs.index)
    else:
        return dataset.noting("Left out the shared annotations, whose cell ids do not match the modality's.")
    added = [name for name in obs if name not in dataset.obs and not name.startswith(f"{modality}:")]
    matrices = {key: value for key, value in obsm.items() if getattr(value, "shape", ())[1:] > (1,)}
    joint = {
        f"{key}_joint" if key in dataset.obsm else key: np.asarray(in_memory(value))[rows]
        for key, value in matrices.items()
    }
    if joint:
        dataset = dataset.noting(f"{some(joint)} describe all modalities together, not {modality!r} alone.")
    obs = dataset.obs.assign(**{name: obs[name].array[rows] for name in added})
    return replace(dataset, obs=obs, obsm={**dataset.obsm, **joint})
