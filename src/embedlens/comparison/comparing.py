"""The public ways to make or open a comparison."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

from embedlens.comparison.inputs import prepare_input
from embedlens.comparison.request import Methods, Request, named_methods
from embedlens.comparison.result import Comparison
from embedlens.comparison.runner import open_runner
from embedlens.comparison.running import run
from embedlens.errors import InputError
from embedlens.options import ScoreKeywords, check_keywords, documented
from embedlens.recipes import DEFAULT_METHODS
from embedlens.results import read_record


@documented
def compare(
    data: Any,
    methods: Methods | None = None,
    *,
    layouts: Mapping[str, Any] | None = None,
    stored_layouts: bool = False,
    **options: Unpack[ScoreKeywords],
) -> Comparison:
    """Freeze one reference, lay it out with each method, score the layouts and check what they suggest.

    data: a path, an AnnData, a DataFrame, or a dense, sparse or Dask matrix. A list of paths or AnnData
        objects, or a dict that names them, becomes one data set with a `sample` column.
    methods: names or recipes, or a dict that names them. None is `recipes.DEFAULT_METHODS`, joined by
        PHATE and ForceAtlas2 when the data is a continuum.
    layouts: {name: array, DataFrame, file or obsm key}, made elsewhere.
    stored_layouts: whether to add the layouts in obsm.

    `labels` and `batch` may also be given as a value for each cell.
    """
    check_keywords(options, ScoreKeywords)
    request = Request.of({**options, "layouts": layouts, "stored_layouts": stored_layouts})
    chosen = named_methods(DEFAULT_METHODS if methods is None else methods)
    if not (chosen or layouts or stored_layouts):
        raise InputError("There is no layout to score. Name a method, or give a layout with layouts=.")
    with open_runner(options) as runner:
        prepared = prepare_input(data, request, chosen.values(), runner)
        record = run(prepared, chosen, request, runner, are_defaults=methods is None)
    return Comparison(record, prepared)


@documented
def score(
    data: Any,
    layouts: Mapping[str, Any] | None = None,
    *,
    stored_layouts: bool = True,
    **options: Unpack[ScoreKeywords],
) -> Comparison:
    """Audit layouts made elsewhere: those stored in an AnnData or a Seurat object, and `layouts`.

    The arguments are those of `compare`.
    """
    if "methods" in options:
        raise InputError("score computes no layout, so it takes no methods. Use compare, with layouts=.")
    return compare(data, (), layouts=layouts, stored_layouts=stored_layouts, **options)


def load(folder: str | os.PathLike[str], data: Any = None) -> Comparison:
    """A saved comparison, whole.

    `check` and `plot` take genes from the input, which is read when they first need it.
    `data` is that input, if it has moved or was never a file.
    """
    return Comparison(read_record(folder), data=data)
