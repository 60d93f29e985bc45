"""What every reader returns."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedlens.errors import InputError

# What the source says about its values: an array says nothing, a table's and an AnnData's must be judged,
# and an instrument's are known.
Origin = Literal["array", "table", "anndata", "counts", "flow cytometry", "mass cytometry"]


@dataclass(frozen=True)
class ReadOptions:
    cells_in: str | None = None  # "rows" or "columns"
    features: tuple[str, ...] = ()  # the only columns or channels to use as features
    annotations: tuple[str, ...] = ()  # columns that are never features
    sheet: str | None = None
    genome: str | None = None
    feature_type: str | None = None
    modality: str | None = None  # of a MuData; or an assay of a Seurat object, or an alternative experiment
    data_set: int | None = None  # of an FCS file, counted from 1
    compensate: bool = True


@dataclass(frozen=True)
class Dataset:
    """Cells × features with what is known about both. Matrices may still be on disk: see `in_memory`."""

    X: Any  # dense, CSR, StoredMatrix or Dask array; None if an AnnData has none
    obs: pd.DataFrame  # indexed by cell id, as text; by row number if there are none
    var: pd.DataFrame  # indexed by feature name, likewise
    origin: Origin
    name: str = "data"  # never a path
    obsm: Mapping[str, Any] = field(default_factory=dict)
    obsp: Mapping[str, Any] = field(default_factory=dict)
    varm: Mapping[str, Any] = field(default_factory=dict)
    layers: Mapping[str, Any] = field(default_factory=dict)
    uns: Mapping[str, Any] = field(default_factory=dict)
    raw: "Dataset | None" = None  # an AnnData's `raw`
    notes: tuple[str, ...] = ()  # what was decided in reading it
    paths: tuple[Path, ...] = ()  # the files and folders that it came from
    store: Path | None = None  # the h5ad file or zarr store that holds exactly these cells

    @property
    def n_cells(self) -> int:
        return len(self.obs)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.obs.index.to_numpy(dtype=str)

    @cached_property
    def has_ids(self) -> bool:
        """False when the cells are only numbered from 0."""
        return not is_numbering(self.obs.index)

    def obsm_key(self, name: str) -> str | None:
        """As in scanpy, `umap` will do for `X_umap`."""
        return next((key for key in (name, f"X_{name}") if key in self.obsm), None)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=self.notes + notes)


def axis(names: Iterable[Any] | int, columns: Any = None) -> pd.DataFrame:
    """An `obs` or `var` from names, or from their number. Columns are taken by position."""
    index = pd.Index(map(str, range(names)) if isinstance(names, int) else names, tupleize_cols=False)
    frame = pd.DataFrame(columns, copy=False)
    if index.inferred_type != "string" or (index.dtype != object and index.hasnans):
        index = index.to_flat_index().map(str).astype(str)
    return frame.set_axis(index.rename(None)) if frame.shape[1] else pd.DataFrame(index=index.rename(None))


def is_numbering(names: pd.Index) -> bool:
    if isinstance(names, pd.RangeIndex):
        return (names.start, names.step) == (0, 1)
    return all(str(name) == str(row) for row, name in enumerate(names))


def some(names: Iterable[Any], limit: int = 5) -> str:
    """The first few of many names, for a message.

    >>> some("abc", limit=2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(repr(str(name)[:60]) for name in names[:limit]) + rest or "none"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each format's library fails in its own way on a damaged file; users get one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).replace(str(path), path.name).partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"Cannot read {path.name}: {cause}. If it is truncated or damaged, copy or export it again."
        ) from error
