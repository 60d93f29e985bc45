"""Colours that can be told apart on white and on near black, with any common colour blindness."""

from functools import cache

import numpy as np

# Six of Okabe and Ito's. Each later one is the farthest in OKLab from those before it, at the worst of
# normal vision, protanopia, deuteranopia and tritanopia, among the colours of `_LUMINANCE` and `_CHROMA`.
CATEGORY_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#9068f0", "#98d090"),
    *("#905878", "#e0b8d0", "#c03848", "#b0a880", "#8090e8", "#b038a0", "#888848", "#587050"),
    *("#7050d8", "#80c050", "#f878c8", "#a070a0", "#e86868", "#68d0f8", "#b09830", "#b0d008"),
)
FLAG_COLORS = {"dubious": "#d55e00", "unclear": None, "trustworthy": "#56b4e9"}  # None is grey
MAX_COLORS = 1000

_LUMINANCE = (0.14, 0.55)  # a contrast of 3 on the dark page, and 1.75 on white
_CHROMA = (0.055, 0.2)  # neither the grey of unselected cells nor glaring
_TO_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Ottosson's OKLab, from linear sRGB.
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def _channels(colors: tuple[str, ...]) -> np.ndarray:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], np.float64)


def _hex(channels: np.ndarray) -> str:
    return "#" + channels.round().astype(np.uint8).tobytes().hex()


def _ramp(*stops: str) -> list[str]:
    places = np.linspace(0, len(stops) - 1, 64)
    channels = [np.interp(places, range(len(stops)), channel) for channel in _channels(stops).T]
    return list(map(_hex, np.column_stack(channels)))


# Viridis without the ends that vanish on the page.
RAMP = _ramp("#482979", "#404588", "#31678e", "#24868e", "#20a486", "#48c16e", "#90d743", "#e5e419")
DARK_RAMP = _ramp("#6f5cc4", "#3f7fbd", "#24969e", "#28b083", "#5fcb64", "#a8dd3c", "#f4e81e")
# For values that start at "not detected", which is grey: the more, the stronger against the page.
EXPRESSION_RAMP = _ramp("#f7cfb0", "#f4875f", "#d92847", "#8c1d5b", "#35193e")
DARK_EXPRESSION_RAMP = _ramp("#9a4a8c", "#d9405a", "#f4875f", "#fbc490", "#fff3d6")


def category_colors(sizes: np.ndarray) -> list[str]:
    """A colour of its own for each of up to MAX_COLORS groups. The largest get the most distinct ones."""
    palette = _palette(min(len(sizes), MAX_COLORS))
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return [palette[rank % MAX_COLORS] for rank in ranks]


def visible_on_dark(color: str) -> str:
    """The colour, with as much white mixed in as the dark page needs."""
    channels = _channels((color,))
    mixes = channels + np.linspace(0, 1, 41)[:, None] * (255 - channels)
    return _hex(mixes[np.argmax(_linear(mixes) @ _TO_LUMINANCE >= _LUMINANCE[0])])


@cache
def _palette(count: int) -> tuple[str, ...]:
    """CATEGORY_COLORS, then each time the colour farthest from all before it, for normal vision."""
    colors = list(CATEGORY_COLORS)
    if count <= len(colors):
        return CATEGORY_COLORS
    candidates = 8.0 * np.indices((32, 32, 32)).reshape(3, -1).T
    luminance, chroma = _linear(candidates) @ _TO_LUMINANCE, np.hypot(*_oklab(candidates)[:, 1:].T)
    is_visible = (luminance >= _LUMINANCE[0]) & (luminance <= _LUMINANCE[1])
    candidates = candidates[is_visible & (chroma > _CHROMA[0]) & (chroma < _CHROMA[1])]
    places = _oklab(candidates)
    nearest = np.linalg.norm(places[:, None] - _oklab(_channels(CATEGORY_COLORS)), axis=2).min(axis=1)
    while len(colors) < count:
        farthest = nearest.argmax()
        colors.append(_hex(candidates[farthest]))
        nearest = np.minimum(nearest, np.linalg.norm(places - places[farthest], axis=1))
    return tuple(colors)


def _linear(channels: np.ndarray) -> np.ndarray:
    """Undoes sRGB's gamma."""
    shares = channels / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def _oklab(channels: np.ndarray) -> np.ndarray:
    return np.cbrt(_linear(channels) @ _TO_CONES.T) @ _TO_OKLAB.T
