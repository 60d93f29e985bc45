"""Force laws: pure functions of squared distance, each beside its loss.

`force(d2)` is the c in "the pair pushes cell i by c × (yᵢ − yⱼ)", so c = −2 × d loss / d d2, and attraction
is negative. A law is a NamedTuple: numba specialises each kernel on its class. The laws here run on `Lanes`,
sixteen pairs at once, so they keep to +, −, *, / and powers of positive numbers.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.core.errors import NumbaError
from numba.extending import overload

from embedlens.engine.parts import is_built_in
from embedlens.errors import InputError
from embedlens.numerics.jit import OPTIONS, kernel, uncached
from embedlens.numerics.simd import WIDTH, LanesType, reload, spill

TINY = 1e-12  # added to squared distances, so that a law need not guard against 0


class Law(Protocol):
    def loss(self, d2: Any) -> Any: ...
    def force(self, d2: Any) -> Any: ...


class UmapAttraction(NamedTuple):
    """−ln φ, with φ = 1 / (1 + a·d^2b) (McInnes, Healy and Melville 2018)."""

    a: float
    b: float

    def loss(self, d2: Any) -> Any:
        return np.log1p(self.a * d2**self.b)

    def force(self, d2: Any) -> Any:
        power = self.a * d2**self.b
        return -2 * self.b * power / (d2 + d2 * power)


class UmapRepulsion(NamedTuple):
    """−ln(1 − φ). The softening keeps the force finite at d = 0, and is not part of the loss."""

    a: float
    b: float
    softening: float = 0.001

    def loss(self, d2: Any) -> Any:
        return np.log1p(1 / (self.a * d2**self.b))

    def force(self, d2: Any) -> Any:
        return 2 * self.b / ((self.softening + d2) * (1 + self.a * d2**self.b))


class TsneAttraction(NamedTuple):
    """−ln κ, with κ = 1 / (1 + d²), halved as in openTSNE so that its learning rates apply."""

    strength: float = 1.0

    def loss(self, d2: Any) -> Any:
        return self.strength * np.log1p(d2) / 2

    def force(self, d2: Any) -> Any:
        return -self.strength / (1 + d2)


class PacmapAttraction(NamedTuple):
    """D / (saturation + D), with D = 1 + d² (Wang, Huang, Rudin and Shaposhnik 2021)."""

    saturation: (
        float  # the D at which the loss is half its limit: 10 for near pairs, 10,000 for mid-near pairs
    )

    def loss(self, d2: Any) -> Any:
        return (1 + d2) / (self.saturation + 1 + d2)

    def force(self, d2: Any) -> Any:
        denominator = self.saturation + 1 + d2
        return -2 * self.saturation / (denominator * denominator)


class PacmapRepulsion(NamedTuple):
    """1 / (1 + D)."""

    strength: float = 1.0

    def loss(self, d2: Any) -> Any:
        return self.strength / (2 + d2)

    def force(self, d2: Any) -> Any:
        return 2 * self.strength / ((2 + d2) * (2 + d2))


class LocalmapAttraction(NamedTuple):
    """PaCMAP's near force times radius / (2√D), which lets go of pairs that stay far apart."""

    saturation: float
    radius: float

    def loss(self, d2: Any) -> Any:
        x = np.sqrt((1 + d2) / self.saturation)
        return self.radius / (2 * np.sqrt(self.saturation)) * (x / (1 + x * x) + np.arctan(x))

    def force(self, d2: Any) -> Any:
        denominator = self.saturation + 1 + d2
        return -self.saturation * self.radius * (1 + d2) ** -0.5 / (denominator * denominator)


def force_of(law: Law, d2: Any) -> Any:
    """`law.force(d2)`, in the form that kernels can call."""
    return law.force(d2)


@overload(force_of, strict=False, jit_options=OPTIONS | {"forceinline": True})
def _compile_force(law: Any, d2: Any) -> Callable[..., Any]:
    if is_built_in(law.instance_class) or not isinstance(d2, LanesType):
        return law.instance_class.force
    count = d2.rows * WIDTH

    # A user's formula runs on plain numbers, where every operator and function means what it does in Python.
    def lane_by_lane(law: Any, d2: Any) -> Any:
        values = spill(d2)
        for lane in range(count):
            values[lane] = force_of(law, values[lane])
        return reload(values, d2)

    return lane_by_lane


def kernel_for(compiled: Callable[..., Any], law: Law) -> Callable[..., Any]:
    """Keep users' own laws out of the disk cache, whose index would be unreadable without their module."""
    if is_built_in(type(law)):
        return compiled
    try:
        uncached(_force_at, type(law))(law, 1.0)
    except NumbaError as error:
        raise InputError(
            f"numba cannot compile {type(law).__name__}.force. A law is a NamedTuple of numbers, whose force "
            "turns one number into another with arithmetic, conditions and functions of NumPy or math."
        ) from error
    return uncached(compiled, type(law))


@kernel
def _force_at(law: Law, d2: float) -> float:
    return float(force_of(law, d2))


def umap_kernel(min_dist: float, spread: float, a: float | None, b: float | None) -> tuple[float, float]:
    """The given (a, b), or else those that fit `min_dist` and `spread`."""
    return fit_umap_kernel(min_dist, spread) if a is None or b is None else (float(a), float(b))


@cache
def fit_umap_kernel(min_dist: float, spread: float) -> tuple[float, float]:
    """The (a, b) whose φ best fits min(1, exp(−(d − min_dist) / spread)) at 300 points up to 3 × spread.

    This is umap-learn's `find_ab_params`.

    >>> np.round(fit_umap_kernel(0.1, 1.0), 3).tolist()
    [1.577, 0.895]
    """
    d = np.linspace(0, 3, 300)[1:]  # in units of spread; both curves are 1 at d = 0
    target = np.minimum(1, np.exp(min_dist / spread - d))
    design = np.column_stack([np.ones_like(d), 2 * np.log(d)])
    log_a_and_b = np.array([0.0, 1.0])
    for _ in range(20):  # Gauss-Newton: importing scipy.optimize takes longer than a small layout
        phi = 1 / (1 + np.exp(design @ log_a_and_b))
        log_a_and_b += np.linalg.lstsq(design * (phi * (1 - phi))[:, None], phi - target)[0]
    log_a, b = log_a_and_b.tolist()
    return float(np.exp(log_a) / spread ** (2 * b)), b
