"""What a layout of an AnnData is made from: a representation, and the stored graph if that agrees with it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from embedlens.errors import InputError
from embedlens.estimators.indexes import Index, index_of, neighbors_needed
from embedlens.neighbors import Neighbors
from embedlens.recipes import Recipe
from embedlens.tl import slots

if TYPE_CHECKING:
    from anndata import AnnData

_log = logging.getLogger("embedlens")


@dataclass(frozen=True)
class StoredGraph:
    key: str  # of uns
    distances_key: str  # of obsp
    params: dict[str, Any]

    @classmethod
    def at(cls, adata: AnnData, key: str) -> StoredGraph:
        entry = adata.uns.get(key)
        if not isinstance(entry, Mapping):
            raise InputError(
                f"There is no neighbour graph in uns[{key!r}]. Run el.tl.neighbors(adata, key_added={key!r})."
            )
        # Older files hold each value as an array of one.
        params = {name: _single(value) for name, value in entry.get("params", {}).items()}
        return cls(key, str(entry.get("distances_key", "distances")), params)

    def read(self, adata: AnnData, k: int) -> Neighbors:
        """The nearest k others, or as many as every cell has, whether or not the cell itself is stored."""
        if self.distances_key not in adata.obsp:
            raise InputError(
                f"uns[{self.key!r}] describes a graph, but obsp[{self.distances_key!r}] is missing, "
                "and layouts are made from distances. Run el.tl.neighbors."
            )
        return Neighbors.from_distances(adata.obsp[self.distances_key], k)


@dataclass(frozen=True)
class Source:
    """None stands for scanpy's default, or for whatever the stored graph used."""

    adata: AnnData
    use_rep: str | None = None
    n_pcs: int | None = None
    metric: Any = None
    stored: StoredGraph | None = None

    @property
    def key(self) -> str:
        return slots.representation_key(self.adata, self.use_rep, self.n_pcs)

    def with_stored_graph(self, neighbors_key: str | None) -> Source:
        """The source of the named graph or the default one, unless this one asks for something else."""
        if neighbors_key is None and slots.NEIGHBORS not in self.adata.uns:
            return self
        stored = StoredGraph.at(self.adata, neighbors_key or slots.NEIGHBORS)
        used = stored.params.get
        theirs = Source(self.adata, used("use_rep"), used("n_pcs"), used("metric"), stored)
        if self._agrees_with(theirs):
            return theirs
        if neighbors_key is not None:
            raise InputError(
                f"The graph in uns[{neighbors_key!r}] was not built with this use_rep, n_pcs and metric. "
                "Give either neighbors_key or those."
            )
        n_pcs = theirs.n_pcs if self.n_pcs is None and self.use_rep is None else self.n_pcs
        use_rep = self.use_rep or (None if self.n_pcs == 0 else theirs.use_rep)
        return replace(self, use_rep=use_rep, n_pcs=n_pcs, metric=self.metric or theirs.metric)

    def index_for(self, method: Recipe, *, may_search: bool) -> tuple[Index, dict[str, Any]]:
        """The input of a layout, and a record of where it came from."""
        metric = self.metric or "euclidean"
        provenance = {"use_rep": self.key, "n_pcs": self.n_pcs, "metric": metric}
        if self.stored is None:
            return index_of(self._rows(), metric), provenance
        k, metric_kwds = neighbors_needed(method, self.adata.n_obs), self.stored.params.get("metric_kwds")
        near = self.stored.read(self.adata, k)
        if near.k == k:
            provenance["neighbors_key"] = self.stored.key
            if not self._has_rows():
                return Index(None, metric, given=near), provenance | {"use_rep": None}
            return index_of(self._rows(), metric, metric_kwds, near), provenance
        lack = (
            f"{method.name} needs {k} neighbours a cell, and obsp[{self.stored.distances_key!r}] "
            f"holds only {near.k} for some or all cells"
        )
        if not (may_search and self._has_rows()):
            raise InputError(
                f"{lack}. Run el.tl.neighbors(adata, n_neighbors={k + 1}); "
                "a graph must also be built again after cells are removed."
            )
        note = f"{lack}, so they were searched for in {self.key}."
        _log.warning(note)
        return index_of(self._rows(), metric, metric_kwds), provenance | {"note": note}

    def _agrees_with(self, theirs: Source) -> bool:
        obsm: Any = self.adata.obsm
        columns = theirs.n_pcs or (obsm[theirs.key].shape[1] if theirs.key in obsm else 0)
        return (
            self.use_rep in (None, theirs.key)
            and self.n_pcs in (None, columns)
            and self.metric in (None, theirs.metric or "euclidean")
        )

    def _has_rows(self) -> bool:
        return self.adata.X is not None if self.key == "X" else self.key in self.adata.obsm

    def _rows(self) -> Any:
        return slots.representation(self.adata, self.use_rep, self.n_pcs)


def _single(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
