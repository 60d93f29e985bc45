"""R's serialised objects as arrays and tables. rdata parses the bytes; nothing in them is ever evaluated."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.columns import distinct_names
from embedlens.io.matrices import as_rows, checked_csr
from embedlens.io.stores import opener_by_content, read_bytes

EXPORT = """Export it in R:
    counts <- SeuratObject::LayerData(x, layer = "counts")  # SingleCellExperiment: counts(x)
    dir.create("export"); Matrix::writeMM(as(counts, "CsparseMatrix"), "export/matrix.mtx")
    writeLines(rownames(counts), "export/features.tsv"); writeLines(colnames(counts), "export/barcodes.tsv")
    write.csv(x[[]], "export/metadata.csv")  # SingleCellExperiment: colData(x)
Then pass the folder export, with --metadata export/metadata.csv."""
_LATIN1 = 4  # a flag of R's strings


def load(path: Path) -> "RValue":
    """The object of an .rds file, or a pairlist of those in an .RData file."""
    from rdata.parser import parse_data

    advice = "Save less, as with DietSeurat(x), or convert it to h5ad, which is read in pieces."
    data = read_bytes(path, opener_by_content(path), advice)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the extension
        try:
            return RValue.of(parse_data(data).object)
        except (NotImplementedError, RecursionError, ValueError) as error:
            if isinstance(error, ValueError) and "RObjectType" not in str(error):
                raise  # damage, not a kind of object that rdata lacks
            raise InputError(
                f"{path.name} holds a raw vector or a promise, which only R can read. Empty x@misc and "
                f"x@tools, or metadata(x), and save it again. If that does not help: {EXPORT}"
            ) from error


@dataclass(frozen=True)
class RValue:
    """A node of rdata's tree, converted only when asked. A missing slot or element is R's NULL, and false."""

    node: Any

    @classmethod
    def of(cls, node: Any) -> "RValue":
        return cls(node if node is None or node.referenced_object is None else node.referenced_object)

    @property
    def kind(self) -> str:
        """R's internal type, such as INT, STR, VEC (a list) or S4."""
        return "NILVALUE" if self.node is None else self.node.info.type.name

    def __bool__(self) -> bool:
        return self.kind not in ("NILVALUE", "NIL", "SYM")  # a slot that is NULL holds a symbol

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        return RValue.of(self.node.attributes).elements if self else {}

    def slot(self, name: str) -> "RValue":
        return self.attributes.get(name, RValue(None))

    @property
    def class_name(self) -> str:
        return self.slot("class").text

    @cached_property
    def elements(self) -> dict[str, "RValue"]:
        """Of a list or a pairlist, by name."""
        if self.kind == "VEC":
            names = self.slot("names").texts if self.slot("names") else [""] * len(self.node.value)
            return dict(
                zip(
                    distinct_names(name or "" for name in names), map(RValue.of, self.node.value), strict=True
                )
            )
        elements, pair = {}, self
        while pair.kind == "LIST":
            if tag := pair.node.tag:
                elements[RValue.of(tag).node.value.value.decode(errors="replace")] = RValue.of(
                    pair.node.value[0]
                )
            pair = RValue.of(pair.node.value[1])
        return elements

    def element(self, name: str) -> "RValue":
        return self.elements.get(name, RValue(None))

    @property
    def texts(self) -> list[Any]:
        """Of a character vector, with None for NA; empty for anything else."""
        if self.kind != "STR":
            return []
        return [
            None
            if text.value is None
            else text.value.decode("latin-1" if text.info.gp & _LATIN1 else "utf-8", "replace")
            for text in self.node.value
        ]

    @property
    def text(self) -> str:
        return next(iter(self.texts), None) or ""

    @property
    def numbers(self) -> np.ndarray:
        """Of a numeric or logical vector, with NaN for NA; empty for anything else."""
        values = self.node.value if self.kind in ("INT", "REAL", "LGL") else np.empty(0)
        return np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.asarray(values)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(size) for size in (self.slot("Dim") or self.slot("dim")).numbers)

    def names_along(self, side: int) -> list[Any]:
        sides = list((self.slot("Dimnames") or self.slot("dimnames")).elements.values())
        return sides[side].texts if sides else []

    def column(self) -> Any:
        """A vector as a table's column; None for a matrix, a list or anything else."""
        if self.class_name == "Rle":
            values = self.slot("values").column()
            return None if values is None else values.repeat(self.slot("lengths").numbers)
        if len(self.shape) > 1 and self.shape[1] != 1:
            return None
        if self.kind == "STR":
            return np.array(self.texts, object)
        if self.kind == "INT" and self.slot("levels"):
            levels = pd.Index(self.slot("levels").texts, object)
            codes = np.nan_to_num(self.numbers).astype(int)  # from 1, with 0 for NA
            known = levels.dropna().unique()
            return pd.Categorical.from_codes(np.append(-1, known.get_indexer(levels))[codes], known)
        if self.kind == "LGL" and self.numbers.dtype != bool:
            return pd.array(self.numbers, "Float64").astype("boolean")
        return self.numbers if self.kind in ("INT", "REAL", "LGL") else None

    def table(self) -> dict[str, Any]:
        """The plain columns of a data.frame, or of Bioconductor's DataFrame."""
        columns = {name: value.column() for name, value in (self.slot("listData") or self).elements.items()}
        return {name: values for name, values in columns.items() if values is not None}

    @property
    def is_matrix(self) -> bool:
        if self.kind == "S4":
            return (
                self.class_name == "Graph" or re.fullmatch("[dln]g[CRTe]Matrix", self.class_name) is not None
            )
        return self.kind in ("INT", "REAL", "LGL") and len(self.shape) == 2

    def transposed(self) -> Any:
        """A matrix as a dense or CSR array. R stores features × cells by columns, so nothing is copied."""
        shape, values = self.shape[::-1], (self.slot("x") if self.kind == "S4" else self).numbers
        if self.kind != "S4" or self.class_name.endswith("geMatrix"):
            return values.reshape(shape)
        rows, columns, offsets = (self.slot(name).numbers for name in "ijp")
        if self.class_name.startswith("n"):  # a pattern: every entry is 1
            values = np.ones(max(len(rows), len(columns)), np.float32)
        if self.class_name.endswith(("CMatrix", "Graph")):
            return checked_csr(values, rows, offsets, (shape[0], shape[1]), "the R matrix")
        if self.class_name.endswith("RMatrix"):
            return checked_csr(values, columns, offsets, (shape[1], shape[0]), "the R matrix").T.tocsr()
        return as_rows(scipy.sparse.coo_array((values, (columns, rows)), shape), "the R matrix")


def reduction_key(name: str) -> str:
    """scanpy's key for one of R's reductions.

    >>> reduction_key("PCA"), reduction_key("wnn.umap"), reduction_key("X_scVI")
    ('X_pca', 'X_wnn.umap', 'X_scVI')
    """
    return (
        name if name.startswith("X_") else f"X_{name.lower() if name.isupper() or name == 'tSNE' else name}"
    )
