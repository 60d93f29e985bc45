"""A force layout, as a frozen choice of parts."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from embedlens.engine import (
    STARTS,
    Adam,
    Affinities,
    Exaggeration,
    FuzzyGraph,
    GraphRule,
    Optimizer,
    Part,
    Problem,
    Regularizer,
    Start,
    Term,
    register,
)
from embedlens.engine.graphs import SMALL_DATA
from embedlens.engine.parts import REGISTRY, is_built_in, registered_name
from embedlens.errors import InputError, check_choice, check_number
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.recipes.forces import Forces, UmapForces
from embedlens.recipes.method import Method, as_json, not_stored, settings_of, with_values
from embedlens.recipes.points import Points

_SELECTORS = {"weights": "graph", "forces": "forces", "optimizer": "optimizer"}  # setting: the part it swaps
_PARTS = ("start", "graph", "forces", "optimizer", "exaggeration")
_OWN_SETTINGS = ("name", "n_components", "n_epochs", "max_columns", "extra_terms")


@register("kind", "forces")
@dataclass(frozen=True)
class Recipe(Method):
    """Swap parts with `dataclasses.replace`, or change any setting by its flat name with `with_settings`."""

    graph: GraphRule = field(default_factory=FuzzyGraph)
    start: Start = field(default_factory=Start)
    forces: Forces = field(default_factory=UmapForces)
    optimizer: Optimizer = field(default_factory=Adam)
    exaggeration: Exaggeration = field(default_factory=Exaggeration)
    regularizers: tuple[Regularizer, ...] = ()
    extra_terms: tuple[Term, ...] = ()
    n_epochs: int | None = None  # None is 250, or 200 above 10,000 cells

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_epochs is not None:
            check_number("n_epochs", self.n_epochs, 0, 10**6, whole=True)
        if not isinstance(self.exaggeration, Exaggeration):  # `replace(recipe, exaggeration=4)`
            raise InputError("Change exaggeration with recipe.with_settings(exaggeration=...).")
        fits_edge_sgd = not self.extra_terms and all(part.allows_edge_sgd for part in self._parts())
        if self.optimizer.is_per_edge and not fits_edge_sgd:
            raise InputError(
                "Per-edge SGD fires edges and sampled negatives only. It cannot carry t-SNE's field, fixed "
                "far pairs, triplets, mid-near pairs, an anchor or a density term. Use optimizer=adam."
            )
        settings = self.to_dict()
        for part in self._parts():
            part.check(settings)

    @property
    def needs_features(self) -> bool:
        return any(part.needs_features for part in self._parts())

    def neighbors_needed(self, n: int) -> int:
        return self.for_size(n).graph.neighbors_needed(n)

    def for_size(self, n: int) -> Self:
        """With the neighbours that n distinct cells allow, and the numbers of epochs settled."""
        partners = sum(part.partners_per_neighbor for part in self._parts())
        graph = self.graph.for_size(max(2, 1 + int((n - 1) / (1 + partners))))
        n_epochs = self.n_epochs
        if n_epochs is None:
            n_epochs = (250 if n <= SMALL_DATA else 200) + sum(
                each.extra_epochs for each in self.regularizers
            )
        return replace(
            self, graph=graph, n_epochs=n_epochs, exaggeration=self.exaggeration.for_epochs(n_epochs)
        )

    def fit(
        self, points: Points, neighbors: Neighbors | None, seed: int, progress: Progress
    ) -> tuple[np.ndarray, Self]:
        assert neighbors is not None
        affinities = Affinities.of(neighbors, self.for_size(len(neighbors)).graph)
        return self.fit_affinities(points, affinities, seed, progress)

    def fit_affinities(
        self, points: Points, affinities: Affinities, seed: int, progress: Progress
    ) -> tuple[np.ndarray, Self]:
        """As `fit`, with the graph's work already done."""
        used = self.for_size(len(affinities))._for_input(points, affinities)
        problem = used._problem(points, affinities, seed)
        positions = used.optimizer.run(problem, used.terms(problem), progress)
        if not np.isfinite(positions).all():
            raise InputError(
                f"{self.name} diverged with these settings. Lower its learning_rate or its weights."
            )
        return affinities.to_input_order(positions), used

    def terms(self, problem: Problem) -> list[Term]:
        """The whole objective."""
        settings = self.to_dict()
        added = [regularizer.term(problem, settings) for regularizer in self.regularizers]
        return [*self.forces.terms(problem), *added, *self.extra_terms]

    def placing_terms(self) -> list[Term]:
        return self.forces.placing_terms()

    def with_settings(self, **settings: Any) -> Self:
        """A copy with other parts or values. A setting that would have no effect is refused.

        >>> Recipe("mine").with_settings(weights="binary", min_dist=0.3).graph
        BinaryGraph(scaled_neighbors=False, n_neighbors=15, mutual_twice=False)
        """
        changed = self._changed(settings)
        before, after = self.to_dict(), changed.to_dict()
        unused = _of_absent_parts(after)
        for part in changed._parts():
            unused |= part.unused(after)
        for key, value in as_json(settings).items():
            if key not in unused:
                check_choice("setting", key, [*after, *REGISTRY["regularizer"]])
            elif key not in before or value != before[key]:  # restating a value asks for nothing
                raise InputError(f"The recipe {changed.name!r} does not use {key}={value}: {unused[key]}.")
        return changed

    def to_dict(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"name": self.name}
        for selector, slot in _SELECTORS.items():
            settings[selector] = registered_name(selector, getattr(self, slot))
        for part in self._members():
            settings |= settings_of(part)
        settings |= {name: getattr(self, name) for name in _OWN_SETTINGS}
        # Whatever no setting can choose is listed by its class, and marks the recipe as not stored whole.
        nameless = (self.start, self.exaggeration, *self.regularizers)
        own = [part for part in nameless if type(part) not in (Start, Exaggeration, *_regularizers())]
        extra = [type(each).__name__ for each in (*self.extra_terms, *own)]
        return as_json(settings | {"init": self.start.kind, "extra_terms": extra})

    @classmethod
    def from_stored(cls, settings: dict[str, Any]) -> Self:
        is_named = all(settings[key] in REGISTRY[key] for key in _SELECTORS if key in settings)
        if not is_named or settings.get("init", "pca") not in STARTS or settings.get("extra_terms"):
            raise not_stored(settings["name"])
        return cls(settings["name"])._changed(settings)

    def key(self) -> str | None:
        init, key = self.start.init, super().key()
        definitions: list[Any] = [type(part) for part in self._members()]
        if isinstance(init, str):
            definitions.append(STARTS[init].compute)
        if key is None or self.extra_terms or not all(map(is_built_in, definitions)):
            return None
        if isinstance(init, str):
            return key
        return hashlib.sha256(f"{key} {init.dtype} {init.shape}".encode() + init.tobytes()).hexdigest()

    def _members(self) -> list[Any]:
        return [*(getattr(self, slot) for slot in _PARTS), *self.regularizers]

    def _parts(self) -> list[Part]:
        """The members that have `Part`'s hooks. A user's forces need only `terms`."""
        return [member for member in self._members() if isinstance(member, Part)]

    def _changed(self, settings: dict[str, Any]) -> Self:
        """With those of the settings that some part takes."""
        current = self.to_dict()
        parts = {slot: getattr(self, slot) for slot in _PARTS}
        for selector, slot in _SELECTORS.items():
            if (choice := settings.get(selector, current[selector])) != current[selector]:
                check_choice(selector, choice, REGISTRY[selector])
                parts[slot] = _joining(REGISTRY[selector][choice], current)
        regularizers = [each for each in self.regularizers if type(each) not in _regularizers()]
        for strength, kind in REGISTRY["regularizer"].items():
            present = next((each for each in self.regularizers if type(each) is kind), None)
            if present or strength in settings:
                regularizers.append(present or _joining(kind, current))
        regularizers = [with_values(each, settings) for each in regularizers]
        changes = {name: settings[name] for name in _OWN_SETTINGS if name in settings}
        changes["extra_terms"] = tuple(changes.get("extra_terms", self.extra_terms))
        changes |= {slot: with_values(part, settings) for slot, part in parts.items()}
        return replace(self, **changes, regularizers=tuple(filter(_is_on, regularizers)))

    def _for_input(self, points: Points, affinities: Affinities) -> Self:
        """With the start and the regularizers that this input allows."""
        if points.space is None:
            regularizers = tuple(each.without_features() for each in self.regularizers)
            return replace(self, start=self.start.without_features(), regularizers=regularizers)
        start = self.start.after_cut() if points.n_pcs else self.start
        if start.kind == "spectral" and affinities.components.any():
            start = replace(start, init="pca")  # a graph in pieces says nothing of where the pieces lie
        return replace(self, start=start)

    def _problem(self, points: Points, affinities: Affinities, seed: int) -> Problem:
        assert self.n_epochs is not None
        space, start, count = points.space_for(len(affinities)), self.start, self.n_components
        if not isinstance(start.init, str):
            if start.init.shape != (len(points), count):
                raise InputError(
                    f"The start must be {len(points):,} × {count}, a row for each cell, "
                    f"not {start.init.shape}."
                )
            start = replace(start, init=points.to_graph_rows(start.init, len(affinities)))
        rows = None if space is None else space.fast
        return Problem(
            affinities,
            start.positions(rows, affinities, count, seed),
            self.n_epochs,
            seed,
            features=None if rows is None else lambda: affinities.from_input_order(rows),
            exaggeration=self.exaggeration.schedule(),
        )


def _regularizers() -> list[type]:
    return list(REGISTRY["regularizer"].values())


def _is_on(regularizer: Regularizer) -> bool:
    return getattr(regularizer, registered_name("regularizer", regularizer), None) != 0


def _joining(kind: Any, current: dict[str, Any]) -> Any:
    """A new part, with the values that it takes over from the recipe."""
    return with_values(kind(), {name: current[name] for name in kind.inherited if name in current})


def _of_absent_parts(settings: dict[str, Any]) -> dict[str, str]:
    """The settings of registered parts that a recipe lacks, each with the reason."""
    reasons: dict[str, str] = {}
    for selector in (*_SELECTORS, "regularizer"):
        for name, kind in REGISTRY[selector].items():
            reason = f"it belongs to {selector}={name}" if selector in _SELECTORS else f"{name} is 0"
            for item in fields(kind):
                if item.name not in settings and item.name not in REGISTRY["regularizer"]:
                    reasons.setdefault(item.name, reason)
    return reasons
