"""A pipeline's output folder: which of its matrices holds the cells."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import h5py

from embedlens.errors import InputError
from embedlens.io import cellranger
from embedlens.io.dataset import Dataset, ReadOptions, reading, some
from embedlens.io.matrix_market import read_matrix_market
from embedlens.io.stores import format_suffix, open_store, without_compression

_MOST_FOLDERS = 5000  # a run has far fewer, and a home folder far more
# Cell Ranger's working copies, and its sums of peaks by motif.
_NOT_RESULTS = re.compile(r"\..*|__MACOSX|[A-Z_]+_CS|.*\.zarr|filtered_tf_bc_matrix(?:\.h5)?")
_FILTERING = re.compile(
    r"unfiltered|filtered|(?<![a-z])raw(?![a-z]|.(?:count|umi|data))"
)  # raw counts are of cells


def find_matrices(folder: Path) -> list[Path]:
    """At any depth: the filtered matrices, else the unmarked ones, and raw droplets only if alone."""
    paths = list(_matrix_files(folder))
    best = max((_rank(path.relative_to(folder)) for path in paths), default=None)
    # The same matrix may be there packed and unpacked, or as a folder and as HDF5, which reads fastest.
    copies: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: (path.suffix != ".h5", path)):
        if _rank(path.relative_to(folder)) == best:
            copies.setdefault(_identity(path, paths), path)
    if not copies:
        raise InputError(
            f"The folder {folder.name} holds no .mtx file, no Cell Ranger .h5 file and no zarr store. "
            "Name the file to read, or several."
        )
    return sorted(copies.values())


def _matrix_files(folder: Path) -> Iterator[Path]:
    for count, (place, subfolders, files) in enumerate(os.walk(folder, followlinks=True)):
        if count > _MOST_FOLDERS:
            raise InputError(
                f"{folder.name} has over {_MOST_FOLDERS:,} subfolders. Name the one with the matrix."
            )
        here = Path(place).resolve()
        subfolders[:] = [
            name
            for name in subfolders
            if not _NOT_RESULTS.fullmatch(name) and not here.is_relative_to((here / name).resolve())
        ]
        paths = [Path(place, name) for name in files if not _NOT_RESULTS.fullmatch(name)]
        found = [path for path in paths if format_suffix(path) == ".mtx" or _is_hdf5_matrix(path)]
        yield from found
        if count == 0 and any(path.suffix != ".h5" and _rank(Path(path.name)) >= 0 for path in found):
            return  # the matrix's own folder was named


def _is_hdf5_matrix(path: Path) -> bool:
    if path.suffix != ".h5":
        return False
    with suppress(OSError), h5py.File(path, "r") as file:
        return bool(cellranger.matrix_groups(file))
    return "matri" in path.name  # damaged: better to say so than to fall back on another


def _rank(path: Path) -> int:
    mark = ["", *_FILTERING.findall(path.as_posix().lower())][-1]
    return {"filtered": 1, "": 0}.get(mark, -1)


def _identity(path: Path, paths: list[Path]) -> Path:
    """The HDF5 file that holds the same as this one, if there is any."""
    twins = (
        Path(f"{folder}".removesuffix("_mex") + end)
        for folder in path.parents[:2]
        for end in (".h5", "_h5.h5")
    )
    return next((twin for twin in twins if twin in paths), without_compression(path))


def samples_of_run(paths: list[Path]) -> dict[str, Path]:
    """The samples that `cellranger multi` made of one run, by name; empty for any other folder."""
    pattern = re.compile(r"(.*)/per_sample_outs/([^/]+)/.*")
    matches = [match for path in paths if (match := pattern.fullmatch(path.as_posix()))]
    samples = {match[2]: Path(match[0]) for match in matches}
    return samples if len(samples) == len(paths) > 1 and len({match[1] for match in matches}) == 1 else {}


def read_matrices(folder: Path, paths: list[Path], options: ReadOptions) -> Dataset:
    """One matrix, or one for each genome of an old Cell Ranger run."""
    if len(paths) > 1 and _are_genomes(paths):
        readers = {path.parent.name: partial(read_matrix_market, path, options) for path in paths}
        return cellranger.combine_genomes(readers, options)
    if len(paths) > 1:
        names = some(path.relative_to(folder) for path in paths)
        raise InputError(
            f"The folder {folder.name} holds {len(paths)} matrices: {names}. "
            "Name the one to read, or each of those to combine."
        )
    (path,) = paths
    if path.suffix == ".h5":
        with reading(path), open_store(path) as file:
            return cellranger.read_hdf5(path, file, options).noting(f"Read {path.name}.")
    dataset = read_matrix_market(path, options)
    if path.parent == folder:
        return dataset
    which = {1: "filtered matrix", 0: "matrix", -1: "unfiltered matrix, as there is no other,"}
    return dataset.noting(f"Read the {which[_rank(path.relative_to(folder))]} in a subfolder.")


def _are_genomes(paths: list[Path]) -> bool:
    parents = {path.parent.parent for path in paths}
    return len(parents) == 1 and parents.pop().name.endswith(("bc_matrices", "bc_matrices_mex"))
