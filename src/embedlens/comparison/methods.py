"""Which of the methods a comparison runs."""

from embedlens.comparison.request import without_features
from embedlens.errors import InputError
from embedlens.findings import Evidence, is_continuum
from embedlens.neighbors import Neighbors
from embedlens.recipes import METHODS, Method

TRAJECTORY_METHODS = ("phate", "forceatlas2")


def methods_to_run(
    methods: dict[str, Method], graph: Neighbors | None, evidence: Evidence | None, *, are_defaults: bool
) -> tuple[dict[str, Method], list[str]]:
    """With notes on what was left out or added. `graph` is the input, if that is a graph alone."""
    if graph is not None:
        return _possible_on_graph(graph, methods, are_defaults=are_defaults)
    if are_defaults and evidence is not None and is_continuum(evidence):
        added = {name: METHODS[name] for name in TRAJECTORY_METHODS}
        return methods | added, ["The cells form a continuum, so PHATE and ForceAtlas2 join the comparison."]
    return methods, []


def _possible_on_graph(
    graph: Neighbors, methods: dict[str, Method], *, are_defaults: bool
) -> tuple[dict[str, Method], list[str]]:
    """A method that the graph cannot serve is an error if it was chosen, and else left out with a note."""
    possible, notes = {}, []
    for name, method in methods.items():
        needed = method.neighbors_needed(len(graph))
        if not method.needs_features and needed <= graph.k:
            possible[name] = method
            continue
        lack = f"{name} needs {needed} neighbours a cell with its settings, and the graph has {graph.k}."
        error = without_features(name) if method.needs_features else InputError(lack)
        if not are_defaults:
            raise error
        notes.append(f"Left out: {error}")
    if methods and not possible:
        raise InputError(f"No default method can run on a graph of {graph.k} neighbours. Build a wider one.")
    return possible, notes
