"""Where the cells begin (the initialisation). Importing a start's module registers it."""

from embedlens.engine.starts import mds, principal, random, spectral
from embedlens.engine.starts.base import STARTS, Start, register_start

__all__ = ["STARTS", "Start", "mds", "principal", "random", "register_start", "spectral"]

KINDS = STARTS  # until its users have moved
