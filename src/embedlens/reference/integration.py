"""Integration: Harmony over the batches, or a correction that a stored graph holds."""

from dataclasses import dataclass
from importlib.metadata import version
from types import ModuleType

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset
from embedlens.numerics.threads import thread_count
from embedlens.reference.draft import Draft
from embedlens.reference.record import Uncorrected
from embedlens.reference.stored_graph import StoredGraph

PRECOMPUTED = "precomputed"
_CELLS_PER_CLUSTER, _MOST_CLUSTERS = 30, 100  # Harmony's own rule, which gives no cluster to a few cells


@dataclass(frozen=True)
class HarmonyCorrection:
    """Korsunsky et al. (2019), with harmonypy's defaults."""

    batch: str

    @classmethod
    def over(cls, batch: str | None, dataset: Dataset) -> "HarmonyCorrection":
        """Refuses what cannot work, before the costly steps."""
        if batch is None:
            raise InputError("--integrate corrects for a batch. Name its annotation with --batch.")
        check_choice("annotation for the batch", batch, list(map(str, dataset.obs)))
        _harmonypy()
        batches = dataset.obs[batch]
        if n_missing := int(batches.isna().sum()):
            raise InputError(
                f"{n_missing:,} cell(s) have no {batch!r}, and Harmony needs a batch for each. "
                "Fill them in, or name the batches to keep with --subset."
            )
        if batches.nunique() < 2:
            raise InputError(f"All cells have the same {batch!r}, so there is nothing to integrate.")
        return cls(batch)

    def apply(self, draft: Draft) -> Draft:
        assert draft.X is not None
        batches = draft.dataset.obs[self.batch]
        return draft.after(
            f"Harmony over {self.batch!r} ({batches.nunique():,} batches, harmonypy {version('harmonypy')})",
            X=harmonised(draft.X, batches),
            uncorrected=Uncorrected(draft.X, "the data before Harmony"),
            components=None,  # the corrected columns are no longer sums of genes
            feature_names=None,
        )


def harmonised(X: np.ndarray, batches: pd.Series) -> np.ndarray:
    """The same bits on any number of threads."""
    codes = pd.factorize(batches)[0]
    if codes.max() == 0:
        return X
    corrected = _harmonypy().run_harmony(
        X.T,  # a square matrix is taken to have its cells in the columns
        {"batch": codes},
        "batch",
        nclust=int(np.clip(round(len(X) / _CELLS_PER_CLUSTER), 2, _MOST_CLUSTERS)),
        verbose=False,
        ncores=thread_count(),
    )
    return np.array(corrected.Z_corr, np.float32, order="C")


def _harmonypy() -> ModuleType:
    try:
        import harmonypy
    except ImportError:
        harmonypy = None
    if harmonypy is None or int(version("harmonypy").split(".")[0]) < 2:
        raise InputError(
            "--integrate harmony needs harmonypy 2, which is apart because its licence is the GPL. "
            "Install it with: pip install 'harmonypy>=2.1'"
        )
    return harmonypy


@dataclass(frozen=True)
class UseGraph:
    """The graph stands in for the matrix, because no matrix holds what it holds."""

    graph: StoredGraph
    name: str
    matrix_name: str  # of the representation that it is not the plain graph of

    def apply(self, draft: Draft) -> Draft:
        from embedlens.neighbors import SHARED_K  # loads numba
        from embedlens.reference.diffusion import diffusion_neighbors

        n = draft.dataset.n_cells
        neighbors = diffusion_neighbors(self.graph.as_weights(), min(SHARED_K, n - 1))
        if self.graph.integration is None:
            cause = f"The stored graph does not link the nearest neighbours in {self.matrix_name}"
        else:
            cause = f"What {self.graph.integration} did is in its graph alone"
        note = (
            f"{cause}, so layouts are made from that graph and scored against it. To use a matrix without "
            f"the graph's correction, name it: --use-rep {self.matrix_name}."
        )
        return draft.after(
            f"{self.name}, as {neighbors.k} neighbours a cell ranked by random walks on it",
            X=np.empty((n, 0), np.float32),
            graph=neighbors,
            notes=[note],
            settings={"metric": PRECOMPUTED},
        )
