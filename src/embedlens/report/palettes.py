"""Colours that readers with any common colour blindness can tell apart, on white and on near black."""

import numpy as np

# Six of Okabe and Ito's. Each later one is the farthest in OKLab from those before it, at the worst of
# normal vision, protanopia, deuteranopia and tritanopia.
CATEGORY_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#901860", "#705000"),
    *("#80e878", "#8878f0", "#5838a8", "#886080", "#90b880", "#c03048", "#287048", "#e0d028"),
    *("#00e8f8", "#e8a0c0", "#285878", "#888848", "#f06068", "#9890c8", "#6858d0", "#984098"),
)
FLAG_COLORS = {"dubious": "#d55e00", "unclear": None, "trustworthy": "#56b4e9"}  # None is grey

# Viridis without its ends, which vanish on black and on white.
_RAMP_STOPS = ("#482979", "#404588", "#31678e", "#24868e", "#20a486", "#48c16e", "#90d743", "#e5e419")


def _ramp(steps: int) -> list[str]:
    stops = np.array([list(bytes.fromhex(stop[1:])) for stop in _RAMP_STOPS])
    places = np.linspace(0, len(stops) - 1, steps)
    channels = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
    return ["#" + color.tobytes().hex() for color in np.column_stack(channels).round().astype(np.uint8)]


RAMP = _ramp(64)


def category_colors(sizes: np.ndarray) -> list[str]:
    """The largest groups get the most distinct colours. Past the palette's end it starts again."""
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return [CATEGORY_COLORS[rank % len(CATEGORY_COLORS)] for rank in ranks]
