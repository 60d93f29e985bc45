"""The one way in which this package compiles code."""

import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.serialize import dumps
from numba.extending import register_jitable

OPTIONS: Any = {
    # No "nnan" or "ninf": kernels use both as sentinels. "reassoc" lets sums vectorise.
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no allocation, so no reference counts for threads to contend on
}

_CONFIG: Any = numba.config  # its settings are made at run time
_HOLDS_COMPILED_CODE = re.compile(rb"numba|numerics\.(jit|simd)|@tiled|def force\(")

# What the compiled code may use, such as "+avx2". NUMBA_CPU_FEATURES overrides what the processor offers.
_CHOSEN_FEATURES = _CONFIG.CPU_FEATURES
CPU_FEATURES = (get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES).split(",")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on first use and cache it on disk. It releases the GIL, and cannot allocate."""
    # numba would notice a change to the kernel's own file only, not to the helpers that it calls.
    function.__qualname__ += f"_{_source_digest(function.__code__.co_filename):08x}"
    compiled: Any = numba.njit(function, nogil=True, **OPTIONS)
    if not _CONFIG.DISABLE_JIT:
        with suppress(RuntimeError):  # no folder is writable
            compiled._cache = _ForgivingCache(function)  # numba has no public way to choose a cache
    return compiled


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that kernels call from several places, and that is too long to compile into each."""
    return register_jitable(**OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a helper at no cost. It stays a plain function for Python callers."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


@cache
def uncached(compiled: Any, key: object) -> Callable[..., Any]:
    """A copy of a kernel, one for each key, that never touches the disk."""
    return numba.njit(compiled.py_func, nogil=True, **OPTIONS)


def awaits_compilation(compiled: Any) -> bool:
    """Whether a kernel has a cache on disk, with nothing of its own in it yet."""
    folder = None if _CONFIG.DISABLE_JIT else compiled.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{compiled.py_func.__qualname__}-*.nbi"))


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code would crash the process, where no exception handler can help."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        payload = dumps(super().reduce(result))
        return zlib.crc32(payload), payload

    def rebuild(self, target_context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, payload = stored
        if zlib.crc32(payload) != checksum:
            return None
        return super().rebuild(target_context, pickle.loads(payload))


class _ForgivingCache(FunctionCache):
    """A kernel that cannot be read is compiled again, and one that cannot be saved still runs."""

    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            result = super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save different signatures at once can pick the same file name.
        return result if result is not None and tuple(result.signature.args) == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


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
    return zlib.crc32(b"".join(text for text in sources if _HOLDS_COMPILED_CODE.search(text)))
