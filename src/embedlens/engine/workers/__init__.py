"""Threads that stay in compiled code for a whole optimisation.

An epoch is several kernels of 10 µs to 1 ms each. Handing their tiles to Python threads would cost as much as
the work, so workers wait in a compiled loop and take tiles from a board in shared memory. To use them,
decorate a kernel with `@tiled` and call it through `share`.
"""

from embedlens.engine.workers.board import tiled
from embedlens.engine.workers.team import Team, share, workers

__all__ = ["Team", "share", "tiled", "workers"]
