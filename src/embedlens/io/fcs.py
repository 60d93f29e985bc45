"""The bytes of a Flow Cytometry Standard file, versions 2.0 to 3.2: keywords, and events in list mode.

NumPy decodes the events. FlowIO, FlowCal and fcsparser each refuse valid files (24-bit integers, no $MODE),
and none of them knows a data type for each channel.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from embedlens.errors import InputError
from embedlens.numerics.memory import require_memory

_VERSION = re.compile(rb"FCS\d\.\d")
_HEADER_BYTES = 42  # the version, and the first and last byte of the TEXT and of the DATA segment


@dataclass(frozen=True)
class FcsDataSet:
    """One of a file's data sets. Its offsets count from `base`."""

    base: int
    keywords: dict[str, str]  # in upper case
    segment: tuple[int, int]  # the first and last byte of the events, according to the header

    def of_channels(self, suffix: str, default: str = "") -> list[str]:
        """The value of $PnN, $PnB, ... for each channel."""
        numbers = range(1, int(self.keywords["$PAR"]) + 1)
        return [self.keywords.get(f"$P{number}{suffix}") or default for number in numbers]

    @property
    def data_types(self) -> list[str]:
        return [kind.upper() for kind in self.of_channels("DATATYPE", self.keywords["$DATATYPE"])]

    @property
    def n_events(self) -> int:
        if self.keywords.get("$TOT"):  # the end offset is often wrong, but FCS 2.0 may have nothing else
            return int(self.keywords["$TOT"])
        return 8 * (self.segment[1] - self.segment[0] + 1) // sum(map(int, self.of_channels("B")))


def is_fcs(path: Path) -> bool:
    """By its first bytes, as Beckman Coulter's extension is .lmd, and BD's older files end in a number."""
    with path.open("rb") as stream:
        return _VERSION.match(stream.read(6)) is not None


def read_data_sets(path: Path) -> list[FcsDataSet]:
    with path.open("rb") as stream:
        data_sets = [_read_data_set(stream, 0)]
        while (step := int(data_sets[-1].keywords.get("$NEXTDATA") or 0)) > 0:
            data_sets.append(_read_data_set(stream, data_sets[-1].base + step))
    return data_sets


def _read_data_set(stream: BinaryIO, base: int) -> FcsDataSet:
    header = _read_segment(stream, base, 0, _HEADER_BYTES - 1)
    if not _VERSION.match(header):
        raise ValueError("it has no FCS header where one belongs")
    offsets = [int(header[at : at + 8].strip() or 0) for at in range(10, _HEADER_BYTES, 8)]
    text = _read_segment(stream, base, offsets[0], offsets[1])
    keywords = _parse_keywords(text)
    first, last = (int(keywords.get(key) or 0) for key in ("$BEGINSTEXT", "$ENDSTEXT"))
    if 0 < first < last and (supplement := _read_segment(stream, base, first, last))[:1] == text[:1]:
        keywords = _parse_keywords(supplement) | keywords
    return FcsDataSet(base, keywords, (offsets[2], offsets[3]))


def _read_segment(stream: BinaryIO, base: int, first: int, last: int) -> bytes:
    stream.seek(base + first)
    return stream.read(last - first + 1)


def _parse_keywords(segment: bytes) -> dict[str, str]:
    """The first character separates keys and values; doubled within a value, it stands for itself.

    >>> _parse_keywords(b"/$P1S/GFP//FITC/$P2S//$p2n/FL2/")
    {'$P1S': 'GFP/FITC', '$P2S': '', '$P2N': 'FL2'}
    """
    text = segment.decode(errors="replace")
    mark = re.escape(text[0])
    pairs = re.findall(
        f"([^{mark}]+){mark}((?:[^{mark}]+(?:{mark}{mark}[^{mark}]*)*)?)(?:{mark}|$)", text[1:]
    )
    return {key.strip().upper(): value.replace(2 * text[0], text[0]).strip() for key, value in pairs}


def read_events(path: Path, data_set: FcsDataSet) -> np.ndarray:
    """Events × channels, as they are stored: see `cytometry` for their scale."""
    is_little_endian = _check_supported(path, data_set)
    widths = [int(bits) // 8 for bits in data_set.of_channels("B")]
    n, row_bytes = data_set.n_events, sum(widths)
    start = data_set.base + _first_byte(data_set, n * row_bytes)
    if start + n * row_bytes > path.stat().st_size:
        raise ValueError(f"it ends before its {n:,} events do")
    require_memory(n * (row_bytes + 24 * len(widths)), f"Reading {path.name}", "Export fewer events.")
    rows = np.fromfile(path, np.uint8, n * row_bytes, offset=start).reshape(n, row_bytes)
    events = np.empty((n, len(widths)), order="F")
    edges, ranges = np.cumsum([0, *widths]), data_set.of_channels("R", "0")
    for channel, kind in enumerate(data_set.data_types):
        field = rows[:, edges[channel] : edges[channel + 1]]
        if kind == "I":
            events[:, channel] = _integers(
                field if is_little_endian else field[:, ::-1], float(ranges[channel])
            )
        else:
            events[:, channel] = field.view(f"{'<' if is_little_endian else '>'}f{widths[channel]}")[:, 0]
    return events


def _check_supported(path: Path, data_set: FcsDataSet) -> bool:
    """Returns whether the least significant byte comes first."""
    keywords = data_set.keywords
    order = [int(place) for place in keywords["$BYTEORD"].split(",")]
    if keywords.get("$MODE", "L").upper() != "L":
        fault = "holds histograms, not events"
    elif not set(data_set.data_types) <= {"I", "F", "D"}:
        fault = "holds its values as text"
    elif any(int(bits) % 8 for bits in data_set.of_channels("B")):
        fault = "packs its values into parts of bytes"
    elif order not in (sorted(order), sorted(order, reverse=True)):
        fault = f"has the byte order {keywords['$BYTEORD']}"
    else:
        return order[0] == 1
    raise InputError(f"{path.name} {fault}, which FCS 3.2 no longer allows. Export it as FCS 3.1 or later.")


def _first_byte(data_set: FcsDataSet, size: int) -> int:
    """The keywords and the header both say where the events lie; believe the one whose length fits better."""
    first, last = (int(data_set.keywords.get(key) or 0) for key in ("$BEGINDATA", "$ENDDATA"))
    claims = [claim for claim in ((first, last), data_set.segment) if claim[0] > 0] or [(0, 0)]
    if size and claims == [(0, 0)]:
        raise ValueError("it does not say where its events start")
    return min(claims, key=lambda claim: abs(claim[1] - claim[0] + 1 - size))[0]


def _integers(field: np.ndarray, limit: float) -> np.ndarray:
    """From little-endian bytes. Bits above the channel's range are the instrument's flags."""
    padded = np.zeros((len(field), 8), np.uint8)
    padded[:, : field.shape[1]] = field
    n_bits = (int(limit) - 1).bit_length() if limit > 1 else 64
    return padded.view("<u8")[:, 0] & np.uint64(2 ** min(n_bits, 64) - 1)
