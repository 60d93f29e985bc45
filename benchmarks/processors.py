"""A smoke run for another processor: are its layouts right, and the same on any number of threads?

python -m benchmarks.processors

It needs only NumPy, SciPy, numba and what the engine imports. For AVX2 alone, on any newer x86:

    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+avx,+bmi2,+f16c,+sse4.2 python ...

For Arm under emulation, which shows results but not speed, with Debian's qemu-user-static,
libc6-arm64-cross and libstdc++6-arm64-cross, and a linux-aarch64 Python in ENV:

    PYTHONPATH=src qemu-aarch64-static -cpu cortex-a72 -L /usr/aarch64-linux-gnu ENV/bin/python ...
"""

import platform

import numpy as np
from scipy.spatial import KDTree

import embedlens as el
from benchmarks.data import simulated
from benchmarks.harness import print_table

# With the least overlap at k = 15 that passes: 0.02 under what an x86 processor gives.
RUNS = (("umap", 2, 0.535), ("umap", 5, 0.595), ("tsne", 2, 0.615), ("pacmap", 2, 0.47))


def nearest(points):
    return KDTree(points).query(points, 16)[1][:, 1:]


def rows():
    X = simulated(2000, 20)[0]  # enough for t-SNE's mesh, and for several workers
    true = nearest(X)
    for method, n_components, least in RUNS:
        one, three = (el.embed(X, method, n_components=n_components, n_jobs=n_jobs) for n_jobs in (1, 3))
        overlap = (true[:, :, None] == nearest(one)[:, None]).any(axis=2).mean()
        is_same = np.array_equal(one, three)
        name = f"{method}, {n_components} components"
        yield {"machine": platform.machine(), "method": name, "overlap": overlap, "same bits": is_same}
        if overlap < least or not is_same:
            raise SystemExit(f"Failed: {name}.")


if __name__ == "__main__":
    print_table(rows())
