"""What a comparison is asked to do, checked before any data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from embedlens.errors import InputError, check_choice, check_number
from embedlens.measures import ScoringOptions
from embedlens.numerics.space import METRICS
from embedlens.recipes import Recipe, recipe
from embedlens.reference import ReferenceOptions

PRECOMPUTED = "precomputed"
MANY_CELLS = 100_000
MAX_SEEDS = 100
READING = ("cells_in", "features", "annotations", "sheet", "genome", "feature_type")
REFERENCE = tuple(field.name for field in fields(ReferenceOptions))
SCORING = tuple(field.name for field in fields(ScoringOptions))


def seed_count(n_cells: int) -> int:
    return 3 if n_cells <= MANY_CELLS else 1


def without_features(what: str) -> InputError:
    return InputError(f"{what} needs features, and a precomputed input has only distances.")


@dataclass(frozen=True)
class Options:
    reading: dict[str, Any]  # arguments of io.read
    reference: ReferenceOptions
    scoring: ScoringOptions
    is_graph: bool  # the input is distances, with no features
    seeds: int | None = None  # None is `seed_count`
    rng: int = 0  # the first seed; the others follow it
    score_against: str = "reference"
    color: tuple[str, ...] = ()
    check: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if self.seeds is not None:
            check_number("The number of seeds", self.seeds, 1, MAX_SEEDS, whole=True)
        check_choice("score_against", self.score_against, ("reference", "features"))
        needs_features = {
            "Checking two groups": self.check,
            "Scoring against the features": self.score_against == "features",
            "Preprocessing": self.reference != ReferenceOptions(),
        }
        for what, is_asked in needs_features.items():
            if self.is_graph and is_asked:
                raise without_features(what)

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """From the flat names that `compare` takes. None stands for the default."""
        own = ("seeds", "rng", "score_against", "color", "check")
        for name in given:
            check_choice("option", name, (*own, *READING, *REFERENCE, *SCORING))
        given = {name: value for name, value in given.items() if value is not None}
        check_choice("metric", given.get("metric", PRECOMPUTED), (*METRICS, PRECOMPUTED))
        is_graph = given.get("metric") == PRECOMPUTED
        if is_graph:
            del given["metric"]
        for name in ("features", "annotations", "color"):
            given[name] = _names(given.get(name, ()))
        if isinstance(pairs := given.get("pairs"), str) and "." in pairs:
            given["pairs"] = Path(pairs)
        given["check"] = _pairs_of_groups(given.get("check", ()))

        def picked(names: Iterable[str]) -> dict[str, Any]:
            return {name: given[name] for name in names if name in given}

        reference, scoring = ReferenceOptions(**picked(REFERENCE)), ScoringOptions(**picked(SCORING))
        return cls(picked(READING), reference, scoring, is_graph, **picked(own))

    def to_dict(self) -> dict[str, Any]:
        """The flat names again, as JSON values."""
        flat = vars(self) | self.reading | vars(self.reference) | vars(self.scoring)
        if flat.pop("is_graph"):
            flat["metric"] = PRECOMPUTED
        del flat["reading"], flat["reference"], flat["scoring"]
        return {name: np.array(value).tolist() for name, value in flat.items()}

    def seeds_for(self, n_cells: int) -> tuple[int, ...]:
        return tuple(range(self.rng, self.rng + (self.seeds or seed_count(n_cells))))


def named_recipes(methods: Any) -> dict[str, Recipe]:
    """From names, recipes, or a mapping of new names to either."""
    if isinstance(methods, Mapping):
        recipes = [recipe(method, name=str(name)) for name, method in methods.items()]
    else:
        methods = methods.split(",") if isinstance(methods, str) else methods
        recipes = [recipe(method) for method in (methods if isinstance(methods, Iterable) else [methods])]
    check_layout_names([each.name for each in recipes])
    for each in recipes:
        check_plane(each)
    return {each.name: each for each in recipes}


def check_plane(method: Recipe) -> None:
    if method.n_components != 2:
        raise InputError(
            f"Layouts are compared in 2-D, but {method.name} has {method.n_components} components."
        )


def check_layout_names(names: list[str]) -> None:
    for name in names:
        if not name.strip():
            raise InputError("A layout's name cannot be empty.")
        if names.count(name) > 1:
            raise InputError(
                f"Two layouts are called {name!r}. Give each its own name: NAME=... on the command line, "
                "or a dict of names in Python."
            )


def _names(names: Any) -> tuple[str, ...]:
    many = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names if many else [names]))


def _pairs_of_groups(check: Any) -> tuple[tuple[str, str], ...]:
    """One pair, or several."""
    try:
        pairs = np.array(check, dtype=object).reshape(-1, 2)
    except ValueError:
        raise InputError(
            f"check takes pairs of groups, such as [('B cells', 'NK cells')], not {check!r}."
        ) from None
    return tuple((str(a), str(b)) for a, b in pairs)
