"""The start as a part of a recipe: which initialisation, at what size, with how much noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from embedlens.engine.affinities import Affinities
from embedlens.engine.parts import Part, Settings
from embedlens.errors import InputError, check_choice, check_number
from embedlens.numerics.matrix import as_matrix
from embedlens.numerics.random import generator

SCALINGS = ("larger", "smaller", "axes", "range", "none")
_QUANTILES = 65
_CROWDED = 0.1  # an axis is crowded if the middle half of the cells spans less than this share of it

# (features or None, affinities, number of axes, seed) -> positions of any size. Features and positions have
# their rows in the input's order.
StartFunction = Callable[[Any, Affinities, int, int], np.ndarray]


class RegisteredStart(NamedTuple):
    compute: StartFunction
    needs_features: bool  # without them, the start is spectral


STARTS: dict[str, RegisteredStart] = {}


def register_start(name: str, *, needs_features: bool = False) -> Callable[[StartFunction], StartFunction]:
    """Make `init=name` choose the decorated function."""

    def add(function: StartFunction) -> StartFunction:
        STARTS[name] = RegisteredStart(function, needs_features)
        return function

    return add


@dataclass(frozen=True)
class Start(Part):
    """`init` is the name of a start, such as "pca" or "spectral", or an array with one row a cell.

    `init_scale` says what is brought to `init_size`: the sd of the "larger" or "smaller" axis, keeping the
    aspect; the sd of all "axes"; the "range" of all axes; or "none".
    """

    init: str | np.ndarray = "pca"
    init_scale: str = "larger"
    init_size: float = 1.0
    init_jitter: float = 0.01  # sd of seeded noise, as a share of the larger axis's sd
    init_gain_if_cut: float = 1.0  # multiplies the size when the input was cut to `max_columns`
    init_evening: float = 0.0  # the share of a crowded axis that is replaced by the cells' ranks along it
    init_smoothing: int = 0  # steps of averaging over the graph

    def __post_init__(self) -> None:
        if isinstance(self.init, str):
            check_choice("init", self.init, STARTS)
        else:
            object.__setattr__(self, "init", as_matrix(self.init, "The start").copy())
        if self.init_scale is None:  # as `init_scale=none` is read from text
            object.__setattr__(self, "init_scale", "none")
        check_choice("init_scale", self.init_scale, SCALINGS)
        check_number("init_size", self.init_size, 1e-8, 1e4)
        check_number("init_gain_if_cut", self.init_gain_if_cut, 1e-4, 1e4)
        check_number("init_jitter", self.init_jitter, 0, 100)
        check_number("init_evening", self.init_evening, 0, 1)
        check_number("init_smoothing", self.init_smoothing, 0, 1000, whole=True)

    @property
    def kind(self) -> str:
        return self.init if isinstance(self.init, str) else "given"

    def unused(self, settings: Settings) -> dict[str, str]:
        reasons = {} if settings["max_columns"] else {"init_gain_if_cut": "max_columns is not set"}
        if self.init_scale == "none":
            reasons |= dict.fromkeys(("init_size", "init_gain_if_cut"), "init_scale is none")
        if self.kind == "given":
            reasons |= dict.fromkeys(("init_evening", "init_smoothing"), "the start is given")
        return reasons

    def without_features(self) -> Self:
        if self.kind in STARTS and STARTS[self.kind].needs_features:
            return replace(self, init="spectral")
        return self

    def after_cut(self) -> Self:
        """For input that was cut to `max_columns`."""
        return replace(self, init_size=self.init_size * self.init_gain_if_cut, init_gain_if_cut=1.0)

    def positions(
        self, features: np.ndarray | None, affinities: Affinities, count: int, seed: int
    ) -> np.ndarray:
        """The first positions, in the affinities' order."""
        if not isinstance(self.init, str):
            return self.jittered(self.scaled(affinities.from_input_order(self.init)), seed)
        raw = affinities.from_input_order(STARTS[self.init].compute(features, affinities, count, seed))
        if self.init_evening:
            raw = _evened(raw, self.init_evening)
        if self.init_smoothing:
            raw = affinities.smoothed(raw, self.init_smoothing)
        return self.jittered(self.scaled(raw), seed)

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        if self.init_scale == "none":
            if np.abs(raw).max() > 1e6:
                raise InputError("An unscaled start cannot reach beyond ±1e6. Choose another init_scale.")
            return raw.astype(np.float32)
        by_axis = np.array(raw.T, np.float64, order="C")
        by_axis -= by_axis.mean(axis=1, keepdims=True)
        sizes = np.ptp(by_axis, axis=1) if self.init_scale == "range" else by_axis.std(axis=1, ddof=1)
        sizes[sizes <= 1e-6 * sizes.max()] = sizes.max() or 1  # a flat axis stays flat
        if self.init_scale in ("larger", "smaller"):
            sizes[:] = sizes.max() if self.init_scale == "larger" else sizes.min()
        return np.ascontiguousarray(by_axis.T * (self.init_size / sizes), np.float32)

    def jittered(self, start: np.ndarray, seed: int) -> np.ndarray:
        spread = max(float(axis.std()) for axis in start.T) or self.init_size
        noise = generator("jitter", seed).standard_normal(start.shape, np.float32)
        return start + np.float32(self.init_jitter * spread) * noise


def _evened(positions: np.ndarray, share: float) -> np.ndarray:
    """Spreads the cells out along each crowded axis, and keeps its range and order.

    Heavy tails leave most cells in one speck of a PCA, where the first step would mix their clusters.
    """
    axes = []
    for values in positions.T:
        sample = np.append(values[:: 1 + len(values) // 4096], [values.min(), values.max()])
        quantiles = np.quantile(sample, np.linspace(0, 1, _QUANTILES))
        middle_half = quantiles[3 * _QUANTILES // 4] - quantiles[_QUANTILES // 4]
        crowding = 1 - middle_half / (_CROWDED * np.ptp(quantiles) or np.inf)
        if crowding <= 0:
            axes.append(values)
            continue
        ranks = np.interp(values, quantiles, np.linspace(quantiles[0], quantiles[-1], _QUANTILES))
        axes.append(values + share * crowding * (ranks - values))
    return np.column_stack(axes)
