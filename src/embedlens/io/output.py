"""Outputs that appear whole or not at all, and never in place of an input or of somebody else's file."""

import itertools
import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from embedlens.errors import InputError

MANIFEST = ".embedlens-files"  # in a results folder: the files that we wrote, and so may replace
_PARTIAL = ".embedlens-partial-"
_DAY = 24 * 3600
_FORMULA = re.compile(r"(?![-+][\d.]+(?:[eE][-+]?\d+)?$)(?:\s*[-=+@]|[\t\r])")


def new_folder(stem: str | Path) -> Path:
    """`stem`, or else the first of `stem-2`, `stem-3`, ... that does not exist."""
    names = (Path(f"{stem}-{number}" if number > 1 else stem) for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def check_file(path: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> None:
    """Raise now what `atomic_file` would raise after the work."""
    path = Path(path)
    with _writing(path):
        _refuse_inputs([path], inputs)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Name a file to write.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Replace it with --force, or choose another name.")
        _try_writing(path.parent)


def check_folder(
    path: str | Path, names: Iterable[str] = (), *, force: bool = False, inputs: Iterable[Path] = ()
) -> None:
    """Raise now what `atomic_folder` would raise after the work, if `names` are to be written."""
    path = Path(path)
    with _writing(path):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Name a folder for the results.")
        ours = _written_files(path)
        if ours and not force:
            raise InputError(
                f"{path} already holds results. Replace them with --force, or choose another folder."
            )
        _refuse_inputs([path / name for name in {*names, *ours}], inputs)
        for name in sorted({*names} - ours):
            if (path / name).is_symlink() or (path / name).exists():
                raise InputError(
                    f"{path / name} was not written by embedlens. Move it, or choose another folder."
                )
        _try_writing(path)


@contextmanager
def atomic_file(path: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yields a path to write. It has the same name, and takes the place of `path` if the block succeeds."""
    path, inputs = Path(path), tuple(inputs)
    check_file(path, force=force, inputs=inputs)
    with _writing(path), _staging(path.parent) as folder:
        yield folder / path.name
        check_file(path, force=force, inputs=inputs)
        path.parent.mkdir(parents=True, exist_ok=True)
        (folder / path.name).replace(path)


@contextmanager
def atomic_folder(path: str | Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yields a folder to fill. If the block succeeds, its files replace our earlier ones in `path`."""
    path, inputs = Path(path), tuple(inputs)
    check_folder(path, force=force, inputs=inputs)
    with _writing(path), _staging(path) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        names = sorted(_files_under(new))
        (new / MANIFEST).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
        check_folder(path, names, force=force, inputs=inputs)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            new.rename(path)
            return
        stale = sorted(_written_files(path))
        leaving = [(path / name, old / name) for name in (*stale, MANIFEST) if (path / name).exists()]
        _move_all(leaving + [(new / name, path / name) for name in (MANIFEST, *names)])
        for folder in sorted({folder for name in stale for folder in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it is not empty
                (path / folder).rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Every move or, after an error or Ctrl-C, none."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise


def _files_under(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _written_files(folder: Path) -> set[str]:
    if not (folder / MANIFEST).is_file():
        return set()
    names = (folder / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    # Whatever the list says, only plain files that really lie inside count.
    inside = folder.resolve()
    return {
        name
        for name in names
        if (inside / name).is_file()
        and (inside / name).resolve() == inside / name
        and (inside / name).is_relative_to(inside)
    }


def _refuse_inputs(targets: list[Path], inputs: Iterable[Path]) -> None:
    for source, target in itertools.product(map(Path, inputs), targets):
        is_same = target.exists() and source.exists() and target.samefile(source)
        if is_same or (source.is_dir() and target.resolve().is_relative_to(source.resolve())):
            raise InputError(f"Writing {target} would alter the input {source.name}. Choose another place.")


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the target's file system, so that moving out of it is one step."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    for place in (nearest, nearest.absolute().parent):
        _remove_abandoned(place)
    scratch = nearest / f"{_PARTIAL}{_machine()}-{os.getpid()}-{secrets.token_hex(4)}"
    try:
        scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _remove_abandoned(folder: Path) -> None:
    """A killed process cannot remove its hidden folder, so the next write beside it does."""
    for scratch in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):  # its owner has just removed it
            if _is_abandoned(scratch):
                shutil.rmtree(scratch)


def _is_abandoned(scratch: Path) -> bool:
    """Its process has ended; or, if that ran on another machine, nothing in it has changed for a day."""
    import psutil

    owner = re.fullmatch(rf"{_machine()}-(\d+)-\w+", scratch.name.removeprefix(_PARTIAL))
    if owner is None:
        return time.time() - max(path.lstat().st_mtime for path in (scratch, *scratch.rglob("*"))) > _DAY
    try:
        return psutil.Process(int(owner[1])).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _try_writing(folder: Path) -> None:
    with _staging(folder):
        pass


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed; "
            "free some space or choose another place."
        ) from error


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """UTF-8, without the index. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    import pyarrow
    import pyarrow.csv

    def column(values: pd.Series) -> pyarrow.Array:
        if pd.api.types.is_numeric_dtype(values):
            return pyarrow.array(values, from_pandas=True)
        codes, texts = pd.factorize(values)
        return pyarrow.array(_defused(texts), pyarrow.string()).take(pyarrow.array(codes, mask=codes < 0))

    table = pyarrow.table([column(values) for _, values in frame.items()], names=_defused(frame.columns))
    with Path(path).open("wb") as stream:
        pyarrow.csv.write_csv(table, stream)


def _defused(texts: Iterable[object]) -> list[str]:
    return ["'" + text if _FORMULA.match(text) else text for text in map(str, texts)]
