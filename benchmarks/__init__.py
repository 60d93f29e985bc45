"""Speed and memory beside the peers. Run one with `python -m benchmarks.NAME`."""

import os
import sys

# Set on some machines to work around old OpenBLAS builds; they slow a current one. Once BLAS is loaded, as
# when the tests import this package, dropping them would only make child processes differ from this one.
if "numpy" not in sys.modules:
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
