"""Placing new cells on a finished layout, which stays frozen."""

from typing import Any

import numpy as np

from embedlens.engine import Adam, Attachments, Problem, optimize
from embedlens.engine.blocks import padded
from embedlens.engine.calibration import perplexity_weights
from embedlens.engine.graphs import directed
from embedlens.errors import InputError
from embedlens.neighbors import Neighbors
from embedlens.numerics.pca import pca
from embedlens.numerics.space import Space
from embedlens.numerics.threads import use_threads
from embedlens.recipes.shared import Embedding, SharedInput

PLACING_K = 15

_PERPLEXITY = 5.0
_EPOCHS = 60
_OPTIMIZER = Adam(learning_rate=0.25)


def place(shared: SharedInput, embedding: Embedding, X: Any) -> np.ndarray:
    """Where new rows fall on a layout of `shared`. A row's place depends on nothing else in its batch."""
    if shared.space is None:
        raise InputError(
            "This layout was made from a neighbour graph, so new cells need distances to its cells."
        )
    new = Space.of(X, shared.space.metric)
    if new.n_features != shared.space.n_features:
        raise InputError(
            f"The layout has {shared.space.n_features} features, but the new cells have {new.n_features}."
        )
    with use_threads():
        if embedding.recipe.forces is None:
            scores = pca(shared.space.exact, embedding.recipe.n_components).transform(new.exact)
            return np.pad(scores, ((0, 0), (0, embedding.recipe.n_components - scores.shape[1])))
        if reduction := shared.reduction(embedding.recipe):
            return place(reduction[1], embedding, reduction[0].transform(shared.space.to_fast(new.exact)))
        assert shared.cells.searcher is not None
        near = shared.cells.searcher.query(new, min(PLACING_K, len(shared.cells)))
        frozen = Embedding(embedding.coordinates[shared.rows], embedding.recipe, embedding.seed)
        return place_by_neighbors(frozen, near)


def place_by_neighbors(embedding: Embedding, near: Neighbors) -> np.ndarray:
    """Place new cells from their nearest cells of the layout. One at distance 0 takes that cell's place."""
    assert embedding.recipe.forces is not None
    near, frozen = near.trim(min(PLACING_K, near.k)), embedding.coordinates
    with use_threads():
        weights = perplexity_weights(near.distances, min(_PERPLEXITY, near.k))
        first_frozen = padded(len(near))
        edges = directed(near.indices + first_frozen, weights, first_frozen + len(frozen))
        start = np.median(frozen[near.indices], axis=1)
        problem = Problem(Attachments(edges, near), start, _EPOCHS, embedding.seed, frozen=frozen)
        placed = optimize(problem, embedding.recipe.forces.placing_terms(), _OPTIMIZER)
    return np.where(near.distances[:, :1] == 0, frozen[near.indices[:, 0]], placed)
