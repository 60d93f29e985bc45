"""The built-in methods by name, and settings from text."""

from collections.abc import Iterable
from typing import Any

from embedlens.engine.parts import REGISTRY
from embedlens.errors import InputError, check_choice
from embedlens.recipes.method import Method
from embedlens.recipes.methods.balanced import BALANCED
from embedlens.recipes.methods.forceatlas2 import FORCEATLAS2
from embedlens.recipes.methods.pacmap import LOCALMAP, PACMAP
from embedlens.recipes.methods.pca import PCA_METHOD
from embedlens.recipes.methods.phate import PHATE
from embedlens.recipes.methods.trimap import TRIMAP
from embedlens.recipes.methods.tsne import MULTISCALE, TSNE
from embedlens.recipes.methods.umap import DENSMAP, UMAP

_BUILT_IN = (
    PCA_METHOD,
    TSNE,
    UMAP,
    PACMAP,
    BALANCED,
    LOCALMAP,
    DENSMAP,
    TRIMAP,
    MULTISCALE,
    PHATE,
    FORCEATLAS2,
)

METHODS: dict[str, Method] = {method.name: method for method in _BUILT_IN}
DEFAULT_METHODS = ("pca", "tsne", "umap", "pacmap", "balanced")


def recipe(method: str | Method, /, **settings: Any) -> Any:
    """A built-in method by name ("t-SNE" and "tsne" alike) or a given one, with any settings changed.

    The result is a `Recipe`, unless the method is of another kind, as PCA is.
    """
    if not isinstance(method, Method):
        name = str(method).strip().lower().replace("-", "")
        check_choice("method", name if name in METHODS else method, METHODS)
        method = METHODS[name]
    return method.with_settings(**settings) if settings else method


def changed_settings(settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The built-in method nearest to these settings, and those that differ from its own.

    >>> changed_settings(recipe("umap", name="tight", min_dist=0).to_dict())
    ('umap', {'min_dist': 0})
    """

    def changes(name: str) -> dict[str, Any]:
        own = METHODS[name].to_dict()
        turned_off = {key: 0 for key in REGISTRY["regularizer"] if key in own and key not in settings}
        return turned_off | {
            key: value for key, value in settings.items() if key != "name" and value != own.get(key)
        }

    nearest = min(METHODS, key=lambda name: len(changes(name)))
    return nearest, changes(nearest)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read KEY=VALUE texts. Commas make a tuple.

    >>> parse_settings(["min-dist=.3", "init=PCA", "perplexity=10,50", "phased=False"])
    {'min_dist': 0.3, 'init': 'pca', 'perplexity': (10, 50), 'phased': False}
    """
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (key.strip() and equals and text.strip()):
            raise InputError(f"A setting is written KEY=VALUE, such as min_dist=0.3, not {assignment!r}.")
        values = tuple(_parse_value(part.strip()) for part in text.split(","))
        settings[key.strip().lower().replace("-", "_")] = values if len(values) > 1 else values[0]
    return settings


def _parse_value(text: str) -> Any:
    for number in int, float:
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text.lower())
