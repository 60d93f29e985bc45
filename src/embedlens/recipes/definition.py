"""A method, as a frozen choice of parts."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from embedlens.engine import Adam, BinaryGraph, EdgeSGD, FuzzyGraph, Momentum, PerplexityGraph, Start, Term
from embedlens.engine.graphs import SMALL_DATA, Graph
from embedlens.errors import InputError, check_choice, check_number
from embedlens.recipes.forces import Forces, PacmapForces, TrimapForces, TsneForces, UmapForces

# The settings that swap a whole part: setting -> (the Recipe's field, {value: class}).
_SELECTORS: dict[str, tuple[str, dict[str, type]]] = {
    "weights": ("graph", {"fuzzy": FuzzyGraph, "binary": BinaryGraph, "perplexity": PerplexityGraph}),
    "forces": (
        "forces",
        {"umap": UmapForces, "pacmap": PacmapForces, "tsne": TsneForces, "trimap": TrimapForces},
    ),
    "optimizer": ("optimizer", {"adam": Adam, "momentum": Momentum, "sgd": EdgeSGD}),
}
_PARTS = ("start", "graph", "forces", "optimizer")
_CARRIED_OVER = ("n_neighbors", "scaled_neighbors")  # when one graph replaces another
MAX_COMPONENTS = 100


@dataclass(frozen=True)
class Recipe:
    """Change one with `dataclasses.replace`, or by flat names with `with_settings`.

    With no forces, the layout is the start itself: that is PCA.
    """

    name: str
    graph: Graph = field(default_factory=FuzzyGraph)
    start: Start = field(default_factory=Start)
    forces: Forces | None = field(default_factory=UmapForces)
    optimizer: Adam | Momentum | EdgeSGD = field(default_factory=Adam)
    n_components: int = 2
    n_epochs: int | None = None  # None is UMAP's rule: 500, or 200 above 10,000 cells; 200 more with densMAP
    max_columns: int | None = None  # wider input is cut to this many PCs before its neighbours are found
    exaggeration: float = 1.0  # multiplies attraction
    early_exaggeration: float = 1.0  # replaces it in the first `early_epochs`
    early_epochs: int = 0
    mid_near_ratio: float = 0.0  # mid-near pairs for each neighbour
    mid_near_from: str = "input"  # or "start"
    mid_near_weight: float = 1.0
    phase_epochs: tuple[int, int] | None = None  # PaCMAP's first two phases; None is 2/9 of the epochs each
    anchor: float = 0.0  # strength of a pull toward the start
    dens_lambda: float = 0.0  # strength of densMAP's term
    dens_frac: float = 0.3  # the last share of the epochs, in which that term acts
    extra_terms: tuple[Term, ...] = ()

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combination()

    @property
    def is_random(self) -> bool:
        """Whether another seed gives another layout."""
        return self.forces is not None

    @property
    def needs_features(self) -> bool:
        """Whether a neighbour graph alone is too little."""
        return self.forces is None or isinstance(self.forces, TrimapForces)

    def with_settings(self, **settings: Any) -> Self:
        """A copy with other parts or values. Any field of the recipe or of its parts can be named.

        >>> Recipe("mine").with_settings(weights="binary", min_dist=0.3).graph
        BinaryGraph(n_neighbors=15, scaled_neighbors=False, mutual_twice=False)
        """
        settings = {
            key: tuple(value) if isinstance(value, list) and key != "init" else value
            for key, value in settings.items()
        }
        changes = {"name": settings.pop("name", self.name)}
        if self.forces is None:
            for key in settings:
                check_choice(f"{self.name} setting", key, ("n_components",))
            return replace(self, **changes, **settings)
        parts = {part: getattr(self, part) for part in _PARTS}
        for selector, (part, classes) in _SELECTORS.items():
            if selector in settings:
                parts[part] = _swapped(parts[part], selector, settings.pop(selector), classes)
        known = [
            *_SELECTORS,
            *_own_fields(),
            *(item.name for part in parts.values() for item in fields(part)),
        ]
        for key in settings:
            _check_known(key, known, self.name)
        for part, value in parts.items():
            changes[part] = replace(value, **_picked(value, settings))
        return replace(self, **changes, **settings)

    def to_dict(self) -> dict[str, Any]:
        """Every setting by its flat name, as JSON values."""
        if self.forces is None:
            return {"name": self.name, "forces": None, "n_components": self.n_components}
        settings: dict[str, Any] = {"name": self.name}
        for selector, (part, classes) in _SELECTORS.items():
            settings[selector] = next(
                key for key, kind in classes.items() if isinstance(getattr(self, part), kind)
            )
        for part in _PARTS:
            settings |= {
                item.name: getattr(getattr(self, part), item.name) for item in fields(getattr(self, part))
            }
        settings |= {name: getattr(self, name) for name in _own_fields()}
        settings |= {
            "init": self.start.kind,
            "extra_terms": [type(term).__name__ for term in self.extra_terms],
        }
        return {key: np.array(value).tolist() for key, value in settings.items()}

    @classmethod
    def from_dict(cls, settings: dict[str, Any]) -> Self:
        if settings.get("init") == "given" or settings.get("extra_terms"):
            raise InputError(
                f"The recipe {settings['name']!r} had a start or terms of its own, which are not stored. "
                "Run the script that made it again."
            )
        if settings.get("forces", "") is None:
            return cls(settings["name"], forces=None, n_components=settings["n_components"])
        return cls(settings["name"]).with_settings(**settings)

    def for_size(self, n: int) -> Self:
        """With the neighbours that n distinct cells allow, and the number of epochs settled."""
        if self.forces is None:
            return self
        room = n
        if isinstance(self.forces, PacmapForces) and self.forces.far_pairs == "fixed":
            room = max(2, 1 + int((n - 1) / (1 + self.forces.far_ratio + self.mid_near_ratio)))
        usual_epochs = (500 if n <= SMALL_DATA else 200) + 200 * (self.dens_lambda > 0)
        n_epochs = usual_epochs if self.n_epochs is None else self.n_epochs
        return replace(self, graph=self.graph.for_size(room), n_epochs=n_epochs)

    def after_cut(self) -> Self:
        """What is left to do once the input has been cut to `max_columns`."""
        size = self.start.init_size * self.start.init_gain_if_cut
        return self.with_settings(max_columns=None, init_size=size, init_gain_if_cut=1.0)

    def _check_values(self) -> None:
        check_number("n_components", self.n_components, 1, MAX_COMPONENTS, whole=True)
        for name, low in ("n_epochs", 0), ("max_columns", 1):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), low, 10**6, whole=True)
        check_number("early_epochs", self.early_epochs, 0, whole=True)
        for name in "exaggeration", "early_exaggeration", "mid_near_ratio", "mid_near_weight", "dens_lambda":
            check_number(name, getattr(self, name), 0, 1000)
        check_number("anchor", self.anchor, 0, 1)
        check_number("dens_frac", self.dens_frac, 0, 1)
        check_choice("mid_near_from", self.mid_near_from, ("input", "start"))
        if self.phase_epochs is not None:
            if np.shape(self.phase_epochs) != (2,):
                raise InputError(
                    f"phase_epochs must be two numbers, such as 100,100, not {self.phase_epochs!r}."
                )
            for length in self.phase_epochs:
                check_number("phase_epochs", length, 0, whole=True)

    def _check_combination(self) -> None:
        is_sampled = isinstance(self.forces, UmapForces) or getattr(self.forces, "far_pairs", "") == "sampled"
        has_more = self.mid_near_ratio or self.anchor or self.dens_lambda or self.extra_terms
        uses_start = self.anchor or (self.mid_near_ratio and self.mid_near_from == "start")
        if isinstance(self.optimizer, EdgeSGD) and (has_more or not is_sampled):
            raise InputError(
                "Per-edge SGD fires edges and sampled negatives only. It cannot carry t-SNE's field, fixed "
                "far pairs, triplets, mid-near pairs, an anchor or a density term. Use optimizer=adam."
            )
        if isinstance(self.forces, TsneForces) and self.n_components > 3:
            raise InputError("t-SNE has at most 3 components. Use UMAP or PaCMAP for more.")
        if isinstance(self.forces, TrimapForces) and not self.graph.scaled_neighbors:
            raise InputError("TriMap weighs its triplets by local scale, so it needs scaled_neighbors=true.")
        if uses_start and self.start.kind == "random":
            raise InputError(
                "A random start has no structure to anchor to or to draw mid-near pairs from. "
                "Use init=pca or init=spectral."
            )


def _own_fields() -> list[str]:
    return [item.name for item in fields(Recipe) if item.name not in (*_PARTS, "name")]


def _swapped(old: Any, selector: str, choice: Any, classes: dict[str, type]) -> Any:
    check_choice(selector, choice, classes)
    if isinstance(old, classes[choice]):
        return old
    carried = {name: getattr(old, name) for name in _CARRIED_OVER if hasattr(old, name)}
    return classes[choice](**_picked(classes[choice], carried))


def _picked(part: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Take a part's own settings out of `settings`."""
    own = {item.name: settings.pop(item.name) for item in fields(part) if item.name in settings}
    for item in fields(part):
        if item.type is bool and not isinstance(own.get(item.name, False), bool | np.bool_):
            raise InputError(f"{item.name} must be true or false, not {own[item.name]!r}.")
    return own


def _check_known(key: str, known: list[str], name: str) -> None:
    if key in known:
        return
    for selector, (_, classes) in _SELECTORS.items():
        for choice, kind in classes.items():
            if key in (item.name for item in fields(kind)):
                raise InputError(
                    f"{key} belongs to {selector}={choice}, which the recipe {name!r} does not use."
                )
    check_choice("setting", key, known)
