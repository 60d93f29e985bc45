import numpy as np
import pytest
import scipy.signal

from embedlens.engine.fields.convolution import Convolution, fitting_size, spectrum_of
from embedlens.engine.workers import workers


# Between them, these use every radix, along both axes, and more than one tile.
@pytest.mark.parametrize("shape", [(16, 32), (48, 80), (240, 16), (400, 432)])
def test_convolution_is_scipys_on_any_thread_count(shape):
    rng = np.random.default_rng(0)
    quarter, grid = rng.standard_normal(shape), rng.standard_normal(shape, np.float32)
    whole_kernel = np.pad(quarter, [(side - 1, 0) for side in shape], "reflect")
    expected, results = scipy.signal.fftconvolve(grid, whole_kernel, "same"), [grid.copy(), grid.copy()]
    for n_jobs, result in zip((1, 3), results, strict=True):
        convolution = Convolution(shape)
        convolution.grid[:] = grid
        with workers(n_jobs):
            convolution.run(spectrum_of(quarter))
        result[:] = convolution.grid
    np.testing.assert_allclose(results[0], expected, atol=1e-5 * expected.std())
    np.testing.assert_array_equal(*results)


def test_a_fitting_size_is_the_least_that_can_be_transformed():
    sizes = sorted(16 * 2**a * 3**b * 5**c for a in range(9) for b in range(6) for c in range(4))
    for least in range(1, 2100):
        assert fitting_size(least) == sizes[np.searchsorted(sizes, least)]
