"""A matrix that was stored with the cells and is taken as it is: an entry of obsm, a layer, or X."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset
from embedlens.io.matrices import in_memory, take_columns

PCA_KEYS = ("X_pca", "pca", "PCA")  # as scanpy 1, scanpy 2 and Bioconductor name it
_LSI_KEYS = ("X_lsi", "lsi", "LSI")
_INTEGRATED = re.compile(r"harmony|scanorama|scanvi|scvi|mnn|(?<!un)(?:integrated|corrected)", re.IGNORECASE)
_LAYOUT_COLUMNS = 3  # an entry of obsm with no more is a picture


def representation_name(use_rep: Any) -> str | None:
    """The text for anything that scanpy takes or stores as `use_rep`, such as anndata's `A.obsm["pca"]`.

    >>> representation_name('["layers", "counts"]'), representation_name('["layers", null]')
    ('layers.counts', 'X')
    """
    if use_rep is None or (isinstance(use_rep, str) and not use_rep.startswith('["')):
        return use_rep
    if isinstance(use_rep, str):
        slot, key = json.loads(use_rep)
    elif hasattr(use_rep, "k") and getattr(use_rep, "dim", "obs") == "obs":
        slot, key = "obsm" if hasattr(use_rep, "dim") else "layers", use_rep.k
    else:
        raise InputError(f"use_rep must be a key of obsm, 'layers.NAME' or 'X', not {use_rep!r}.")
    if key is None:
        return "X"
    return key if slot == "obsm" else f"layers.{key}"


@dataclass(frozen=True)
class Representation:
    slot: Literal["obsm", "layers", "X"]
    key: str
    columns: tuple[int, ...] | None = None  # None for all

    @classmethod
    def named(cls, name: str, dataset: Dataset) -> "Representation":
        """It need not exist: see `is_in`."""
        if name == "X":
            return cls("X", "X")
        if name not in dataset.obsm and name.startswith("layers."):
            return cls("layers", name.removeprefix("layers."))
        key = dataset.obsm_key(name) or name.removeprefix("obsm.")
        return cls("obsm", key)

    @classmethod
    def asked_for(cls, name: str, dataset: Dataset) -> "Representation":
        representation = cls.named(name, dataset)
        if not representation.is_in(dataset):
            choices = [*dataset.obsm, *(f"layers.{key}" for key in dataset.layers)]
            check_choice("representation", name, choices if dataset.X is None else [*choices, "X"])
        return representation

    @property
    def name(self) -> str:
        """As `use_rep` takes it."""
        return f"layers.{self.key}" if self.slot == "layers" else self.key

    @property
    def is_pca(self) -> bool:
        return self.slot == "obsm" and self.key in PCA_KEYS

    @property
    def may_be_corrected(self) -> bool:
        """Whether a method other than plain PCA or LSI made it."""
        return self.slot == "obsm" and self.key not in (*PCA_KEYS, *_LSI_KEYS)

    def is_in(self, dataset: Dataset) -> bool:
        return self._whole(dataset) is not None

    def width(self, dataset: Dataset) -> int:
        """Of the whole stored matrix."""
        shape = np.shape(self._whole(dataset))
        if len(shape) != 2 or shape[0] != dataset.n_cells:
            raise InputError(f"{self.slot}[{self.key!r}] is not a matrix of the cells: its shape is {shape}.")
        return shape[1]

    def n_columns(self, dataset: Dataset) -> int:
        return self.width(dataset) if self.columns is None else len(self.columns)

    def first(self, count: int | None, dataset: Dataset) -> "Representation":
        """Its first columns; all for 0, None or too many. As in scanpy, X and layers are never cut."""
        is_part = self.slot == "obsm" and count and count < self.width(dataset)
        return replace(self, columns=tuple(range(int(count or 0))) if is_part else None)

    def matrix(self, dataset: Dataset) -> Any:
        """It may still be on disk."""
        matrix = self._whole(dataset)
        if isinstance(matrix, pd.DataFrame):
            matrix = matrix.to_numpy()
        return matrix if self.columns is None else take_columns(matrix, np.array(self.columns))

    def load(self, dataset: Dataset) -> Any:
        self.width(dataset)
        return in_memory(self.matrix(dataset))

    def __str__(self) -> str:
        if self.slot != "obsm":
            return "X as stored" if self.slot == "X" else f"layer {self.key!r} as stored"
        if self.columns is None:
            return f"the stored {self.key}"
        first, count = self.columns[0], len(self.columns)
        if self.columns != tuple(range(first, first + count)):
            part = f"columns {', '.join(str(column + 1) for column in self.columns)}"
        else:
            part = f"columns {first + 1} to {first + count}" if first else f"the first {count} columns"
        return f"{part} of the stored {self.key}"

    def _whole(self, dataset: Dataset) -> Any:
        return dataset.X if self.slot == "X" else getattr(dataset, self.slot).get(self.key)


def stored_pcas(dataset: Dataset) -> list[Representation]:
    """In the order in which scanpy looks for them."""
    return [Representation("obsm", key) for key in PCA_KEYS if key in dataset.obsm]


def copied_from(representation: Representation, dataset: Dataset) -> Representation:
    """People copy an integration's result over X_pca, for scanpy to pick up. It is still a correction."""
    if representation.is_pca and representation.is_in(dataset):
        pcs = replace(representation, columns=None)
        for key in filter(_INTEGRATED.search, wide_entries(dataset)):
            other = Representation("obsm", key)
            if other.width(dataset) == pcs.width(dataset) and np.array_equal(
                other.load(dataset), pcs.load(dataset)
            ):
                return replace(representation, key=key)
    return representation


def wide_entries(dataset: Dataset) -> list[str]:
    """The keys of obsm that have too many columns to be a picture."""
    return [
        key for key, value in dataset.obsm.items() if getattr(value, "shape", ())[1:] > (_LAYOUT_COLUMNS,)
    ]


def layout_keys(obsm: Mapping[str, Any], name: str) -> list[str]:
    """Where a new layout goes. scanpy draws obsm[NAME] before obsm[X_NAME], so both are kept alike."""
    return [f"X_{name}", name] if name in obsm else [f"X_{name}"]
