"""Bytes from compressed files, and arrays from HDF5 and zarr, whose groups look alike."""

import bz2
import lzma
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import igzip, isal_zlib

from embedlens.errors import InputError
from embedlens.numerics.memory import require_memory
from embedlens.numerics.threads import map_tiles

_COPIES = 4  # of a text or R file, held while it is decoded and parsed
_PIECE = 2**26


def _open_zipped(path: Path) -> Any:
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
    if len(names) != 1:
        raise InputError(f"{path.name} holds {len(names)} files. Unpack it, and name the one to read.")
    return archive.open(names[0])


OPENERS: dict[str, Any] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zipped}
_OPENERS_BY_MAGIC = {b"\x1f\x8b": OPENERS[".gz"], b"BZ": OPENERS[".bz2"], b"\xfd7": OPENERS[".xz"]}


def format_suffix(path: Path) -> str:
    """The extension under that of the compression, in lower case."""
    return without_compression(path).suffix.lower()


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def open_bytes(path: Path) -> Any:
    opener = OPENERS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def opener_by_content(path: Path) -> Callable[[Path], Any]:
    """R compresses its files without saying so in their names."""
    with path.open("rb") as stream:
        return _OPENERS_BY_MAGIC.get(stream.read(2), partial(open, mode="rb"))


def read_bytes(
    path: Path,
    opener: Callable[[Path], Any] = open_bytes,
    advice: str = "Convert it to h5ad, which is read in pieces.",
) -> bytes:
    """A whole file, unpacked. A large one is first measured in pieces, and refused if it cannot fit."""
    require_memory(_COPIES * path.stat().st_size, f"Reading {path.name}", advice)
    with opener(path) as stream:
        start = stream.read(_PIECE)
        size = len(start)
        if size < _PIECE:
            require_memory(_COPIES * size, f"Reading {path.name}", advice)
            return start
        while piece := stream.read(_PIECE):
            size += len(piece)
            require_memory(_COPIES * size, f"Even the start of {path.name}", advice)
    with opener(path) as stream:
        return stream.read()


def is_zarr(path: Path) -> bool:
    return format_suffix(path) == ".zarr" or any((path / name).exists() for name in ("zarr.json", ".zgroup"))


@contextmanager
def open_store(path: Path) -> Iterator[Any]:
    """The root group of an HDF5 file, or of a zarr folder or zip."""
    if not is_zarr(path):
        with h5py.File(path, "r") as file:
            yield file
        return
    import zarr

    is_zip = path.is_file()
    store = zarr.storage.ZipStore(path, mode="r") if is_zip else zarr.storage.LocalStore(path, read_only=True)
    with store, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about data types that only a writer can change
        open_root = partial(zarr.open_group, store, path=_zip_root(path) if is_zip else None, mode="r")
        try:
            root = open_root()
        except ValueError:  # consolidated metadata is parsed whole: one array of a newer type hides the rest
            root = open_root(use_consolidated=False)
        yield root


def _zip_root(path: Path) -> str:
    """Zipping a folder by hand puts the store one level down."""
    with zipfile.ZipFile(path) as archive:
        groups = [name for name in archive.namelist() if name.endswith(("zarr.json", ".zgroup"))]
    return min(groups, key=lambda name: name.count("/"), default="").rpartition("/")[0]


def read_array(node: Any) -> Any:
    """A whole array or scalar, with text as str."""
    values = node[()]
    if isinstance(node, h5py.Dataset) and h5py.check_string_dtype(node.dtype) and node.size:
        texts = b"\0".join(np.ravel(values).tolist()).decode(errors="replace").split("\0")  # in one call
        return np.array(texts, object).reshape(node.shape)[()]
    return values.astype(object) if isinstance(values, np.ndarray) and values.dtype.kind == "T" else values


def read_range(node: Any, start: int, stop: int) -> np.ndarray:
    """Part of a vector. HDF5 inflates gzip chunks on one thread under a lock; here all threads do, faster."""
    if not isinstance(node, h5py.Dataset) or not _is_plain_gzip(node) or stop - start < 4 * node.chunks[0]:
        return node[start:stop]
    size, width, shuffled, raw = node.chunks[0], node.dtype.itemsize, node.shuffle, node.id
    first, last = int(start) // size, -(-int(stop) // size)
    values = np.empty((last - first, size), node.dtype)
    chunks = [raw.read_direct_chunk((chunk * size,)) for chunk in range(first, last)]
    if any(skipped_filters for skipped_filters, _ in chunks):
        return node[start:stop]

    def inflate(begin: int, end: int) -> None:
        for chunk in range(begin, end):
            data = np.frombuffer(isal_zlib.decompress(chunks[chunk][1], bufsize=size * width), np.uint8)
            target = values[chunk].view(np.uint8)
            if shuffled:
                for byte, plane in enumerate(data.reshape(width, size)):
                    target[byte::width] = plane
            else:
                target[:] = data

    map_tiles(inflate, len(chunks), 16)
    return values.ravel()[start - first * size : stop - first * size]


def _is_plain_gzip(node: h5py.Dataset) -> bool:
    properties = node.id.get_create_plist()
    filters = [properties.get_filter(number)[0] for number in range(properties.get_nfilters())]
    known = ([h5py.h5z.FILTER_DEFLATE], [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE])
    return filters in known and node.id.get_num_chunks() == -(-node.shape[0] // node.chunks[0])
