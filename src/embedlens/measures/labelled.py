"""Measures that need labels. A cell with no label is not scored, and casts no vote."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import scipy.sparse

from embedlens.measures.catalog import Measure
from embedlens.measures.estimates import is_constant, rank_correlation, without_interval
from embedlens.measures.family import (
    MIN_FOR_CORRELATION,
    SHUFFLED,
    ByLabel,
    Measurement,
    UnavailableError,
    by_tiles,
    category_means,
    mean_over_cells,
)
from embedlens.measures.local import shared_neighbors
from embedlens.measures.sides import LayoutSide, ReferenceSide
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

FEWEST_CENTROIDS, MOST_CENTROIDS = 4, 1000
CENTROID_K = 10  # or a third of the labels, if that is less


class LabelAccuracy:
    measures: ClassVar = {
        "knn_accuracy": Measure(
            "Label accuracy",
            "labels",
            True,
            "How often the vote of a cell's k layout neighbours gives its own label.",
            "Large labels dominate it. Above the reference's accuracy, groups look cleaner than they are.",
            needs_features=False,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        self._reference, labels = reference, reference.labels
        if len(labels) < 2:
            raise UnavailableError("it needs at least 2 labels" if labels else "there are no labels")
        ranked = reference.ranked
        if (labels.codes[ranked.rows[ranked.is_uniform]] < 0).all():
            raise UnavailableError("the sample of cells holds none with a label")
        shuffled, is_labelled = labels.codes.copy(), labels.codes >= 0
        shuffled[is_labelled] = reference.rng("labels").permutation(labels.codes[is_labelled])
        self._in_reference, self._chance = {}, {}
        for k in reference.ks:
            true = reference.nearest(k).indices
            self._in_reference[k] = self._accuracy(true, k, labels.codes)
            self._chance[k] = self._measurement(k, self._accuracy(true, k, shuffled), np.nan).estimate.value

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        for k, true in self._in_reference.items():
            drawn = self._accuracy(layout.neighbors(k), k, self._reference.labels.codes)
            yield replace(
                self._measurement(k, drawn, self._chance[k]),
                in_reference=self._measurement(k, true, np.nan).estimate.value,
                by_label=partial(self._by_label, k, drawn),
            )

    def _measurement(self, k: int, is_right: np.ndarray, chance: float) -> Measurement:
        reference, ties = self._reference, f"{SHUFFLED}; votes by the nearest"
        return mean_over_cells(
            reference,
            reference.sample_at(k),
            "knn_accuracy",
            k,
            is_right,
            chance=chance,
            ties=ties,
            keep_by_cell=k == reference.ks[0],
        )

    def _by_label(self, k: int, drawn: np.ndarray) -> ByLabel:
        means = partial(category_means, self._reference.labels, self._reference.sample_at(k).rows)
        return replace(means(drawn), in_reference=means(self._in_reference[k]).values)

    def _accuracy(self, neighbors: np.ndarray, k: int, codes: np.ndarray) -> np.ndarray:
        """For each sampled cell: 1 if its neighbours' vote is right, 0 if not, NaN if it has no label."""
        n_labels = len(self._reference.labels)
        winners = by_tiles(lambda rows: _vote(codes.take(rows), n_labels), neighbors[:, :k], width=n_labels)
        own = codes[self._reference.sample_at(k).rows]
        return np.where(own >= 0, winners == own, np.nan)


def _vote(ballots: np.ndarray, n_labels: int) -> np.ndarray:
    """Each line's commonest code other than −1. Of those with most votes, the one met first wins."""
    lines = np.arange(len(ballots))
    boxes = lines[:, None] * (n_labels + 1) + ballots + 1
    votes = np.where(ballots >= 0, np.bincount(boxes.ravel()).take(boxes), 0)
    return ballots[lines, votes.argmax(axis=1)]


class LabelCentroids:
    measures: ClassVar = {
        "centroid_correlation": Measure(
            "Label-centroid correlation",
            "labels",
            True,
            "Whether the centres of the labels keep their order from near to far.",
            "A centre misrepresents a label that is split or curved.",
            margin=0.05,
        ),
        "centroid_overlap": Measure(
            "Label-centroid overlap",
            "labels",
            True,
            "The share of each label's k nearest labels, centre to centre, that the layout keeps.",
            "With few labels it moves in large steps.",
            margin=0.05,
        ),
    }

    def __init__(self, reference: ReferenceSide, layouts: list[LayoutSide]) -> None:
        count = len(reference.labels)
        if not FEWEST_CENTROIDS <= count <= MOST_CENTROIDS:
            needs = f"it needs {FEWEST_CENTROIDS} to {MOST_CENTROIDS:,} labels, not {count:,}"
            raise UnavailableError(needs if count else "there are no labels")
        labelled = np.flatnonzero(reference.labels.codes >= 0)
        self._sizes = reference.labels.sizes
        entries = np.ones(len(labelled)), (reference.labels.codes[labelled], labelled)
        self._members = scipy.sparse.csc_array(entries, shape=(count, reference.n))
        self._k, self._upper = min(CENTROID_K, count // 3), np.triu_indices(count, 1)
        self._true = self._distances(reference.space)
        if is_constant(self._true[self._upper]):
            raise UnavailableError("the centres of all labels are equally far apart in the reference")

    def score(self, layout: LayoutSide) -> Iterator[Measurement]:
        true, drawn, k, count = self._true, self._distances(layout.space), self._k, len(self._sizes)
        correlation = rank_correlation(true[self._upper], drawn[self._upper])
        result = partial(Measurement, n_scored=count, pairs="label centres")
        yield result(
            "centroid_correlation",
            None,
            without_interval(correlation, 0.0),
            0.0,
            ties="mean rank",
            by_label=partial(self._by_label, drawn) if count > MIN_FOR_CORRELATION else None,
        )
        nearest = [np.argsort(side, kind="stable")[:, 1 : k + 1] for side in (true, drawn)]
        kept = shared_neighbors(*nearest) / k
        yield result(
            "centroid_overlap",
            k,
            without_interval(float(kept.mean()), 0.0),
            k / (count - 1),
            ties="by label order",
            by_label=lambda: ByLabel(kept, self._sizes),
        )

    def _by_label(self, drawn: np.ndarray) -> ByLabel:
        values = [rank_correlation(x[x >= 0], y[y >= 0]) for x, y in zip(self._true, drawn, strict=True)]
        return ByLabel(np.array(values), self._sizes)

    def _distances(self, space: Space) -> np.ndarray:
        """Between the labels' centres, with −1 on the diagonal."""

        def sums(start: int, stop: int) -> np.ndarray:
            return self._members[:, start:stop] @ space.exact[start:stop].astype(np.float64)

        tile = max(4 * len(self._sizes), 2**20 // space.exact.shape[1])
        centres = np.sum(map_tiles(sums, len(space), tile), axis=0) / self._sizes[:, None]
        distances = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
        np.fill_diagonal(distances, -1)
        return distances
