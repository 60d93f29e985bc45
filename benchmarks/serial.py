"""How much of each method could not be spread over sixteen cores. It needs only one core to run.

python -m benchmarks.serial [DATA...]

Work is cut as for sixteen threads, and each piece is timed in turn. The bound is the total over the critical
path. It ignores memory bandwidth and the GIL, so a real machine stays under it.
"""

import sys
import time
from unittest.mock import patch

import embedlens as el
from benchmarks.data import load
from benchmarks.harness import print_table
from embedlens.numerics import threads

CORES = 16


class Stopwatch:
    """Stands in for the pool, and adds up the time that its threads would have saved."""

    saved = 0.0

    def __call__(self, function, items):
        cores, results, paths = threads.thread_count(), [], []
        for item in items:
            began, saved_before = time.perf_counter(), self.saved
            with threads.use_threads(1):
                results.append(function(item))
            paths.append(time.perf_counter() - began - (self.saved - saved_before))
        self.saved += sum(paths) - max([sum(paths) / cores, *paths])
        return results


def row(name, method):
    X, watch = load(name)[0], Stopwatch()
    el.embed(X[:12_000], method, n_epochs=5)
    began = time.perf_counter()
    with patch.object(threads, "parallel_map", watch):
        el.embed(X, method, n_jobs=CORES)
    total = time.perf_counter() - began
    bound = total / (total - watch.saved)
    serial = (CORES / bound - 1) / (CORES - 1)  # Amdahl's law, solved for the serial share
    return {
        "data": name,
        "method": method,
        "serial share": f"{serial:.0%}",
        "bound on 16 cores": f"{bound:.1f}×",
    }


if __name__ == "__main__":
    print_table(
        row(name, method) for name in sys.argv[1:] or ["fashion50"] for method in ("umap", "tsne", "pacmap")
    )
