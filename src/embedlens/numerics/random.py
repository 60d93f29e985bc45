"""Random draws keyed by what they are for, never by thread or by what was drawn before."""

import zlib
from typing import Any

import numpy as np

from embedlens.errors import check_number
from embedlens.numerics.jit import inline

Seed = int | np.random.Generator | np.random.RandomState | None


def as_seed(rng: Seed) -> int:
    """The integer behind a user's `rng`. None draws a fresh one."""
    if rng is None or isinstance(rng, np.random.Generator | np.random.RandomState):
        return int.from_bytes((rng or np.random.default_rng()).bytes(4), "little")
    check_number("The seed", rng, 0, 2**63, whole=True)
    return int(rng)


def generator(purpose: str, *keys: int) -> np.random.Generator:
    """A NumPy generator that depends on its purpose and keys alone."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *keys])


@inline
def mix(key: Any, value: Any) -> np.uint64:
    """64 random bits from two integers, for kernels (the SplitMix64 finaliser). Nest it for more keys."""
    bits = np.uint64(key) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def below(bits: np.uint64, n: int) -> np.int64:
    """Map random bits to range(n), for n under 2**32, without a division."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32))
