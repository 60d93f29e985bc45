"""What each study lays out.

The ladder and the start scales are those of J. Melville, "Yet More PaCMAP Comparison" (2022), by his names.
"""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from embedlens.comparison.request import check_layout_names, check_plane
from embedlens.engine import EdgeSGD, FuzzyGraph, Start
from embedlens.errors import InputError, check_choice
from embedlens.recipes import Method, Recipe, UmapForces, changed_settings, recipe

MAX_STEPS = 200

_UWOT_MIN_DIST = 0.01


@dataclass(frozen=True)
class Step:
    recipe: Method  # its name is the step's
    change: str  # what sets it apart from its baseline
    baseline: str | None = None  # the step that its effect is measured from
    parameters: dict[str, Any] = field(default_factory=dict)  # become columns of the tidy table

    @property
    def name(self) -> str:
        return self.recipe.name

    def then(self, name: str, change: str, **settings: Any) -> "Step":
        """The next step: this one with other settings."""
        return Step(self.recipe.with_settings(name=name, **settings), change, self.name)


@dataclass(frozen=True)
class Design:
    title: str
    steps: tuple[Step, ...]
    before_pca: bool = True  # the input, and so the scores' reference, is the matrix before PCA
    unvaried: Method | None = (
        None  # of a sweep: the method as given, which a step must beat to be recommended
    )

    def __post_init__(self) -> None:
        names = [step.name for step in self.steps]
        check_layout_names(names)
        for step in self.steps:
            check_plane(step.recipe)
            if step.baseline is not None:
                check_choice("baseline", step.baseline, names)


def ladder() -> Design:
    """PaCMAP, then UMAP turned into it one part at a time."""
    pacmap = Step(recipe("pacmap", name="pacmap-15", n_neighbors=15), "PaCMAP with 15 neighbours")
    original = Recipe("umap", FuzzyGraph(), Start("spectral", "range", 10.0), UmapForces(), EdgeSGD())
    umap = Step(original, "UMAP as in umap-learn: spectral start, per-edge SGD", pacmap.name)
    start = umap.then(
        "umap-pca",
        f"PCA start with each axis at sd 1; min_dist {_UWOT_MIN_DIST}",
        init="pca",
        init_scale="axes",
        init_size=1.0,
        min_dist=_UWOT_MIN_DIST,
    )
    adam = start.then("umap-adam", "Batch Adam for 450 epochs", optimizer="adam", n_epochs=450)
    graph = adam.then(
        "umap-pca100s",
        "Binary weights, locally scaled neighbours, at most 100 PCs",
        weights="binary",
        n_neighbors=original.graph.n_others,  # a fuzzy graph counts the cell itself, a binary one does not
        scaled_neighbors=True,
        max_columns=100,
    )
    forces = graph.then("pumap-pca100s", "PaCMAP's near and far forces", forces="pacmap", far_pairs="sampled")
    mid_near = forces.then("pumap-mid-near", "Mid-near pairs", mid_near_ratio=0.5)
    return Design("Ladder from UMAP to PaCMAP", (pacmap, umap, start, adam, graph, forces, mid_near))


def start_scale() -> Design:
    """The ladder's fifth step, from a PCA start that keeps its aspect, at four sizes."""
    base = ladder().steps[4].recipe

    def scaled(name: str, axis: str, size: float, baseline: Step | None = None) -> Step:
        return Step(
            base.with_settings(name=f"umap-{name}pca100s", init_scale=axis, init_size=size),
            f"The {axis} axis at sd {size:g}",
            None if baseline is None else baseline.name,
        )

    larger = scaled("a", "larger", 1.0)
    smaller = scaled("amin", "smaller", 1.0, larger)
    tenfold = scaled("a10", "larger", 10.0, larger), scaled("amin10", "smaller", 10.0, smaller)
    return Design("Size of the PCA start", (larger, smaller, *tenfold))


def sweep(method: str | Method = "umap", vary: Mapping[str, Any] | None = None) -> Design:
    """Every combination of the values in `vary`. `pcs` is how many PCs the method sees; 0 is no PCA."""
    base = recipe(method)
    axes = {key: _values(key, values) for key, values in (vary or _neighborhood_sizes(base)).items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_STEPS:
        raise InputError(f"This sweep has {count:,} combinations, and the limit is {MAX_STEPS}. Vary less.")

    def parameters(place: Iterable[int]) -> dict[str, Any]:
        return {key: values[index] for (key, values), index in zip(axes.items(), place, strict=True)}

    steps = []
    for place in itertools.product(*(range(len(values)) for values in axes.values())):
        own = parameters(place)
        settings = {key: value for key, value in own.items() if key != "pcs"}
        settings |= {"max_columns": own["pcs"] or None} if "pcs" in own else {}
        # The baseline is one value back along the last parameter that has moved.
        moved = max((axis for axis, index in enumerate(place) if index), default=None)
        earlier = parameters(index - 1 if axis == moved else index for axis, index in enumerate(place))
        baseline = None if moved is None else step_name(earlier)
        steps.append(
            Step(base.with_settings(name=step_name(own), **settings), change(earlier, own), baseline, own)
        )
    is_cut = not {"pcs", "max_columns"}.isdisjoint(axes)
    return Design(_title(base, list(axes)), tuple(steps), before_pca=is_cut, unvaried=base)


def step_name(parameters: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={value_text(value)}" for key, value in parameters.items())


def change(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    changed = (key for key in after if before[key] != after[key])
    return ", ".join(f"{key} {value_text(before[key])} → {value_text(after[key])}" for key in changed)


def value_text(value: Any) -> str:
    """A lowered perplexity, such as 149 / 3, is shown to two decimals."""
    return str(round(value, 2) if isinstance(value, float) and value > 1 else value)


def _title(base: Method, varied: list[str]) -> str:
    """It names the settings that every step shares, where they are not the method's defaults."""
    _, changed = changed_settings(base.to_dict())
    shared = {key: value for key, value in changed.items() if key not in varied}
    subject = f"{base.name} ({step_name(shared)})" if shared else base.name
    return f"Sweep of {subject} over {' and '.join(varied)}"


def _neighborhood_sizes(base: Method) -> dict[str, tuple[int, ...]]:
    for key in ("perplexity", "n_neighbors"):
        if key in base.to_dict():
            return {key: (5, 15, 30, 100)}
    if base.is_linear:
        raise InputError(f"{base.name} has nothing to sweep. Choose another method.")
    raise InputError(f"Say which settings of {base.name} to try, as in --vary KEY=A,B.")


def _values(key: str, values: Any) -> list[Any]:
    values = (
        list(dict.fromkeys(values))
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
    )
    if not values:
        raise InputError(f"There is no value to try for {key}. Give some, as in --vary min_dist=0,0.1,0.5.")
    return values
