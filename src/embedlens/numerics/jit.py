"""The one way in which this package compiles code."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

OPTIONS: Any = {
    # No "nnan" or "ninf": kernels use both as sentinels. "reassoc" lets sums vectorise.
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no allocation, so no reference counts for threads to contend on
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use and cache it on disk. It releases the GIL, and cannot allocate."""
    # numba would notice a change to the kernel's own file only, not to the helpers that it calls.
    function.__qualname__ += f"_{_source_digest(function.__code__.co_filename):08x}"
    compiled = numba.njit(function, nogil=True, **OPTIONS)
    with suppress(RuntimeError):  # no folder is writable
        compiled.enable_caching()
    return compiled


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a helper at no cost. It stays a plain function for Python callers."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


@cache
def uncached(compiled: Any, key: object) -> Callable[..., Any]:
    """A copy of a kernel, one for each key, that never touches the disk."""
    return numba.njit(compiled.py_func, nogil=True, **OPTIONS)


@cache
def _source_digest(file: str) -> int:
    """A checksum of the compiled code that a file's kernels can call: its own package's, and its imports'."""
    root, path = Path(__file__).parents[1], Path(file)
    if not path.is_relative_to(root):
        return _package_digest(root)
    imported = re.findall(r"^from embedlens\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    packages = sorted({path.relative_to(root).parts[0], *imported})
    return zlib.crc32(repr([_package_digest(root / name) for name in packages]).encode())


@cache
def _package_digest(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return zlib.crc32(b"".join(text for text in sources if b"numba" in text or b"numerics.jit" in text))
