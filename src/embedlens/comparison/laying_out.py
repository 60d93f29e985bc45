"""Every seed of every method, over as few neighbour searches as will serve them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from embedlens.comparison.executors import Task
from embedlens.comparison.runner import Runner
from embedlens.neighbors import SHARED_K, Neighbors
from embedlens.numerics.progress import Progress
from embedlens.recipes import Method, Points, Recipe, find_neighbors, lay_out
from embedlens.results import Layout

SMALL = 20_000  # cells; up to here a thread a layout beats all threads on one layout


@dataclass(frozen=True)
class SharedPoints:
    points: Points
    fingerprint: str  # of the reference that the points are
    neighbors: Neighbors | None = None  # the graph that layouts share, if it is given or already found


def lay_out_all(
    source: SharedPoints, methods: Mapping[str, Method], seeds: tuple[int, ...], runner: Runner
) -> dict[str, Layout]:
    """Each method's layouts. They are the same whichever other methods there are, and wherever they run."""
    layouts = {}
    for (columns, _), group in _by_search(source, methods).items():
        runs = [
            (name, seed)
            for name, method in group.items()
            for seed in seeds[: None if method.is_random else 1]
        ]
        keys = [_key(methods[name], source.fingerprint, seed) for name, seed in runs]
        titles = [f"Laying out {name}" for name, _ in runs]
        arguments: tuple[object, object] = (None, None)
        if not all(map(runner.has_kept, titles, keys)):
            arguments = _searched(source, columns, group, runner)
        tasks = [
            Task(title, _lay_out, (*arguments, methods[name], seed), key)
            for (name, seed), title, key in zip(runs, titles, keys, strict=True)
        ]
        is_serial = len(source.points) <= SMALL or any(map(_has_one_thread, group.values()))
        done = runner.run_all(tasks, side_by_side=is_serial and len(seeds) > 1)
        for name in group:
            layouts[name] = _joined(
                [layout for layout, run in zip(done, runs, strict=True) if run[0] == name]
            )
    return {name: layouts[name] for name in methods}


def _by_search(
    source: SharedPoints, methods: Mapping[str, Method]
) -> dict[tuple[int | None, int], dict[str, Method]]:
    """Methods share a search if they see the same columns, and need SHARED_K neighbours at most."""
    points = source.points
    groups: dict[tuple[int | None, int], dict[str, Method]] = defaultdict(dict)
    for name, method in methods.items():
        is_cut = points.space is not None and (method.max_columns or np.inf) < points.space.n_features
        width = max(SHARED_K, method.neighbors_needed(points.n_distinct))
        groups[method.max_columns if is_cut else None, width][name] = method
    return groups


def _searched(
    source: SharedPoints, columns: int | None, methods: Mapping[str, Method], runner: Runner
) -> tuple[object, object]:
    """The points and neighbours that these methods lay out, as the executor passes them to tasks."""
    points, neighbors = source.points.cut(columns), source.neighbors
    needed = max(method.neighbors_needed(points.n_distinct) for method in methods.values())
    is_served = neighbors is not None and columns is None and needed <= neighbors.k
    shared = runner.executor.share(points)
    if needed and not is_served:
        task = Task(
            "Finding neighbours", find_neighbors, (shared, needed), (source.fingerprint, columns, needed)
        )
        (neighbors,) = runner.run_all([task])
    return shared, runner.executor.share(neighbors)


def _has_one_thread(method: Method) -> bool:
    return isinstance(method, Recipe) and method.optimizer.is_per_edge


def _key(method: Method, fingerprint: str, seed: int) -> tuple[str, str, int] | None:
    """None for a method with parts of the user's own, whose code no key can capture."""
    key = method.key()
    return None if key is None else (key, fingerprint, seed)


def _lay_out(
    points: Points, neighbors: Neighbors | None, method: Method, seed: int, progress: Progress
) -> Layout:
    embedding = lay_out(points, neighbors, method, seed, progress)
    seeds = (seed,) if method.is_random else ()
    return Layout(embedding.coordinates[None], seeds, method.name, embedding.settings)


def _joined(seeds: list[Layout]) -> Layout:
    coordinates = np.concatenate([layout.coordinates for layout in seeds])
    numbers = tuple(number for layout in seeds for number in layout.seeds)
    return Layout(coordinates, numbers, seeds[0].method, seeds[0].settings)
