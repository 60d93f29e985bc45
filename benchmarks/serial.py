"""Each method's gain from a second thread, and how much of it could not be spread over sixteen cores.

python -m benchmarks.serial [--methods umap,tsne,pacmap] [DATA...]

For the serial share, work is cut as for sixteen threads and timed on one. The bound is the total over the
critical path. It takes a kernel's tiles as equally long, and ignores memory bandwidth and the GIL, so a real
machine stays under it.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import embedlens as el
from benchmarks.data import load
from benchmarks.harness import print_table, race
from embedlens.engine import loop
from embedlens.engine.workers import Team, board, team, workers
from embedlens.numerics import threads

CORES = 16
SIDE_CORES = team.side_threads(CORES)


class Stopwatch:
    """Stands in for the pool and for the loop's workers, and adds up the time that they would have saved."""

    saved, cores = 0.0, CORES

    def path(self, job):
        """A job's result, and the length of its critical path."""
        began, saved_before = time.perf_counter(), self.saved
        result = job()
        return result, time.perf_counter() - began - (self.saved - saved_before)

    def parallel_map(self, function, items):
        cores = threads.thread_count()
        with threads.use_threads(1):
            timed = [self.path(partial(function, item)) for item in items]
        paths = [path for _, path in timed]
        self.saved += sum(paths) - max([sum(paths) / cores, *paths])
        return [result for result, _ in timed]

    def post(self, posted, start, stop):
        tiles = -(-(stop - start) // posted[board.GRAIN_SIZE])
        self.saved += self.path(partial(board.post, posted, start, stop))[1] * (
            1 - 1 / min(tiles, self.cores)
        )

    def meanwhile(self, side_job, main_job):
        """The side job's cores join the main job when they are done."""
        main = self.path(main_job)[1]
        self.cores = SIDE_CORES
        side = self.path(side_job)[1]
        self.cores = CORES
        self.saved += main + side - max(side, main + side * SIDE_CORES / CORES)

    def run(self, job):
        real = threads.parallel_map
        with ExitStack() as patches:
            for module in list(sys.modules.values()):
                if module.__name__.startswith("embedlens.") and vars(module).get("parallel_map") is real:
                    patches.enter_context(patch.object(module, "parallel_map", self.parallel_map))
            patches.enter_context(patch.object(loop, "workers", lambda _: workers(1)))
            patches.enter_context(patch.object(team, "post", self.post))
            patches.enter_context(patch.object(Team, "meanwhile", self.meanwhile))
            return self.path(job)[1]


def row(name, method, repeats):
    X, watch = load(name)[0], Stopwatch()
    el.embed(X[:20_000], method)
    timings = race({n: partial(el.embed, X, method, n_jobs=n) for n in (1, 2)}, repeats, warm_up=False)
    path = watch.run(partial(el.embed, X, method, n_jobs=CORES))
    bound = (path + watch.saved) / path
    serial = (CORES / bound - 1) / (CORES - 1)  # Amdahl's law, solved for the serial share
    return {
        "data": name,
        "method": method,
        "one thread, s": timings[1].seconds,
        "two over one": f"{timings[1].seconds / timings[2].seconds:.2f}×",
        "serial share": f"{serial:.0%}",
        "bound on 16 cores": f"{bound:.1f}×",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["fashion50"])
    parser.add_argument("--methods", default="umap,tsne,pacmap,balanced")
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    print_table(
        row(name, method, asked.repeats) for name in asked.data for method in asked.methods.split(",")
    )
