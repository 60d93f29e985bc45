"""The FFT of t-SNE's mesh beside SciPy's, on one thread and with the kernel's spectrum ready for both.

python -m benchmarks.convolution
"""

import numpy as np
import scipy.fft

from benchmarks.harness import print_table, race
from embedlens.engine.fields.convolution import Convolution, spectrum_of

ROUNDS = 20


def row(side):
    rng, padded = np.random.default_rng(0), (2 * side, 2 * side)
    grid, convolution = rng.random((side, side), np.float32), Convolution((side, side))
    spectrum = spectrum_of(rng.random((side, side)))
    gains = rng.random((2 * side, side + 1), np.float32)

    def ours():
        for _ in range(ROUNDS):
            convolution.grid[:] = grid
            convolution.run(spectrum)

    def theirs():
        """Rows of padding are left out of the transforms along the rows."""
        for _ in range(ROUNDS):
            both = scipy.fft.fft(scipy.fft.rfft(grid, padded[1]), padded[0], axis=0, overwrite_x=True)
            both *= gains
            scipy.fft.irfft(scipy.fft.ifft(both, axis=0, overwrite_x=True)[:side], padded[1])

    ms = {
        name: 1000 * timing.seconds / ROUNDS for name, timing in race({"ours": ours, "SciPy": theirs}).items()
    }
    return {
        "grid": f"{side} × {side}",
        "ours, ms": ms["ours"],
        "SciPy, ms": ms["SciPy"],
        "ratio": f"{ms['SciPy'] / ms['ours']:.1f}×",
    }


if __name__ == "__main__":
    print_table(map(row, (64, 256, 480)))
