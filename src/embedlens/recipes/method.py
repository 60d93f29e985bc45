"""What every kind of method offers: settings by flat name, a stored form, a key, and a layout."""

import hashlib
import json
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from embedlens.engine.parts import REGISTRY, is_built_in, registered_name
from embedlens.engine.problem import Term
from embedlens.errors import InputError, check_choice, check_number
from embedlens.neighbors import Neighbors
from embedlens.numerics.progress import Progress
from embedlens.numerics.space import Space
from embedlens.recipes.points import Points

MAX_COMPONENTS = 100


@dataclass(frozen=True)
class Method:
    """A way to lay cells out. `Recipe` is the kind that is made of forces.

    Another kind is a subclass whose fields are its settings, with `neighbors_needed` and `run`, registered
    as a "kind".
    """

    name: str
    _: KW_ONLY
    n_components: int = 2
    max_columns: int | None = None  # wider input is cut to this many PCs before its neighbours are found

    is_random: ClassVar[bool] = True  # whether another seed gives another layout
    is_linear: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_number("n_components", self.n_components, 1, MAX_COMPONENTS, whole=True)
        if self.max_columns is not None:
            check_number("max_columns", self.max_columns, 1, 10**6, whole=True)

    @property
    def needs_features(self) -> bool:
        """Whether a neighbour graph alone is too little."""
        return False

    def neighbors_needed(self, n: int) -> int:
        """How many of each cell's nearest others a layout of n distinct cells reads."""
        return 0

    def for_size(self, n: int) -> Self:
        """With the settings that n distinct cells allow."""
        return self

    def run(self, features: Space | None, neighbors: Neighbors, seed: int, progress: Progress) -> np.ndarray:
        """A position for each row of `neighbors`, which is as wide as `neighbors_needed` asked."""
        raise NotImplementedError

    def fit(
        self, points: Points, neighbors: Neighbors | None, seed: int, progress: Progress
    ) -> tuple[np.ndarray, Self]:
        """The positions from `run`, and the settings as they were used."""
        assert neighbors is not None
        n = len(neighbors)
        used = self.for_size(n)
        return used.run(points.space_for(n), neighbors.trim(used.neighbors_needed(n)), seed, progress), used

    def placing_terms(self) -> list[Term]:
        """What moves a new cell over the finished layout. With none, it goes to its neighbours' mean."""
        return []

    def with_settings(self, **settings: Any) -> Self:
        """A copy with other values."""
        for key in settings:
            if key != "name":
                check_choice(
                    f"{self.name} setting", key, [each for each in settings_of(self) if each != "name"]
                )
        return with_values(self, settings)

    def to_dict(self) -> dict[str, Any]:
        """Every setting by its flat name, as JSON values."""
        return as_json({"name": self.name, "kind": registered_name("kind", self)} | settings_of(self))

    @staticmethod
    def from_dict(settings: dict[str, Any]) -> Any:
        """The method, of whichever kind, that `to_dict` gave these settings in any version."""
        kind = settings.get("kind", "pca" if settings.get("forces", "") is None else "forces")
        if kind not in REGISTRY["kind"]:
            raise not_stored(settings["name"])
        chosen: Any = REGISTRY["kind"][kind]
        return chosen.from_stored(settings)

    @classmethod
    def from_stored(cls, settings: dict[str, Any]) -> Self:
        return with_values(cls(settings["name"]), settings)

    def key(self) -> str | None:
        """A text that is equal only for methods that lay out alike. None if a user's own code takes part."""
        if not is_built_in(type(self)):
            return None
        return hashlib.sha256(json.dumps(self.to_dict(), sort_keys=True).encode()).hexdigest()


def settings_of(part: Any) -> dict[str, Any]:
    """A dataclass's fields. A user's part need not be one."""
    if not is_dataclass(part):
        return {}
    return {item.name: getattr(part, item.name) for item in fields(part) if item.init}


def with_values(part: Any, settings: dict[str, Any]) -> Any:
    """The part, with those of the settings that are its own."""
    own = {key: settings[key] for key in settings_of(part) if key in settings}
    if not own:
        return part
    for item in fields(part):
        value = own.get(item.name, False)
        if item.type is bool and not isinstance(value, bool | np.bool_):
            raise InputError(f"{item.name} must be true or false, not {value!r}.")
        if isinstance(value, list) and item.name != "init":
            own[item.name] = tuple(value)
    return replace(part, **own)


def as_json(settings: dict[str, Any]) -> dict[str, Any]:
    """Numbers, texts and lists of them. Anything else, which only a user's part holds, gives its type."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, np.generic):
            return value.item()
        return value if value is None or isinstance(value, str | int | float) else type(value).__name__

    return {key: plain(value) for key, value in settings.items()}


def not_stored(name: str) -> InputError:
    return InputError(
        f"The recipe {name!r} had a start, terms or other parts of its own, which are not stored. "
        "Run the script that made it again."
    )
