"""Speed and memory beside the peers. Run one with `python -m benchmarks.NAME`."""

import os

# Set on some machines to work around old OpenBLAS builds; they slow a current one.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
