"""Each channel's arcsinh cofactor: the value below which its scale is linear, near the noise's width."""

import numpy as np

from embedlens.io.matrices import dense
from embedlens.reference.sources import Source

_MASS_COFACTOR = 5.0  # customary for counts of ions
_FLOW_COFACTOR, _FLOW_RANGE = 150.0, 2.0**18  # customary on an 18-bit digital scale
_SMALL_RANGE = 1024  # no sample on an 18-bit scale stays below it in every channel
_LOG_AMPLIFIER_SPAN = 1e4  # four decades, unless the values show more


def customary_cofactors(source: Source, largest: float) -> np.ndarray:
    """`largest` is the largest value of any channel."""
    var = source.dataset.var
    if source.dataset.origin != "flow cytometry":
        return np.full(len(var), _MASS_COFACTOR)
    shows_its_scale = 0 < largest <= _SMALL_RANGE or largest > 2 * _FLOW_RANGE
    stated = var["range"].to_numpy(float) if "range" in var else np.full(len(var), np.nan)
    stated = np.where(stated > 0, stated, largest if shows_its_scale else _FLOW_RANGE)
    # Many files state a wrong range, so it counts only as far as the values bear it out.
    top = np.clip(stated, min(largest, _FLOW_RANGE), max(largest, _FLOW_RANGE))
    cofactors = _FLOW_COFACTOR * top / _FLOW_RANGE
    if "log_amplified" in var:
        # A log amplifier has no linear part: arcsinh from the foot of its scale gives its own scale back.
        # Once compensation has made negative values, they need one.
        least = dense(source.chunks.sample()).min(axis=0)
        foot = np.minimum(stated / _LOG_AMPLIFIER_SPAN, least)
        cofactors = np.where(var["log_amplified"].to_numpy(bool) & (least > 0), foot, cofactors)
    return np.array([float(f"{cofactor:.3g}") for cofactor in cofactors])
