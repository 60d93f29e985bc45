"""The one way in which this package compiles code."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.extending import register_jitable

# No "nnan" or "ninf": kernels use both as sentinels. "reassoc" lets sums vectorise.
_OPTIONS = {"fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"}, "error_model": "numpy"}
INLINE_OPTIONS = {**_OPTIONS, "forceinline": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use and cache it on disk. It releases the GIL."""
    return numba.njit(function, nogil=True, cache=True, no_cfunc_wrapper=True, **_OPTIONS)


def lean(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that allocates nothing, and so counts no references."""
    return numba.njit(function, nogil=True, cache=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a helper at no cost. It stays a plain function for Python callers."""
    return register_jitable(**INLINE_OPTIONS)(function)


@cache
def uncached(compiled: Any, key: object) -> Callable[..., Any]:
    """A copy of a kernel, one for each key, that never touches the disk."""
    return numba.jit(compiled.py_func, **compiled.targetoptions)
