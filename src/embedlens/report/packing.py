"""Arrays as compressed text inside the page. assets/data.js undoes it."""

import base64
import json
import zlib
from typing import Any

import numpy as np

_LAST_CODE = 32767
_FINEST_STEP = 2e-4  # a twentieth of a pixel in the large panel's first view
_SCORE_LEVELS = 255
_SCORE_STEP = 0.01  # as the page shows scores; enough for any that spans 50 such steps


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
    known = [layer[np.isfinite(layer)] for layer in layers]
    low = min((float(values.min()) for values in known if len(values)), default=0.0)
    span = max((float(values.max()) for values in known if len(values)), default=0.0) - low
    step = (
        _SCORE_STEP
        if 50 <= span / _SCORE_STEP < _SCORE_LEVELS - 2
        else span / (_SCORE_LEVELS - 3) or _SCORE_STEP
    )
    first = np.floor(low / step)
    codes = [np.where(np.isfinite(layer), np.rint(layer / step) - first, _SCORE_LEVELS) for layer in layers]
    return {
        "layers": [pack_array(each.astype(np.uint8)) for each in codes],
        "levels": (step * (first + np.arange(_SCORE_LEVELS))).tolist(),
    }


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
