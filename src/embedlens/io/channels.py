"""What the names of a cytometer's channels say, in an FCS file or in anything exported from one."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from embedlens.io.columns import words

# These are matched against `words` of a detector's or a marker's name.
_SCATTER = re.compile(
    r"(?:[a-z]{1,6} ?)?[fsb]sc\d*(?: (?:[a-z] )?[ahw](?: ?lin| ?log)?| ?[ahw]| .*)?|[fs]s(?: .*)?"
    r"|(?:.* )?(?:forward|side) scatter.*|light ?loss.*"
)
_PULSE = re.compile(
    r".* w|(?:.* )?(?:width|tof)(?: .*)?|(?:event|cell) ?length|center|offset|residual|amplitude"
)
_LOGBOOK = re.compile(
    r"(?:hdr|sort|drop|tray|bead ?dist|bc|bc separation|mahalanobis)(?: [a-z]+)*|doublet|event info|tlsw|tmsw"
)
_UNUSED = re.compile(r"(?:.* )?(?:empty|blank|unused|bckg\d*|\d*bckg|background)(?: .*)?")
_MASS_CONTROL = re.compile(
    r"(?:.* )?(?:dna\d?|intercalator|(?:eq ?)?beads?\d?|eq\d?|viability|cisplatin|live|dead"
    r"|barcode\d*|bc\d+)(?: .*)?"
)
_LANTHANIDE = "La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu"
_MASS_TAG = re.compile(rf"\d\d\)?D[id](?![a-z])|(?:{_LANTHANIDE})\W?1[3-7]\d(?!\d)|1[3-7]\d(?:{_LANTHANIDE})")
_MASS_SIGNS = ({"event length"}, {"cell length", "dna1"}, {"center", "offset", "residual"})
_BARE_ISOTOPE = re.compile(r"\(?(?:[A-Z][a-z]?\d{2,3}\)?D[id]|\d{2,3}[A-Z][a-z]?)")
# One detector may be stored several times: as area and height, or before and after compensation.
_READING = re.compile(r"(comp |fjcomp )?(.*?)( (?:a|h|area|height|int|peak)(?: ?lin| ?log)?)?")
_NO_SIGNAL = re.compile(r"(?:.* )?(?:scatter|time|volume|classification|index)")  # FCS 3.2's $PnTYPE
_LARGEST_TRANSFORMED = 12  # arcsinh(2**22 / 150) is 10.9


def is_mass_panel(names: Iterable[str]) -> bool:
    """By its metal tags or, where markers have replaced those, by what only a mass cytometer records."""
    names = set(names)
    spelled = set(map(words, names))
    has_tags = sum(bool(_MASS_TAG.search(name)) for name in names) >= 2
    return has_tags or any(signs <= spelled for signs in _MASS_SIGNS)


def is_flow_panel(names: Iterable[str]) -> bool:
    """FSC-A is proof. SSC alone may be anything, and needs a second sign."""
    spelled = [words(name) for name in names]
    if any(re.fullmatch(r"[fs]sc [ahw](?: .*)?|[fs]s (?:.* )?(?:lin|log)", name) for name in spelled):
        return True
    n_scatter = sum(bool(_SCATTER.fullmatch(name)) and not re.match(r"[fs]s\b", name) for name in spelled)
    n_detectors = sum(
        bool(re.fullmatch(r"(?:fj)?comp .* a(?: .*)?|.*\d a(?: .*)?", name)) for name in spelled
    )
    return n_scatter + ("time" in spelled) + (n_detectors >= 2) >= 2


def is_transformed(intensities: np.ndarray) -> bool:
    """Whether an arcsinh or a logicle has been applied."""
    return bool(np.nanmax(intensities, initial=0) < _LARGEST_TRANSFORMED)


def instrument_channels(var: pd.DataFrame, *, is_mass: bool) -> dict[int, str]:
    """By position, the channels that measure no marker, with the reason."""
    parts = [_split(name) for name in var.index]
    if "channel" in var:
        parts = [(str(channel), marker) for channel, (_, marker) in zip(var["channel"], parts, strict=True)]
    types, pulses = (
        [words(value) for value in var.get(key, [""] * len(var))] for key in ("channel_type", "pulse")
    )
    reasons = {}
    for at, (detector, marker) in enumerate(parts):
        spelled = (words(detector), words(marker))
        if "scatter" in types[at] or any(map(_SCATTER.fullmatch, spelled)):
            reasons[at] = "scatter"
        elif pulses[at] == "width" or any(map(_PULSE.fullmatch, spelled)):
            reasons[at] = "pulse shape"
        elif _NO_SIGNAL.fullmatch(types[at]) or any(map(_LOGBOOK.fullmatch, spelled)):
            reasons[at] = "the instrument's records"
        elif _UNUSED.fullmatch(spelled[1]) or (is_mass and _MASS_CONTROL.fullmatch(spelled[1])):
            reasons[at] = "controls"
        elif types[at] == "raw fluorescence" and "unmixed fluorescence" in types:
            reasons[at] = "second readings of a detector"
    signals = {at: part for at, part in enumerate(parts) if at not in reasons}
    if not is_mass:
        return reasons | dict.fromkeys(_second_readings(signals), "second readings of a detector")
    bare = [at for at, (_, marker) in signals.items() if _BARE_ISOTOPE.fullmatch(marker)]
    has_markers = any(_MASS_TAG.search(" ".join(signals[at])) for at in signals if at not in bare)
    return reasons | dict.fromkeys(bare if has_markers else (), "masses without a marker")


def _split(name: str) -> tuple[str, str]:
    """The detector and the marker, as FlowJo (`FL1-A :: CD3`) and OMIQ (`FL1-A___CD3`) join them."""
    parts = re.split(r" *:: *|___", name)
    return parts[0], parts[-1]


def _second_readings(signals: dict[int, tuple[str, str]]) -> list[int]:
    """Each detector keeps its compensated reading, of the kind that most detectors have."""
    readings = {}
    for at, (detector, _) in signals.items():
        if match := _READING.fullmatch(words(detector)):
            readings[at] = (match[2], not match[1], match[3] or "")
    frequency = Counter(kind for _, _, kind in readings.values())

    def rank(at: int) -> tuple[bool, int, str]:
        _, is_raw, kind = readings[at]
        return is_raw, -frequency[kind], kind  # area sorts before height, and linear before logarithmic

    best: dict[str, int] = {}
    for at in sorted(readings, key=rank):
        best.setdefault(readings[at][0], at)
    return [at for at, reading in readings.items() if reading != readings[best[reading[0]]]]
