"""Lay cells out with several methods, and learn which readings of each picture hold."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Public names load on first use, so that `import embedlens` and `--help` import nothing heavy.
_MODULES = ("datasets", "engine", "io", "measures", "pl", "recipes", "reference", "studies", "tl")
_HOMES = {
    "errors": ("InputError",),
    "reference": ("Reference",),
    "neighbors": ("Neighbors", "nearest_neighbors"),
    "recipes": ("Recipe", "embed"),
    "comparison": ("Comparison", "compare", "load", "replay", "score"),
    "estimators": ("UMAP", "TSNE", "PaCMAP", "LocalMAP", "Balanced", "KNeighborsTransformer"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [*_MODULES, *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOME_OF:
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
