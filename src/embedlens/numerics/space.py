"""The data as a Euclidean space: exact values for decisions, and a float32 copy for speed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from embedlens.errors import check_choice
from embedlens.numerics.distinct import Distinct, distinct_rows, row_hashes
from embedlens.numerics.jit import kernel
from embedlens.numerics.matrix import as_matrix, value_range
from embedlens.numerics.threads import map_tiles

METRICS = ("euclidean", "cosine", "correlation")

_CENTRE_SAMPLE = 256
_FARTHEST = 2.0**50  # squares of `fast` values, summed over columns, must fit in float32
FARTHEST_QUERY = 4 * _FARTHEST
_TILE_VALUES = 2**17


@dataclass(frozen=True)
class Space:
    """Rows whose Euclidean order is the order of a metric.

    Cosine and correlation become unit rows. A row with no direction (zero, or constant under correlation)
    is at distance 1 from every other row and at 0 from its like.
    """

    given: np.ndarray  # read-only; float32 or float64
    metric: str

    @classmethod
    def of(cls, data: Any, metric: str = "euclidean") -> "Space":
        check_choice("metric", metric, METRICS)
        return cls(_read_only(as_matrix(data)), metric)

    def __len__(self) -> int:
        return len(self.given)

    @property
    def n_features(self) -> int:
        return self.given.shape[1]

    def take(self, rows: np.ndarray) -> "Space":
        return Space(_read_only(self.given.take(rows, axis=0)), self.metric)

    @cached_property
    def exact(self) -> np.ndarray:
        """The rows as given, or unit rows in float64. Those are large, and a layout can do without them."""
        return self.exact_rows(slice(None))

    def exact_rows(self, rows: slice | np.ndarray) -> np.ndarray:
        """exact[rows], without making the others."""
        given = _read_only(np.ascontiguousarray(self.given[rows]))
        if self.metric == "euclidean":
            return given
        return _read_only(unit_rows(given, centre=self.metric == "correlation"))

    @cached_property
    def distinct(self) -> Distinct:
        """Which rows are copies: equal, or under an angle of equal direction."""
        if self.metric == "euclidean":
            return distinct_rows(self.given)
        hashes = np.concatenate(self._map_exact_tiles(lambda start, stop, rows: row_hashes(rows)))
        _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        suspects, original = np.flatnonzero(sizes[group] > 1), np.arange(len(self))
        if len(suspects):
            among = distinct_rows(self.exact_rows(suspects))
            original[suspects] = suspects[among.first[among.inverse]]
        return Distinct.of(original)

    @cached_property
    def centre(self) -> np.ndarray:
        """Medians of a sample: unlike the mean, one far outlier cannot drag them from the other rows."""
        by_column = np.sort(self._sample().T.astype(np.float64, order="C"), axis=1)
        count = by_column.shape[1]
        return by_column[:, (count - 1) // 2] / 2 + by_column[:, count // 2] / 2

    @cached_property
    def scale(self) -> float:
        """A power of two, so that it rounds nothing, which brings a typical value near 1."""
        extents = np.abs(self._sample() - self.centre).max(axis=1)
        least, greatest = value_range(self.exact) if self.metric == "euclidean" else (-1, 1)
        farthest = max(greatest - self.centre.min(), self.centre.max() - least)
        typical = max(np.median(extents[extents > 0]) if extents.any() else farthest, farthest / _FARTHEST)
        return float(2.0 ** -np.round(np.log2(typical))) if typical > 0 else 1.0

    @cached_property
    def fast(self) -> np.ndarray:
        """(exact − centre) × scale in float32."""
        centre, scale = self.centre, self.scale
        fast = np.empty((len(self), len(centre)), np.float32)

        def convert(start: int, stop: int, rows: np.ndarray) -> None:
            _shift_and_scale(0, len(rows), rows, centre, scale, fast[start:stop])

        self._map_exact_tiles(convert)
        return fast

    def to_fast(self, rows: np.ndarray) -> np.ndarray:
        fast = np.empty(rows.shape, np.float32)
        map_tiles(_shift_and_scale, len(rows), _tile_height(rows), rows, self.centre, self.scale, fast)
        return fast

    def to_metric(self, squared: np.ndarray) -> np.ndarray:
        """The metric's distances, from squared Euclidean distances between `exact` rows."""
        return np.sqrt(squared) if self.metric == "euclidean" else squared / 2

    def _sample(self) -> np.ndarray:
        return self.exact_rows(slice(None, None, max(1, len(self) // _CENTRE_SAMPLE)))

    def _map_exact_tiles(self, function: Callable[[int, int, np.ndarray], Any]) -> list[Any]:
        """Call function(start, stop, exact[start:stop]) on the pool, without holding all of `exact`."""

        def on_tile(start: int, stop: int) -> Any:
            return function(start, stop, self.exact_rows(slice(start, stop)))

        return map_tiles(on_tile, len(self), _tile_height(self.given))


def _read_only(rows: np.ndarray) -> np.ndarray:
    view = rows.view()
    view.flags.writeable = False
    return view


def unit_rows(rows: np.ndarray, *, centre: bool) -> np.ndarray:
    """Rows of length 1 in float64, with one more column that holds the rows with no direction."""
    unit = np.empty((len(rows), rows.shape[1] + 1))
    map_tiles(_normalise, len(rows), _tile_height(rows), rows, centre, unit)
    return unit


def _tile_height(rows: np.ndarray) -> int:
    return max(1, _TILE_VALUES // rows.shape[1])


@kernel
def _normalise(start: int, stop: int, rows: np.ndarray, centre: bool, unit: np.ndarray) -> None:
    columns = rows.shape[1]
    for row in range(np.uint64(start), np.uint64(stop)):
        # Taking the first value off makes a constant row exactly zero, which the mean alone may not.
        first, total, size = np.float64(rows[row, 0]) if centre else 0.0, 0.0, 0.0
        for column in range(columns):
            unit[row, column] = value = np.float64(rows[row, column]) - first
            total, size = total + value, size + abs(value)
        mean = total / columns if centre else 0.0
        # A power of two rounds nothing, and keeps the squares of huge and of tiny values in range.
        shrink, squares = 2.0**-600 if size > 1e100 else 2.0**600 if size < 1e-100 else 1.0, 0.0
        for column in range(columns):
            unit[row, column] = value = (unit[row, column] - mean) * shrink
            squares += value * value
        per_length = 1 / np.sqrt(squares) if squares > 0 else 0.0
        for column in range(columns):
            unit[row, column] *= per_length
        unit[row, columns] = squares == 0


@kernel
def _shift_and_scale(
    start: int, stop: int, rows: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray
) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        for column in range(rows.shape[1]):
            out[row, column] = (rows[row, column] - centre[column]) * scale
