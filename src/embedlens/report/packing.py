"""Arrays as compressed text inside the page. assets/data.js undoes it."""

import base64
import json
import zlib
from typing import Any

import numpy as np

_LAST_CODE = 32767
_FINEST_STEP = (
    2e-4  # a twentieth of a pixel in the large panel's first view; finer would only add to the file
)
_SCORE_LEVELS = 255
_FEWER_SCORE_LEVELS = 31  # above `_MANY_SCORES`: two values of overlap at k = 15 still never share a level
_MANY_SCORES = 300_000


def pack_json(value: Any) -> dict[str, str]:
    return _packed(json.dumps(value).encode(), "json")


def pack_array(array: np.ndarray) -> dict[str, str]:
    """All first bytes, then all second bytes and so on: high bytes are alike, and compress well together."""
    little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    return _packed(little_endian.view(np.uint8).reshape(-1, array.itemsize).T.tobytes(), array.dtype.name)


def pack_indices(indices: np.ndarray) -> dict[str, str]:
    """Whole numbers from zero up, in the smallest type that holds them."""
    return pack_array(indices.astype(np.min_scalar_type(indices.max(initial=0))))


def pack_differences(numbers: np.ndarray) -> dict[str, Any]:
    """Whole numbers that each lie near the one before, as zigzag-coded differences: 0, -1, 1, -2, ..."""
    differences = np.diff(numbers.ravel().astype(np.int64), prepend=0)
    return pack_indices(2 * np.abs(differences) - (differences < 0)) | {"differences": True}


def pack_positions(scaled: np.ndarray) -> dict[str, Any]:
    """Every x, then every y, in steps of arcsinh: even within the view, with room for any outlier."""
    extent = max(1.0, float(np.abs(scaled).max()))
    step = max(_FINEST_STEP, float(np.arcsinh(extent)) / _LAST_CODE)
    return {"codes": pack_differences(np.rint(np.arcsinh(scaled.T) / step)), "step": step, "extent": extent}


def pack_scores(layers: list[np.ndarray]) -> dict[str, Any]:
    """A byte a value, which is its place among evenly spaced `levels`. One past their end means no value."""
    stacked = np.stack(layers)
    known = stacked[np.isfinite(stacked)]
    count = _SCORE_LEVELS if len(known) <= _MANY_SCORES else _FEWER_SCORE_LEVELS
    low, span = (float(known.min()), float(np.ptp(known))) if len(known) else (0.0, 0.0)
    step = span / (count - 1) or 1.0
    codes = np.where(np.isfinite(stacked), np.rint((stacked - low) / step), count).astype(np.uint8)
    return {"layers": list(map(pack_array, codes)), "levels": (low + step * np.arange(count)).tolist()}


def pack_values(values: np.ndarray) -> dict[str, Any]:
    """Each value's place among the distinct values, which keep three significant digits unless whole."""
    is_known = np.isfinite(values)
    known = values[is_known]
    if (known != np.rint(known)).any():
        mantissa, exponent = np.frexp(known)
        known = np.ldexp(np.rint(mantissa * 4096) / 4096, exponent)
    levels, places = np.unique(known, return_inverse=True)
    codes = np.full(len(values), len(levels))
    codes[is_known] = places
    return {"layers": [pack_indices(codes)], "levels": pack_array(levels)}


def _packed(raw: bytes, kind: str) -> dict[str, str]:
    # Numbers have few repeats to search for, and counting runs alone is both quicker and tighter.
    deflate = zlib.compressobj(1, strategy=zlib.Z_DEFAULT_STRATEGY if kind == "json" else zlib.Z_RLE)
    return {"packed": base64.b64encode(deflate.compress(raw) + deflate.flush()).decode(), "type": kind}
