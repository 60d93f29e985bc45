"""The stored format: results.json and arrays.npz hold the record; the two CSV files are exports."""

import json
import os
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from embedlens.errors import InputError
from embedlens.findings import Findings
from embedlens.io.output import write_csv
from embedlens.measures import Scores
from embedlens.neighbors import Neighbors
from embedlens.reference import Components, Reference
from embedlens.results.codec import Decoder, Encoder
from embedlens.results.record import Graph, Layout, Record
from embedlens.results.routes import follow_route, map_paths, route_to
from embedlens.results.sharing import shown_columns
from embedlens.results.tables import cell_table

FORMAT = "embedlens results"
FORMAT_VERSION = 2
RESULTS, ARRAYS, SCORES, CELLS = FILES = ("results.json", "arrays.npz", "scores.csv", "cells.csv")

# Renaming one of these, or one of their fields, changes the format.
STORED_CLASSES = (Record, Layout, Graph, Reference, Components, Scores, Findings, Neighbors)
DAMAGE = (ValueError, KeyError, TypeError, AttributeError, EOFError, RecursionError, zipfile.BadZipFile)


def write_record(record: Record, staging: Path, destination: Path) -> None:
    """Write FILES into `staging`, a folder that will become `destination`."""
    routes = map_paths(partial(route_to, start=destination), record.input_path)
    encoder = Encoder()
    content = encoder.encode(replace(record, input_path=routes, command=""))
    np.savez(staging / ARRAYS, allow_pickle=False, **encoder.arrays)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "arrays_crc": _checksum(staging / ARRAYS)}
    (staging / RESULTS).write_text(json.dumps(header | content, indent=1, allow_nan=False), encoding="utf-8")
    write_csv(record.scores.table, staging / SCORES)
    write_csv(cell_table(record).reset_index(), staging / CELLS)


def read_record(path: str | os.PathLike[str]) -> Record:
    """The record in a results folder, which may be named by its results.json."""
    path = Path(path).expanduser()
    folder = path.parent if path.name == RESULTS else path
    for name in (RESULTS, ARRAYS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a whole results folder: it has no {name}.")
    try:
        record = _decode(json.loads((folder / RESULTS).read_bytes()), folder)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"The results in {folder} are damaged ({type(error).__name__}: {error}). "
            "Restore them from a copy, or run the comparison again."
        ) from None
    return replace(record, input_path=map_paths(partial(follow_route, start=folder), record.input_path))


def _decode(stored: dict[str, Any], folder: Path) -> Record:
    if stored.pop("format", None) != FORMAT:
        raise InputError(f"{folder / RESULTS} does not hold the results of an embedlens comparison.")
    if (version := stored.pop("format_version")) > FORMAT_VERSION:
        raise InputError(
            f"The results in {folder} have format version {version}, and this embedlens reads up to "
            f"{FORMAT_VERSION}. Upgrade embedlens."
        )
    if stored.pop("arrays_crc") != _checksum(folder / ARRAYS):
        raise ValueError(f"{ARRAYS} was not written with this {RESULTS}")
    with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
        record = Decoder(arrays, STORED_CLASSES).decode(stored)
    if {layout.coordinates.shape[1:] for layout in record.layouts.values()} != {(len(record.reference.X), 2)}:
        raise ValueError("the layouts do not fit the reference")
    return _from_version_1(record) if version == 1 else record


def _from_version_1(record: Record) -> Record:
    """Version 2 only adds fields. Of those, the report cannot do without the list of columns to show."""
    named = [record.labels, record.batch, *record.options.get("color", ())]
    return replace(record, shown=shown_columns(record.annotations, named))


def _checksum(archive: Path) -> int:
    """Of the members' own checksums, which are verified as they are read."""
    with zipfile.ZipFile(archive) as members:
        return zlib.crc32(repr([(member.filename, member.CRC) for member in members.infolist()]).encode())
