"""Loom files: genes × cells, with attributes of the rows and of the columns."""

import html
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from embedlens.io.arrays import CELL_IDS, FEATURE_NAMES, named_axis
from embedlens.io.dataset import Dataset
from embedlens.io.matrices import StoredMatrix
from embedlens.io.stores import read_array


def read_loom(path: Path, file: Any) -> Dataset:
    n_genes, n_cells = file["matrix"].shape
    cells, genes = _attributes(file["col_attrs"]), _attributes(file["row_attrs"])

    def matrix(node: Any) -> StoredMatrix:
        return StoredMatrix.at(path, node, "transposed", node.shape[::-1])

    return Dataset(
        matrix(file["matrix"]),
        named_axis(cells, n_cells, CELL_IDS),
        named_axis(genes, n_genes, FEATURE_NAMES),
        "counts",
        obsm={key: values for key, values in cells.items() if values.ndim == 2},
        layers={key: matrix(node) for key, node in file.get("layers", {}).items()},
    )


def _attributes(group: Any) -> dict[str, np.ndarray]:
    """Plain vectors and matrices. SCENIC and SCope also write compound types."""
    stored = {key: read_array(node) for key, node in group.items() if isinstance(node, h5py.Dataset)}
    arrays = {}
    for key, values in stored.items():
        fields, stem = values.dtype.names, key[:-2]
        if fields is None:
            arrays[key] = _unescaped(values)
        elif key.endswith(("_X", "_Y")) and {f"{stem}_X", f"{stem}_Y"} <= set(stored):  # a field a layout
            for field in fields:
                arrays[f"{stem} {field}"] = np.column_stack(
                    [stored[f"{stem}_{axis}"][field] for axis in "XY"]
                )
        elif len(fields) > 1 and all(values.dtype[field].kind == "f" for field in fields):
            arrays[key] = structured_to_unstructured(values)
        else:
            arrays |= {f"{key} {field}": _unescaped(values[field]) for field in fields}
    return arrays


def _unescaped(values: np.ndarray) -> np.ndarray:
    """Loom's text is ASCII, with XML entities for other characters."""
    if values.dtype.kind not in "OS":
        return values
    texts = (text.decode(errors="replace") if isinstance(text, bytes) else str(text) for text in values.flat)
    return np.array([html.unescape(text) for text in texts], object).reshape(values.shape)
