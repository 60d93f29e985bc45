"""Comparisons that leave their layouts, clusters and per-cell scores in the AnnData."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from embedlens import io
from embedlens.errors import InputError
from embedlens.options import ReadingKeywords, ScoreKeywords, documented
from embedlens.reference import ReferenceOptions, annotations_read
from embedlens.tl import slots
from embedlens.tl.annotating import annotate, is_comparison

_KEY = "embedlens"


@documented
def compare(
    adata: Any,
    methods: Any = None,
    *,
    layouts: Mapping[str, Any] | None = None,
    stored_layouts: bool = False,
    n_pcs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
    random_state: Any = None,
    **options: Unpack[ScoreKeywords],
) -> Any:
    """`el.compare`, which also fills obsm["X_NAME"], obs["NAME_MEASURE"] and uns["embedlens"].

    It returns the Comparison, or with `copy` the annotated copy. A layout or column that was there before
    is never replaced: the new one is then called embedlens_NAME, or KEY_NAME with `key_added`.

    n_pcs, random_state: scanpy's names for `pcs` and `rng`. As in scanpy, use_rep="X" is X as it is.
    """
    from embedlens import comparison

    run = partial(comparison.compare, methods=methods, layouts=layouts, stored_layouts=stored_layouts)
    return _run(adata, run, _in_our_terms(dict(options), n_pcs, random_state), key_added, copy)


@documented
def score(
    adata: Any,
    layouts: Mapping[str, Any] | None = None,
    *,
    stored_layouts: bool = True,
    n_pcs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
    random_state: Any = None,
    **options: Unpack[ScoreKeywords],
) -> Any:
    """`el.score` of the stored layouts and of `layouts`. The arguments and results are those of `compare`."""
    from embedlens import comparison

    run = partial(comparison.score, layouts=layouts, stored_layouts=stored_layouts)
    return _run(adata, run, _in_our_terms(dict(options), n_pcs, random_state), key_added, copy)


def _in_our_terms(options: dict[str, Any], n_pcs: int | None, random_state: Any) -> dict[str, Any]:
    use_rep = slots.scanpy_use_rep(options.get("use_rep"), n_pcs)
    processes = any(options.get(name) is not None for name in ("layer", "genes", "cofactor", "pcs"))
    translated = {"pcs": n_pcs, "rng": random_state}
    if use_rep == "X" and not processes:
        translated |= {"pcs": 0, "preprocess": "none"}
    given = {name: value for name, value in (options | {"use_rep": use_rep}).items() if value is not None}
    return options | {name: value for name, value in translated.items() if value is not None} | given


def _run(
    adata: Any, run: Callable[..., Any], options: dict[str, Any], key_added: str | None, copy: bool
) -> Any:
    adata, key = slots.target(adata, copy), key_added or _KEY
    if key in adata.uns and not is_comparison(adata.uns[key]):
        raise InputError(f"uns[{key!r}] holds something other than a comparison. Choose another key_added.")
    may_drop_cells = any(
        options.get(name) is not None for name in ("subset", "exclude", "min_genes", "max_mito")
    )
    if may_drop_cells and not adata.obs_names.is_unique:
        raise InputError(
            "Results for some of the cells are stored by name. Run adata.obs_names_make_unique()."
        )
    result = run(_without_earlier_results(adata, options), **options)
    annotate(adata, result, key, always_prefix=key_added is not None)
    return adata if copy else result


def _without_earlier_results(adata: Any, options: dict[str, Any]) -> io.Dataset:
    """Unless they are asked for, they are no annotations: a finding could take one for a split's cause."""
    reading = {
        name: options[name] for name in ReadingKeywords.__annotations__ if options.get(name) is not None
    }
    dataset = io.read(adata, **reading)
    earlier = {name for entry in adata.uns.values() if is_comparison(entry) for name in entry["obs_keys"]}
    for asked in map(options.get, ("labels", "batch", "color")):
        if isinstance(asked, str | list | tuple):
            earlier -= {asked} if isinstance(asked, str) else set(asked)
    if earlier and options.get("metadata") is None:
        choice = ReferenceOptions(subset=options.get("subset"), exclude=options.get("exclude"))
        earlier -= set(annotations_read(dataset, choice))
    return replace(dataset, obs=dataset.obs.drop(columns=list(earlier), errors="ignore"))
