"""A layout as a small PNG inside the page."""

import base64
import io

import numpy as np
import pandas as pd
from PIL import Image

from embedlens.report.geometry import View, draw_order
from embedlens.report.palettes import CATEGORY_COLORS, RAMP, category_colors

_SIDE = 480  # pixels; shown at about half that
_MISSING = "#9aa3ad"
_PALETTE = ("#000000", _MISSING, *CATEGORY_COLORS, *RAMP)  # the first is transparent


def colors_by_group(groups: pd.Series) -> tuple[np.ndarray, dict[str, str]]:
    """Each cell's place in the palette, and the legend."""
    codes = groups.cat.codes.to_numpy(np.intp)
    sizes = np.bincount(codes[codes >= 0], minlength=len(groups.cat.categories))
    colors = category_colors(sizes)
    places = np.array([_PALETTE.index(color) for color in (*colors, _MISSING)], np.uint8)
    legend = {
        str(name): color
        for name, color, size in zip(groups.cat.categories, colors, sizes, strict=True)
        if size
    }
    return places[codes], legend


def colors_by_position(points: np.ndarray) -> np.ndarray:
    """Left to right in one layout, so that its parts can be found in the others."""
    ranks = np.argsort(np.argsort(points[:, 0]))
    return (len(_PALETTE) - len(RAMP) + ranks * len(RAMP) // len(points)).astype(np.uint8)


def picture(points: np.ndarray, colors: np.ndarray) -> str:
    """A data URL."""
    radius = float(np.clip(110 / np.sqrt(len(points)), 0.5, 5))
    reach, order = int(radius), draw_order(len(points))
    scaled = View.of(points).scaled(points)[order]
    inside = (np.abs(scaled) <= 1).all(axis=1)
    pixels = np.rint((scaled[inside] * [1, -1] + 1) / 2 * (_SIDE - 1 - 2 * reach)).astype(np.intp) + reach
    offsets = np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius) - reach
    discs = pixels[:, None] + offsets
    canvas = np.zeros((_SIDE, _SIDE), np.uint8)
    canvas[discs[..., 1], discs[..., 0]] = colors[order][inside, None]
    image, file = Image.fromarray(canvas), io.BytesIO()
    image.putpalette(bytes.fromhex("".join(color[1:] for color in _PALETTE)))
    image.save(file, "png", transparency=0)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
