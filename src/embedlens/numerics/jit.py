"""The one way in which this package compiles code."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

# No "nnan" or "ninf": kernels use infinity as a sentinel. "reassoc" lets sums vectorise.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use and cache it on disk. It releases the GIL."""
    return numba.njit(
        function, nogil=True, cache=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True
    )


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a helper at no cost. It stays a plain function for Python callers."""
    return register_jitable(fastmath=_FAST_MATH, error_model="numpy", forceinline=True)(function)


def lean(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that allocates nothing, and so counts no references."""
    return numba.njit(
        function,
        nogil=True,
        cache=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=False,
    )
