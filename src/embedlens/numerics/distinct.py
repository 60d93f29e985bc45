"""Finding rows that are copies of each other."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.random import generator
from embedlens.numerics.threads import map_tiles


@dataclass(frozen=True)
class Distinct:
    first: np.ndarray  # ascending: the row at which each distinct value first appears
    inverse: np.ndarray  # for every row, its position in `first`

    @classmethod
    def of(cls, original: np.ndarray) -> "Distinct":
        """From the row at which each row's value first appears."""
        is_first = original == np.arange(len(original))
        return cls(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[original])

    @property
    def n_copies(self) -> int:
        return len(self.inverse) - len(self.first)


def distinct_rows(matrix: np.ndarray) -> Distinct:
    """Group the equal rows of a C-ordered float matrix, in one pass over it."""
    table = np.full(1 << (2 * len(matrix)).bit_length(), -1, np.int32)
    original = np.empty(len(matrix), np.int32)
    _find_originals(matrix, row_hashes(matrix), table, original)
    return Distinct.of(original)


def row_hashes(matrix: np.ndarray) -> np.ndarray:
    """64 bits for each row of a C-ordered float matrix, equal for equal rows."""
    words = matrix.view(np.uint32 if matrix.dtype == np.float32 else np.uint64)
    hashes = np.empty(len(matrix), np.uint64)
    map_tiles(_hash_rows, len(matrix), 8192, words, _multipliers(words.shape[1]), hashes)
    return hashes


@lru_cache(maxsize=4)
def _multipliers(count: int) -> np.ndarray:
    return generator("row hash").integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)


@kernel
def _hash_rows(start: int, stop: int, words: np.ndarray, multipliers: np.ndarray, hashes: np.ndarray) -> None:
    magnitude = np.uint64((1 << (8 * words.itemsize - 1)) - 1)
    for row in range(np.uint64(start), np.uint64(stop)):
        summed = np.uint64(0)
        for column in range(words.shape[1]):
            word = np.uint64(words[row, column])
            word = word if word & magnitude else np.uint64(0)  # −0.0 equals 0.0
            summed += (word ^ (word >> np.uint64(31)) ^ (word >> np.uint64(52))) * multipliers[column]
        hashes[row] = summed


@kernel
def _find_originals(matrix: np.ndarray, hashes: np.ndarray, table: np.ndarray, original: np.ndarray) -> None:
    for row in range(len(matrix)):
        slot = np.int64(hashes[row] >> np.uint64(32)) & (len(table) - 1)
        while table[slot] >= 0 and not (
            hashes[table[slot]] == hashes[row] and _equal(matrix, table[slot], row)
        ):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = row
        original[row] = table[slot]


@inline
def _equal(matrix: np.ndarray, i: int, j: int) -> bool:
    differing = 0
    for column in range(matrix.shape[1]):
        differing += matrix[i, column] != matrix[j, column]
    return differing == 0
