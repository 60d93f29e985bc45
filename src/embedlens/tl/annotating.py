"""A comparison's results in the slots of an AnnData. Nothing that another tool put there is replaced."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from embedlens.tl import slots

_TABLES = ("scores", "verdicts", "findings", "groups", "links", "advice", "integration")


def is_comparison(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "obs_keys" in entry


def annotate(adata: Any, result: Any, key: str, *, always_prefix: bool) -> None:
    """uns[key] lists what was added, so that running again replaces exactly that."""
    record, writer = result.record, _Writer(adata, key, result.reference.ids)
    layouts = {}
    for name, layout in record.layouts.items():
        stem = name.removeprefix("X_").replace("/", "_")
        if always_prefix:
            stem = f"{key}_{stem}"
        scored = record.scores.cells[name].reindex(pd.RangeIndex(len(result.reference.ids)))
        stem = writer.add(stem, dict(scored.items()), layout.coordinates[0] if layout.verified else None)
        layouts[name.replace("/", "_")] = slots.storable({"prefix": stem, "params": layout.settings})
    found = {name.removesuffix(" (computed)"): record.annotations[name] for name in record.computed}
    if record.findings.clusters is not None:
        found["cluster"] = pd.Series(record.findings.clusters)
    writer.add(key, found, None)
    if (integration := result.reference.settings.get("integrate")) is not None:
        writer.add(f"{key}_{integration}", {}, result.reference.X)
    tables = {name: getattr(result, name) for name in _TABLES}
    adata.uns[key] = {
        "params": slots.storable({"reference": result.reference.summary, **result.reference.settings}),
        "fingerprint": result.reference.fingerprint,
        "layouts": layouts,
        "obsm_keys": np.array(sorted(writer.own_obsm), object),
        "obs_keys": np.array(sorted(writer.own_obs), object),
        **{name: _storable_table(table) for name, table in tables.items() if table is not None},
    }


class _Writer:
    """Adds entries under names that are free, or were added by an earlier run with the same key."""

    def __init__(self, adata: Any, key: str, ids: np.ndarray) -> None:
        self.adata, self.key = adata, key
        earlier = adata.uns.get(key, {})
        self.own_obsm, self.own_obs = set(earlier.get("obsm_keys", ())), set(earlier.get("obs_keys", ()))
        theirs = {slots.PCA.key, *adata.obsm} - self.own_obsm
        # scanpy would draw obsm["umap"] in place of a new obsm["X_umap"].
        self.taken = theirs | {f"X_{name}" for name in theirs} | (set(adata.obs) - self.own_obs)
        is_whole = len(ids) == adata.n_obs
        # For each cell, its row in the results; −1 if it was left out.
        self.rows = np.arange(len(ids)) if is_whole else pd.Index(ids).get_indexer(adata.obs_names)

    def add(self, stem: str, columns: Mapping[str, pd.Series], matrix: np.ndarray | None) -> str:
        """As obs[STEM_COLUMN] and obsm[X_STEM]. Returns the stem, which gets the key in front if it must."""

        def names() -> list[str]:
            return [f"{stem}_{column}" for column in columns] + ([] if matrix is None else [f"X_{stem}"])

        while not self.taken.isdisjoint(names()):
            stem = f"{self.key}_{stem}"
        self.taken.update(names())
        for column, values in columns.items():
            plain = values.to_numpy() if values.dtype.kind == "f" else _categorical(values)
            self.adata.obs[f"{stem}_{column}"] = pd.api.extensions.take(plain, self.rows, allow_fill=True)
            self.own_obs.add(f"{stem}_{column}")
        if matrix is not None:
            self.adata.obsm[f"X_{stem}"] = np.where(self.rows[:, None] < 0, np.nan, matrix[self.rows])
            self.own_obsm.add(f"X_{stem}")
        return stem


def _categorical(values: pd.Series) -> pd.Categorical:
    """With categories of Python strings, which every version of anndata writes."""
    plain = pd.Categorical(values)
    return pd.Categorical.from_codes(plain.codes, pd.Index(map(str, plain.categories), dtype=object))


def _storable_table(table: pd.DataFrame) -> pd.DataFrame:
    """h5ad holds numbers and text, but no lists, and no column that mixes text with None."""

    def as_text(value: Any) -> str:
        if isinstance(value, list | tuple | np.ndarray):
            return ", ".join(map(str, value))
        return "" if pd.isna(value) else str(value)

    def storable(values: pd.Series) -> pd.Series:
        is_number = pd.api.types.is_numeric_dtype(values)
        return values if is_number else pd.Series(list(map(as_text, values)), values.index, object)

    columns = table.reset_index(drop=True).items()
    return pd.DataFrame({str(name).replace("/", "_"): storable(values) for name, values in columns})
