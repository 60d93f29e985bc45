"""On a first run, other processes compile the later stages' kernels while this one works on the earlier.

numba compiles one kernel at a time in a process. The others leave theirs in its cache on disk, so a result
never depends on them: whatever they have not finished is compiled here.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

import embedlens as el
from embedlens.measures import score_layouts
from embedlens.measures.rank_kernels import count_nearer
from embedlens.numerics.jit import awaits_compilation
from embedlens.numerics.space import Space
from embedlens.numerics.threads import thread_count, use_threads

# With too few cores for a process each, the first ones come first: they take longest to compile.
_STAGES = ("tsne", "scores", "balanced", "pacmap", "umap")
_CELLS, _NEIGHBORS = 2500, 90  # enough for the kernels that large data runs


@contextmanager
def compiling_ahead(n_jobs: int | None) -> Iterator[None]:
    with use_threads(n_jobs):
        count = min(thread_count() - 1, len(_STAGES)) if awaits_compilation(count_nearer) else 0
    helpers = []
    try:
        with suppress(OSError):  # no more processes are allowed
            for first in range(count):
                command = [sys.executable, "-P", "-m", __name__, *_STAGES[first::count]]
                mute = subprocess.DEVNULL
                helpers.append(subprocess.Popen(command, stdin=mute, stdout=mute, stderr=mute))
        yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def run_stage(stage: str) -> None:
    """On made-up cells, whose graph is given so that the search is not compiled twice."""
    X = np.random.default_rng(0).standard_normal((_CELLS, 10), np.float32)
    if stage == "scores":
        score_layouts(Space.of(X), {"layout": X[:, :2]}, labels=X[:, 0] > 0)
        return
    steps = np.arange(1, _NEIGHBORS + 1)
    indices = (np.arange(_CELLS)[:, None] + steps) % _CELLS
    graph = el.Neighbors.from_arrays(indices, np.broadcast_to(steps, indices.shape))
    el.embed(X, stage, neighbors=graph, n_epochs=20, n_jobs=None)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with use_threads(1):
            run_stage(name)
