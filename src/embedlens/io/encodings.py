"""Elements of an h5ad file or a zarr store, in anndata's encodings.

anndata decodes them, with two exceptions. Matrices stay on disk. And the commonest encodings, at exactly the
versions named here, are read directly, because importing anndata takes longer than reading most files.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io.matrices import StoredMatrix
from embedlens.io.stores import read_array

ANNDATA = ("anndata", "0.1.0")
RAW = ("raw", "0.1.0")
PLAIN_DICT = ("dict", "0.1.0")  # each key is a member's name; later versions list the keys apart


def encoding(node: Any) -> tuple[str, str]:
    """The type and version; empty in files from before anndata 0.8."""
    attributes = {} if node is None else node.attrs
    kind, version = (attributes.get(f"encoding-{part}", "") for part in ("type", "version"))
    return _text(kind), _text(version)


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def members(group: Any) -> list[tuple[str, Any]]:
    items = group.items() if isinstance(group, h5py.Group) else group.members()
    return sorted(items, key=lambda item: item[0])


def is_plain_dict(node: Any) -> bool:
    return encoding(node) in (PLAIN_DICT, ("", ""))


def read_matrices(path: Path, group: Any) -> dict[str, Any]:
    """A mapping such as `obsm` or `layers`."""
    if group is None:
        return {}
    if is_plain_dict(group):
        return {key: read_matrix(path, node) for key, node in members(group)}

    def read_member(read: Callable[[Any], Any], elem_name: str, elem: Any, iospec: Any) -> Any:
        return read(elem) if elem.name == group.name else read_matrix(path, elem)

    from anndata.experimental import read_dispatched

    with decoding(group):
        return dict(read_dispatched(group, read_member))


def read_matrix(path: Path, node: Any) -> Any:
    match encoding(node):
        case ("csr_matrix" | "csc_matrix" as kind, "0.1.0"):
            return StoredMatrix.at(path, node, kind[:3], node.attrs["shape"])
        case ("array", "0.2.0") | ("", "") if getattr(node, "ndim", 0) == 2:
            return StoredMatrix.at(path, node, "dense", node.shape)
        case ("awkward-array", _):
            return None
    return read_element(node)


def read_element(node: Any) -> Any:
    match encoding(node):
        case ("array" | "string-array" | "string" | "numeric-scalar", "0.2.0"):
            return read_array(node)
        case ("dict", "0.1.0"):
            return {key: read_element(member) for key, member in members(node)}
        case ("categorical", "0.2.0"):
            return pd.Categorical.from_codes(node["codes"][()], read_element(node["categories"]))
        case ("nullable-string-array", "0.1.0"):
            return np.where(node["mask"][()], None, read_array(node["values"]))
        case ("dataframe", "0.2.0"):
            columns = {name: read_element(node[name]) for name in node.attrs["column-order"]}
            return pd.DataFrame(columns, index=read_element(node[node.attrs["_index"]]))
    from anndata.io import read_elem

    with decoding(node):
        return read_elem(node)


@contextmanager
def decoding(node: Any) -> Iterator[None]:
    """Around a call that has anndata read `node`: an encoding that it does not know is not damage."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the age of the format, and repeated names
        try:
            yield
        except Exception as error:
            if type(error).__name__ == "IORegistryError":  # anndata does not export the class
                raise unknown_encoding(node) from error
            raise


def unknown_encoding(node: Any) -> InputError:
    from importlib.metadata import version

    return InputError(
        f"The element {node.name!r} of the data ({' '.join(encoding(node))}) uses an encoding that anndata "
        f'{version("anndata")} does not know. Upgrade anndata, or write the file again with compat="0.13".'
    )
