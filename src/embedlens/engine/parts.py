"""What the parts of a method have in common, and the registry that gives them names.

A part is a frozen dataclass. Its fields are its settings, which users name without naming the part.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

from embedlens.engine.problem import Problem, Term

Settings = Mapping[str, Any]  # every setting of a recipe, by its flat name
Class = TypeVar("Class", bound=type)

# For each setting that chooses a class, its values. A regularizer is listed under its strength's setting.
REGISTRY: dict[str, dict[str, type]] = {
    "kind": {},
    "weights": {},
    "forces": {},
    "optimizer": {},
    "regularizer": {},
}


def register(selector: str, name: str) -> Callable[[Class], Class]:
    """Make `selector=name` choose the decorated class, as in `forces="umap"`."""

    def add(kind: Class) -> Class:
        REGISTRY[selector][name] = kind
        return kind

    return add


def registered_name(selector: str, part: object) -> str:
    """The name of the part's own class. A subclass does not inherit it, and gets its Python name."""
    names = {kind: name for name, kind in REGISTRY[selector].items()}
    return names.get(type(part), f"{type(part).__module__}.{type(part).__qualname__}")


def is_built_in(definition: Any) -> bool:
    """Whether a class or function is the package's own, so that the package's version pins its code."""
    return definition.__module__.startswith("embedlens.")


@dataclass(frozen=True)
class Part:
    """Validate single values in `__post_init__`. The defaults below suit most parts."""

    inherited: ClassVar[tuple[str, ...]] = ()  # settings that it takes over from the recipe that it joins

    @property
    def needs_features(self) -> bool:
        """Whether a neighbour graph alone is too little."""
        return False

    @property
    def partners_per_neighbor(self) -> float:
        """How many non-neighbours it pairs a cell with, for each neighbour. Small inputs must leave room."""
        return 0.0

    @property
    def allows_edge_sgd(self) -> bool:
        """False if it adds any force but an attraction along edges and sampled negatives."""
        return True

    def check(self, settings: Settings) -> None:
        """Raise InputError if this part cannot work with the recipe's other settings."""

    def unused(self, settings: Settings) -> dict[str, str]:
        """The settings that cannot take effect in this recipe, each with the reason."""
        return {}

    def without_features(self) -> Self:
        """This part, for input that is only a neighbour graph."""
        return self


@dataclass(frozen=True)
class Regularizer(Part):
    """A term that any forces can be given. Register it under the setting that is its strength.

    A recipe gains it when that setting is given, and loses it when the setting is 0.
    """

    extra_epochs: ClassVar[int] = 0  # added to the default number

    @property
    def allows_edge_sgd(self) -> bool:
        return False

    def term(self, problem: Problem, settings: Settings) -> Term:
        raise NotImplementedError
