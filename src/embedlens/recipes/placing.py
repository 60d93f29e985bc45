"""Placing new cells on a finished layout, which stays frozen."""

import numpy as np

from embedlens.engine import Adam, Affinities, Problem, optimize
from embedlens.engine.blocks import padded
from embedlens.engine.graphs import directed
from embedlens.engine.graphs.calibration import perplexity_weights
from embedlens.neighbors import Neighbors
from embedlens.numerics.threads import use_threads
from embedlens.recipes.stages import Embedding

PLACING_K = 15

_PERPLEXITY = 5.0
_EPOCHS = 60
_OPTIMIZER = Adam(learning_rate=0.25)


def place_by_neighbors(embedding: Embedding, near: Neighbors) -> np.ndarray:
    """Place new cells from their nearest cells of the layout. One at distance 0 takes that cell's place."""
    near, frozen = near.trim(min(PLACING_K, near.k)), embedding.coordinates
    with use_threads():
        weights = perplexity_weights(near.distances, min(_PERPLEXITY, near.k))
        if terms := embedding.recipe.placing_terms():
            first_frozen = padded(len(near))
            edges = directed(near.indices + first_frozen, weights, first_frozen + len(frozen))
            start = np.median(frozen[near.indices], axis=1)
            problem = Problem(Affinities(edges, near), start, _EPOCHS, embedding.seed, frozen=frozen)
            placed = optimize(problem, terms, _OPTIMIZER)
        else:
            placed = np.einsum("ik,ikd->id", weights, frozen[near.indices])
    return np.where(near.distances[:, :1] == 0, frozen[near.indices[:, 0]], placed)
