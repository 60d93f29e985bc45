"""Comparisons that leave their layouts and per-cell scores in the AnnData."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from embedlens import io
from embedlens.errors import InputError
from embedlens.numerics.random import as_seed
from embedlens.tl import slots
from embedlens.tl.source import Source

if TYPE_CHECKING:
    from anndata import AnnData

    from embedlens.comparison import Comparison

_KEY = "embedlens"


def compare(adata: AnnData, methods: Any = None, **options: Any) -> Comparison | AnnData:
    """`el.compare`, which also fills obsm["X_NAME"], obs["NAME_MEASURE"] and uns["embedlens"].

    It takes `use_rep`, `n_pcs`, `neighbors_key`, `key_added`, `copy`, `rng` and the options of `el.compare`,
    and returns the Comparison, or with `copy` the annotated copy. A layout or column that was there before
    is never replaced: the new one is then called embedlens_NAME, or KEY_NAME with `key_added`.
    """
    from embedlens import comparison

    return _run(adata, lambda data, **known: comparison.compare(data, methods, **known), **options)


def score(adata: AnnData, layouts: Mapping[str, Any] | None = None, **options: Any) -> Comparison | AnnData:
    """`el.score` of the stored layouts and of `layouts`. The options and results are those of `compare`."""
    from embedlens import comparison

    return _run(adata, lambda data, **known: comparison.score(data, layouts, **known), **options)


def _run(
    adata: AnnData,
    run: Callable[..., Comparison],
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> Comparison | AnnData:
    adata, key = slots.target(adata, copy), key_added or _KEY
    if key in adata.uns and not _is_comparison(adata.uns[key]):
        raise InputError(f"uns[{key!r}] holds something other than a comparison. Choose another key_added.")
    seed = as_seed(options.pop("random_state", options.pop("rng", 0)))
    reference = _reference_options(Source(adata, use_rep, n_pcs, options.pop("metric", None)), neighbors_key)
    result = run(_without_earlier_scores(adata, options), **reference | options, rng=seed)
    _annotate(adata, result, key, always_prefix=key_added is not None)
    return adata if copy else result


def _is_comparison(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "obs_keys" in entry


def _without_earlier_scores(adata: AnnData, options: dict[str, Any]) -> io.Dataset:
    """Unless they are asked for, they are no annotations: a finding could take one for a split's cause."""
    earlier = {name for entry in adata.uns.values() if _is_comparison(entry) for name in entry["obs_keys"]}
    for asked in map(options.get, ("labels", "batch", "color")):
        if isinstance(asked, str | list | tuple):
            earlier -= {asked} if isinstance(asked, str) else set(asked)
    dataset = io.read(adata)
    return replace(dataset, obs=dataset.obs.drop(columns=list(earlier), errors="ignore"))


def _reference_options(source: Source, neighbors_key: str | None) -> dict[str, Any]:
    """With no `neighbors_key`, the comparison's own rule reads the default graph's parameters."""
    if neighbors_key is not None:
        source = source.with_stored_graph(neighbors_key)
        source = Source(source.adata, source.key, source.n_pcs, source.metric)
    options = {"use_rep": source.use_rep, "pcs": source.n_pcs, "metric": source.metric}
    if source.use_rep == "X" or (source.use_rep is None and source.n_pcs == 0):  # in scanpy, X as it is
        options |= {"use_rep": "X", "pcs": 0, "preprocess": "none"}
    return {name: value for name, value in options.items() if value is not None}


def _annotate(adata: AnnData, result: Comparison, key: str, *, always_prefix: bool) -> None:
    """uns[key] lists what was added, so that running again replaces exactly that."""
    earlier = adata.uns.get(key, {})
    own = {slot: set(earlier.get(f"{slot}_keys", ())) for slot in ("obsm", "obs")}
    taken = {slots.PCA, *adata.obsm} - own["obsm"] | set(adata.obs) - own["obs"]
    layouts = {}
    for name, layout in result.record.layouts.items():
        scored = result.record.scores.cells[name].reindex(pd.RangeIndex(adata.n_obs))
        stem = name.removeprefix("X_").replace("/", "_")
        added = _entries(stem, layout, scored)
        while (always_prefix and not stem.startswith(f"{key}_")) or not taken.isdisjoint(added):
            added = _entries(stem := f"{key}_{stem}", layout, scored)
        taken |= set(added)
        for entry, values in added.items():
            slot = "obsm" if values.ndim == 2 else "obs"
            getattr(adata, slot)[entry] = values
            own[slot].add(entry)
        layouts[name.replace("/", "_")] = slots.storable({"prefix": stem, "params": layout.settings})
    adata.uns[key] = {
        "params": slots.storable({"reference": result.reference.summary, **result.reference.settings}),
        "fingerprint": result.reference.fingerprint,
        "layouts": layouts,
        **{f"{slot}_keys": np.array(sorted(keys), object) for slot, keys in own.items()},
        **{name: _storable_table(getattr(result, name)) for name in ("scores", "verdicts", "findings")},
    }


def _entries(stem: str, layout: Any, scored: pd.DataFrame) -> dict[str, Any]:
    """A computed layout's obsm entry, and any layout's columns of obs."""
    columns = {
        f"{stem}_{measure}": values.to_numpy() if values.dtype.kind == "f" else _categorical(values)
        for measure, values in scored.items()
    }
    return ({f"X_{stem}": np.array(layout.coordinates[0])} if layout.verified else {}) | columns


def _categorical(values: pd.Series) -> pd.Categorical:
    """With categories of Python strings, which every version of anndata writes."""
    plain = pd.Categorical(values)
    return pd.Categorical.from_codes(plain.codes, pd.Index(plain.categories, dtype=object))


def _storable_table(table: pd.DataFrame) -> pd.DataFrame:
    """h5ad holds numbers and text, but no column that mixes text with None."""

    def storable(values: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(values):
            return values
        return pd.Series(["" if pd.isna(value) else str(value) for value in values], values.index, object)

    return pd.DataFrame({name: storable(values) for name, values in table.reset_index(drop=True).items()})
