"""Where the cells begin (the initialisation). Importing a start's module registers it."""

from embedlens.engine.starts import mds, metacells, principal, random, spectral
from embedlens.engine.starts.base import STARTS, Start, register_start

__all__ = ["STARTS", "Start", "mds", "metacells", "principal", "random", "register_start", "spectral"]
