"""What needs a process of its own: the first run after installing, and peak memory at a million cells.

python -m benchmarks.processes cold
python -m benchmarks.processes umap [DATA...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import load
from benchmarks.harness import print_table, run_process

FIT = """
import sys, time
import numpy as np
{imports}
X = np.load(sys.argv[1])
{warm_up}
began = time.perf_counter()
fit(X)
open(sys.argv[2], "w").write(str(time.perf_counter() - began))
"""
OURS = "import embedlens; fit = embedlens.embed"
DEFAULT_UMAP = "import umap; fit = umap.UMAP().fit"
FAST_UMAP = "import umap; fit = umap.UMAP(compatibility_layout=False).fit"


def fit(imports, X, folder, warm_up="", **environment):
    """Seconds of the whole process, its peak gigabytes, and seconds of the fit alone."""
    np.save(folder / "X.npy", X)
    script = FIT.format(imports=imports, warm_up=warm_up)
    whole = run_process([sys.executable, "-c", script, folder / "X.npy", folder / "seconds"], **environment)
    return *whole, float((folder / "seconds").read_text())


def cold(folder):
    """Each side gets an empty cache of compiled code."""
    demo = [sys.executable, "-m", "embedlens", "demo", "--quiet", "--force", "--out", folder / "demo"]
    for run in "first", "second":
        seconds = run_process(demo, NUMBA_CACHE_DIR=str(folder / "ours"))[0]
        yield {
            "process": f"`embedlens demo`, {run} run",
            "s": seconds,
            "kernels on disk": len(list(folder.glob("ours/**/*.nbc"))),
        }
    for name in "pbmc3k", "kang_ifnb":
        seconds = fit(DEFAULT_UMAP, load(name)[0], folder, NUMBA_CACHE_DIR=str(folder / name))[0]
        yield {"process": f"umap-learn's first fit, {name}", "s": seconds, "kernels on disk": ""}


def umap_alone(folder, names):
    for name in names:
        for side, imports in ("embedlens", OURS), ("umap-learn, fast mode", FAST_UMAP):
            _, peak, seconds = fit(imports, load(name)[0], folder, "fit(X[:12_000])")
            yield {"data": name, "UMAP": side, "s": seconds, "peak GB": peak}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["cold"]:
            print_table(cold(Path(scratch)))
        else:
            print_table(umap_alone(Path(scratch), sys.argv[2:] or ["1000000x50-clustered"]))
