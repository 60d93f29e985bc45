"""What an estimator's pickle holds: a format number, arrays and settings, and no class of this package."""

from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.estimators.fitted import FittedRows
from embedlens.estimators.novelty import Spacing
from embedlens.estimators.targets import Target
from embedlens.neighbors import Neighbors
from embedlens.neighbors.metrics import resolve_metric
from embedlens.numerics.threads import use_threads
from embedlens.recipes import Method

FORMAT = 2

# Attributes that are stored as the dict of their fields.
_RECORDS: dict[str, type] = {"precomputed_knn": Neighbors, "_spacing": Spacing, "_target": Target}

# Format 1 pickled a recipe's parts as objects. Their classes stand for these settings.
_FORMAT_1_PARTS = {
    "FuzzyGraph": {"weights": "fuzzy"},
    "BinaryGraph": {"weights": "binary"},
    "PerplexityGraph": {"weights": "perplexity"},
    "UmapForces": {"forces": "umap"},
    "PacmapForces": {"forces": "pacmap"},
    "TsneForces": {"forces": "tsne"},
    "Adam": {"optimizer": "adam"},
    "Momentum": {"optimizer": "momentum"},
    "EdgeSGD": {"optimizer": "sgd"},
    "Start": {},
}


def to_state(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {name: value for name, value in attributes.items() if name != "_lazy"}
    for name, kind in _RECORDS.items():
        if isinstance(state.get(name), kind):
            state[name] = dict(vars(state[name]))
    if "_fitted" in state:
        state["_fitted"] = state["_fitted"].to_arrays()
    if "recipe_" in state:
        state["recipe_"] = state["recipe_"].to_dict() | {"init": state["recipe_"].start.init}
    return state | {"_format": FORMAT}


def from_state(state: dict[str, Any]) -> dict[str, Any]:
    """An estimator's attributes, from a pickle of any format up to `FORMAT`."""
    attributes = dict(state)
    version = attributes.pop("_format", 1)
    if version > FORMAT:
        raise InputError(
            f"This model was saved in format {version}, and this embedlens reads up to {FORMAT}. Upgrade it."
        )
    if version == 1:
        return _from_format_1(attributes)
    for name, kind in _RECORDS.items():
        if isinstance(attributes.get(name), dict):
            attributes[name] = kind(**attributes[name])
    if "_fitted" in attributes:
        attributes["_fitted"] = FittedRows.from_arrays(attributes["_fitted"])
    if "recipe_" in attributes:
        attributes |= {"recipe_": _recipe(attributes["recipe_"]), "_lazy": {}}
    return attributes


def _recipe(settings: dict[str, Any]) -> Method:
    if isinstance(settings["init"], np.ndarray):
        return Method.from_dict(settings | {"init": "pca"}).with_settings(init=settings["init"])
    return Method.from_dict(settings)


def _from_format_1(attributes: dict[str, Any]) -> dict[str, Any]:
    """Only the fields of the unpickled objects are read, as their classes have changed since."""
    if "_index" not in attributes:
        return attributes
    index = vars(attributes.pop("_index"))
    metric = resolve_metric(index["metric"], index["metric_params"])
    if "recipe_" not in attributes:
        return attributes | {"_fitted": FittedRows(index["X"], *metric)}
    settings = dict(vars(attributes["recipe_"]))
    for slot in "graph", "start", "forces", "optimizer":
        part = settings.pop(slot)
        settings |= _FORMAT_1_PARTS[type(part).__name__] | vars(part)
    recipe, supervised = _recipe(settings), attributes.pop("_supervised")
    fitted = FittedRows(index["X"], *metric, index["given"], recipe.max_columns)
    with use_threads(attributes["n_jobs"]):
        spacing = Spacing.of(fitted.neighbors(recipe))
    target = Target(supervised["classes"], supervised["target_weight"]) if supervised else None
    attributes["_lazy"] = {}
    return attributes | {"recipe_": recipe, "_fitted": fitted, "_spacing": spacing, "_target": target}
