"""An FCS file as a data set of linear, compensated intensities."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import fcs
from embedlens.io.channels import is_mass_panel, is_transformed
from embedlens.io.columns import clean, spelling
from embedlens.io.dataset import Dataset, Origin, ReadOptions, axis, some

_SPILLOVER_KEYS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER")  # the standard's, then BD's and others'


def read_fcs(path: Path, options: ReadOptions) -> Dataset:
    """Every channel is a feature here; `measurements` then keeps the markers."""
    data_set, notes = _choose_data_set(path, options.data_set)
    events = fcs.read_events(path, data_set)
    var = _describe_channels(data_set)
    var["log_amplified"], var["range"] = _make_linear(events, data_set)
    if options.compensate:
        notes += _compensate(events, var, data_set, path.name)
    is_mass = is_mass_panel(var["channel"]) or "cytof" in data_set.keywords.get("$CYT", "").lower()
    origin: Origin = "mass cytometry" if is_mass else "flow cytometry"
    return Dataset(events, axis(len(events)), var, origin, notes=tuple(notes))


def _choose_data_set(path: Path, number: int | None) -> tuple[fcs.FcsDataSet, list[str]]:
    data_sets = fcs.read_data_sets(path)
    sizes = [data_set.n_events for data_set in data_sets]
    if number is not None and not 1 <= number <= len(sizes):
        raise InputError(f"{path.name} holds {len(sizes)} data set(s), so --data-set cannot be {number}.")
    if number is not None or len(sizes) == 1:
        return data_sets[(number or 1) - 1], []
    largest = int(np.argmax(sizes))
    note = (
        f"{path.name} holds {len(sizes)} data sets. Read number {largest + 1}, the largest, with "
        f"{sizes[largest]:,} of the {sum(sizes):,} events; --data-set picks another."
    )
    return data_sets[largest], [note]


def _describe_channels(data_set: fcs.FcsDataSet) -> pd.DataFrame:
    """Named by marker ($PnS) where there is one, and otherwise by detector ($PnN)."""
    channels, markers = (pd.Series(map(clean, data_set.of_channels(suffix))) for suffix in "NS")
    names = markers.mask(markers == "", channels)
    names = names.mask(names.duplicated(keep=False) & (names != channels), names + " " + channels)
    names = names.mask(names.duplicated(), names + " (" + (names.index + 1).astype(str) + ")")
    stated = {"channel_type": data_set.of_channels("TYPE"), "pulse": data_set.of_channels("FEATURE")}
    return axis(names, {"channel": channels} | {key: values for key, values in stated.items() if any(values)})


def _make_linear(events: np.ndarray, data_set: fcs.FcsDataSet) -> tuple[list[bool], list[float]]:
    """Undo each channel's amplifier, in place. Returns which were logarithmic, and the top of each scale."""
    are_logarithmic, tops = [], []
    settings = (
        data_set.of_channels(*setting) for setting in (("N",), ("E", "0,0"), ("R", "nan"), ("G", "1"))
    )
    for values, name, amplifier, limit, gain in zip(events.T, *settings, strict=True):
        decades, foot = map(float, amplifier.split(","))
        # Programs that export linear floats may leave the amplifier's keyword behind.
        is_logarithmic = decades > 0 and bool((values == np.rint(values)).all())
        if is_logarithmic:
            foot = foot or 1  # the standard's reading of a common mistake
            values[:] = foot * 10 ** (decades * values / float(limit))
            tops.append(foot * 10**decades)
        else:
            is_time = name.lower() == "time"
            unit = float(data_set.keywords.get("$TIMESTEP") or 1) if is_time else 1 / (float(gain) or 1)
            values *= unit
            tops.append(float(limit) * unit)
        are_logarithmic.append(is_logarithmic)
    return are_logarithmic, tops


def _compensate(events: np.ndarray, var: pd.DataFrame, data_set: fcs.FcsDataSet, name: str) -> list[str]:
    """Multiply by the inverse of the spillover matrix, in place. Its rows are dyes, its columns detectors."""
    stored = next((data_set.keywords[key] for key in _SPILLOVER_KEYS if data_set.keywords.get(key)), "0")
    count, *fields = (field.strip() for field in stored.rstrip(",").split(","))
    n = int(count) if count.isdecimal() else len(fields)
    if len(fields) <= n:  # MACSQuant lists the channels alone
        return []
    if len(fields) != n + n * n:
        raise _unusable(name, "is not square")
    spillover = np.array(fields[n:], float).reshape(n, n)
    if np.array_equal(spillover, np.eye(n)):
        return []
    found = [_find_channel(var, channel) for channel in fields[:n]]
    columns = [column for column in found if column is not None]
    if len(columns) < n:
        if var["channel"].str.match(r"(?i)(?:FJ)?Comp\b").any():
            return ["The channels are named as compensated, so the spillover matrix was not applied again."]
        absent = (channel for channel, column in zip(fields, found, strict=False) if column is None)
        raise _unusable(name, f"names channels that it does not hold ({some(absent)})")
    measured = events[:, columns]
    if is_transformed(measured) or _is_compensated(measured, spillover):
        return ["The values show no spillover, so the file's spillover matrix was not applied again."]
    if not np.isfinite(spillover).all() or np.linalg.matrix_rank(spillover) < n:
        raise _unusable(name, "has no inverse")
    events[:, columns] = measured @ np.linalg.inv(spillover)
    return [
        f"Compensated {n} channels with the file's spillover matrix; --no-compensate leaves them as stored."
    ]


def _find_channel(var: pd.DataFrame, name: str) -> int | None:
    """By detector or marker, whose punctuation some programs change, or by number as in FCS 3.0."""
    for spell in (str, spelling):
        for names in (var["channel"], var.index):
            if spell(name) in (spelled := [spell(other) for other in names]):
                return spelled.index(spell(name))
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(var) else None


def _is_compensated(values: np.ndarray, spillover: np.ndarray) -> bool:
    """flowCore and others keep the matrix after applying it. Then bright cells spill nothing."""
    sample = values[:: max(1, len(values) // 20_000)]
    shares = list(_spilled_shares(sample, spillover)) if len(sample) >= 1000 else []
    # Uncompensated, a share is at least 1. Autofluorescence keeps it above 0 even after compensation.
    return bool(shares and np.median(shares) < 0.5)


def _spilled_shares(values: np.ndarray, spillover: np.ndarray) -> Iterator[float]:
    """For each spill that would stand well above a detector's noise: how much of it is there."""
    lowest, highest = np.quantile(values, [0.02, 0.99], axis=0)
    for dye, detector in np.argwhere(spillover - np.eye(len(spillover)) > 0.05):
        expected = spillover[dye, detector] * highest[dye]
        if expected > -10 * lowest[detector] > 0:  # the noise shows in the values below zero
            yield np.median(values[values[:, dye] >= highest[dye], detector]) / expected


def _unusable(name: str, fault: str) -> InputError:
    return InputError(
        f"The spillover matrix of {name} {fault}. If the values are compensated already, use "
        "--no-compensate; otherwise export them compensated."
    )
