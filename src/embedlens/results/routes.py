"""The way from a results folder to its input, written so that it names no folder.

Folder names often hold a user's or a patient's name. A route gives each folder as a 16-bit checksum, as in
`../#9f2c/cells.h5ad`: enough to find it among its siblings, and too little to tell what it was called.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from embedlens.results.record import InputPaths


def map_paths(function: Callable[[str], str], paths: InputPaths) -> InputPaths:
    """Apply a function to the path of each input."""
    if isinstance(paths, dict):
        return {sample: function(path) for sample, path in paths.items()}
    if isinstance(paths, list):
        return [function(path) for path in paths]
    return None if paths is None else function(paths)


def each_path(paths: InputPaths) -> list[str]:
    if isinstance(paths, dict):
        return list(paths.values())
    return [paths] if isinstance(paths, str) else paths or []


def route_to(path: str, start: Path) -> str:
    """The route is relative, so that results and input can be moved together."""
    target, start = Path(path), start.resolve()
    if not target.is_absolute() or target.drive != start.drive:
        return target.name
    *folders, _ = Path(os.path.relpath(target.parent.resolve(), start), target.name).parts
    return "/".join([*(name if name == ".." else _checksum(name) for name in folders), target.name])


def follow_route(route: str, start: Path) -> str:
    """The path at the end of a route. If nothing is there, the bare name: a file in the working folder."""
    *steps, name = route.split("/")
    folders = [start.resolve()]
    for step in steps:
        folders = [inner for folder in folders for inner in _step_into(folder, step)]
    return next((str(folder / name) for folder in folders if os.path.lexists(folder / name)), name)


def _step_into(folder: Path, step: str) -> Iterator[Path]:
    """A step is "..", a checksum or, in format version 1, a folder's name."""
    if step == "..":
        yield folder.parent
    else:
        yield from (
            entry for entry in sorted(folder.glob("*")) if step in (entry.name, _checksum(entry.name))
        )


def _checksum(name: str) -> str:
    return f"#{zlib.crc32(os.fsencode(name)) & 0xFFFF:04x}"
