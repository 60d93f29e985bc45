"""What a comparison is asked to do, checked before any data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from embedlens.errors import InputError, check_choice, check_number
from embedlens.measures import ScoringOptions
from embedlens.numerics.random import as_seed
from embedlens.numerics.space import METRICS
from embedlens.options import AnnotationKeywords, ReadingKeywords, ReferenceKeywords, ScoringKeywords
from embedlens.recipes import Method, recipe
from embedlens.reference import ReferenceOptions

PRECOMPUTED = "precomputed"
MANY_CELLS = 100_000
MAX_SEEDS = 100

Methods = str | Method | Iterable[str | Method] | Mapping[str, str | Method]


def seed_count(n_cells: int) -> int:
    return 3 if n_cells <= MANY_CELLS else 1


def without_features(what: str) -> InputError:
    return InputError(f"{what} needs features, and a precomputed input has only distances.")


@dataclass(frozen=True)
class Request:
    """The options of `embedlens.options`, sorted by the stage that takes them."""

    reading: dict[str, Any]  # arguments of io.read
    joining: dict[str, Any]  # arguments of io.annotate
    reference: ReferenceOptions
    scoring: ScoringOptions
    is_graph: bool  # the input is distances, with no features
    seeds: int | None = None  # None is `seed_count`
    rng: int = 0  # the first seed; the others follow it
    score_against: str = "reference"
    color: tuple[str, ...] = ()
    check: tuple[tuple[str, str], ...] = ()
    layouts: dict[str, Any] = field(default_factory=dict)  # made elsewhere: arrays, files or obsm keys
    stored_layouts: bool = False  # whether those in obsm join them
    before_pca: bool = False  # a study's default: the reference is the matrix before PCA

    def __post_init__(self) -> None:
        if self.seeds is not None:
            check_number("The number of seeds", self.seeds, 1, MAX_SEEDS, whole=True)
        check_choice("score_against", self.score_against, ("reference", "features"))
        needs_features = {
            "Checking two groups": self.check,
            "Scoring against the features": self.score_against == "features",
            "Preprocessing": replace(self.reference, neighbors_key=None, batch=None) != ReferenceOptions(),
        }
        for what, is_asked in needs_features.items():
            if self.is_graph and is_asked:
                raise without_features(what)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Request":
        """From the flat names that `compare` takes. None stands for the default, or for a fresh seed."""
        given = {name: value for name, value in options.items() if value is not None}
        check_choice("metric", given.get("metric", PRECOMPUTED), (*METRICS, PRECOMPUTED))
        given["is_graph"] = given.get("metric") == PRECOMPUTED
        if given["is_graph"]:
            del given["metric"]
        for name in ("features", "annotations", "color"):
            given[name] = _names(given.get(name, ()))
        if isinstance(pairs := given.get("pairs"), str) and "." in pairs:
            given["pairs"] = Path(pairs)
        given["check"] = _pairs_of_groups(given.get("check", ()))
        given["layouts"] = _named_layouts(given.get("layouts", {}))
        given["rng"] = as_seed(options.get("rng", 0))

        def taken(keywords: type) -> dict[str, Any]:
            return {name: given.pop(name) for name in keywords.__annotations__ if name in given}

        return cls(
            reading=taken(ReadingKeywords),
            joining=taken(AnnotationKeywords),
            reference=ReferenceOptions(**taken(ReferenceKeywords)),
            scoring=ScoringOptions(**taken(ScoringKeywords)),
            **{each.name: given[each.name] for each in fields(cls) if each.name in given},
        )

    def to_dict(self) -> dict[str, Any]:
        """The flat names again, as JSON values. Annotations and layouts are stored as data instead."""
        flat = {name: getattr(self, name) for name in ("seeds", "rng", "score_against", "color", "check")}
        flat |= self.reading | vars(self.scoring)
        flat |= {name: getattr(self.reference, name) for name in ReferenceKeywords.__annotations__}
        if self.is_graph:
            flat["metric"] = PRECOMPUTED
        if not isinstance(self.scoring.pairs, str):
            flat["pairs"] = "list"  # which is among the scores' samples
        return {name: np.array(value).tolist() for name, value in flat.items()}

    @property
    def chooses_cells(self) -> bool:
        """Whether some of the input's cells may be left out."""
        chosen = self.reference
        return any((chosen.subset, chosen.exclude, chosen.min_genes, chosen.max_mito is not None))

    def seeds_for(self, n_cells: int) -> tuple[int, ...]:
        return tuple(range(self.rng, self.rng + (self.seeds or seed_count(n_cells))))


def named_methods(methods: Methods) -> dict[str, Method]:
    """From names, recipes, or a mapping of new names to either."""
    if isinstance(methods, Mapping):
        chosen = [recipe(method, name=str(name)) for name, method in methods.items()]
    else:
        methods = methods.split(",") if isinstance(methods, str) else methods
        chosen = [recipe(method) for method in (methods if isinstance(methods, Iterable) else [methods])]
    check_layout_names([each.name for each in chosen])
    for each in chosen:
        check_plane(each)
    return {each.name: each for each in chosen}


def check_plane(method: Method) -> None:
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


def _named_layouts(layouts: Any) -> dict[str, Any]:
    if not isinstance(layouts, Mapping):
        raise InputError('layouts must be a dict that names them, such as {"mine": coordinates}.')
    return {str(name): source for name, source in layouts.items()}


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
