import numba
import numpy as np
import pytest

from embedlens.numerics import simd
from embedlens.numerics.jit import OPTIONS

# With the options of real kernels, whose fast math must not undo the bit tricks.
compiled = numba.njit(fastmath=OPTIONS["fastmath"])


def elementwise(formula, values):
    @compiled
    def run(values, out):
        for at in range(0, len(values), simd.WIDTH):
            simd.store(out, at, formula(simd.load(values, at)))

    out = np.empty_like(values)
    run(values, out)
    return out


def test_exp2_has_float32_precision():
    x = np.linspace(-60, 60, 4096, dtype=np.float32)
    np.testing.assert_allclose(
        elementwise(compiled(lambda x: simd.exp2(x)), x), 2.0 ** x.astype(float), rtol=1e-6
    )


def test_power_is_within_a_thousandth():
    x = np.geomspace(1e-12, 1e8, 4096, dtype=np.float32)
    np.testing.assert_allclose(
        elementwise(compiled(lambda x: x**0.895), x), x.astype(float) ** 0.895, rtol=1e-3
    )


@pytest.mark.parametrize("dims", [1, 2, 3, 4])
def test_points_are_gathered_combined_and_scattered_like_numpy(dims):
    rng = np.random.default_rng(dims)
    points, rows = rng.standard_normal((40, dims), np.float32), rng.permutation(40).astype(np.int32)

    @compiled
    def run(points, rows, axes, out):
        gap = simd.gather_points(points, rows, 3, axes) - simd.load_points(points, 5, axes)
        moved = simd.clip(gap * simd.dot(gap, gap), 2.0) + simd.repeat_point(points, 1, axes)
        simd.scatter_add_points(out, rows, 0, moved)

    out, expected = np.ones_like(points), np.ones_like(points)
    run(points, rows, tuple(range(dims)), out)
    gap = points[rows[3:19]] - points[5:21]
    expected[rows[:16]] += (gap * (gap * gap).sum(axis=1, keepdims=True)).clip(-2, 2) + points[1]
    np.testing.assert_allclose(out, expected, atol=1e-5)


@pytest.mark.parametrize("columns", [1, 7, 8, 50])
def test_squared_distance_rounds_as_numpy_does(columns):
    X = np.random.default_rng(0).random((20, columns)).round(1)
    distance = compiled(lambda X, i, j: simd.squared_distance(X, i, X, j))
    assert [distance(X, 0, j) for j in range(20)] == [((X[0] - row) ** 2).sum() for row in X]
