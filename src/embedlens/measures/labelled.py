"""Measures that need labels. A cell with no label is not scored, and casts no vote."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse

from embedlens.measures.estimates import is_constant, mean, over_cells, rank_correlation, without_interval
from embedlens.measures.family import MIN_FOR_CORRELATION, ByLabel, Result, UnavailableError, label_means
from embedlens.measures.local import NEIGHBOURS, shared_neighbors
from embedlens.measures.setting import Picture, Setting
from embedlens.numerics.jit import kernel
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

FEWEST_CENTROIDS, MOST_CENTROIDS = 4, 1000
CENTROID_K = 10  # or a third of the labels, if that is less


class Votes:
    measures = ("knn_accuracy",)

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting = setting
        self._is_labelled = setting.codes[setting.cells] >= 0
        if len(setting.label_names) < 2 or not self._is_labelled.any():
            raise UnavailableError(
                "it needs at least 2 labels" if setting.label_names else "there are no labels"
            )
        true, shuffled = setting.nearest.indices, setting.rng("labels").permutation(setting.codes)
        self._in_reference = {k: self._is_right(true, k, setting.codes) for k in setting.ks}
        self._chance = {k: self._is_right(true, k, shuffled).mean() for k in setting.ks}

    def score(self, picture: Picture) -> Iterator[Result]:
        setting, is_labelled = self._setting, self._is_labelled
        for k in setting.ks:
            is_right = self._is_right(picture.nearest()[0], k, setting.codes)
            yield Result(
                "knn_accuracy",
                k,
                over_cells(mean(is_right[is_labelled]), setting.share),
                float(self._chance[k] * setting.n / np.count_nonzero(setting.codes >= 0)),
                int(is_labelled.sum()),
                NEIGHBOURS,
                ties="by row order; votes by the nearest",
                in_reference=float(self._in_reference[k][is_labelled].mean()),
                by_cell={f"knn_accuracy_{k}": np.where(is_labelled, is_right, np.nan)}
                if k == setting.ks[0]
                else {},
                by_label=partial(self._by_label, k, is_right),
            )

    def _by_label(self, k: int, is_right: np.ndarray) -> ByLabel:
        in_reference = label_means(self._setting, self._in_reference[k]).values
        return replace(label_means(self._setting, is_right), in_reference=in_reference)

    def _is_right(self, neighbors: np.ndarray, k: int, codes: np.ndarray) -> np.ndarray:
        neighbors, winners = np.ascontiguousarray(neighbors), np.empty(len(neighbors), np.int32)

        def vote(start: int, stop: int) -> None:
            tally = np.zeros(len(self._setting.label_names) + 1, np.int32)
            _vote(neighbors[start:stop], k, codes, tally, winners[start:stop])

        map_tiles(vote, len(neighbors), 8192)
        return (winners >= 0) & (winners == codes[self._setting.cells])


@kernel
def _vote(neighbors: np.ndarray, k: int, codes: np.ndarray, tally: np.ndarray, winners: np.ndarray) -> None:
    """Of the labels with most votes, the one met first wins. Missing labels land in the last tally."""
    for line in range(len(neighbors)):
        for column in range(k):
            tally[codes[np.uint32(neighbors[line, column])]] += 1
        most, winners[line] = 0, -1
        for column in range(k):
            code = codes[np.uint32(neighbors[line, column])]
            if code >= 0 and tally[code] > most:
                most, winners[line] = tally[code], code
            tally[code] = 0


class Centroids:
    measures = ("centroid_correlation", "centroid_overlap")

    def __init__(self, setting: Setting, pictures: list[Picture]) -> None:
        self._setting, count = setting, len(setting.label_names)
        if not FEWEST_CENTROIDS <= count <= MOST_CENTROIDS:
            needs = f"it needs {FEWEST_CENTROIDS} to {MOST_CENTROIDS:,} labels, not {count:,}"
            raise UnavailableError(needs if count else "there are no labels")
        labelled = np.flatnonzero(setting.codes >= 0)
        self._sizes = np.bincount(setting.codes[labelled])
        entries = np.ones(len(labelled)), (setting.codes[labelled], labelled)
        self._members = scipy.sparse.csc_array(entries, shape=(count, setting.n))
        self._k, self._upper = min(CENTROID_K, count // 3), np.triu_indices(count, 1)
        self._true = self._distances(setting.space)
        if is_constant(self._true[self._upper]):
            raise UnavailableError("the centres of all labels are equally far apart in the reference")

    def score(self, picture: Picture) -> Iterator[Result]:
        true, drawn, k, count = self._true, self._distances(picture.space), self._k, len(self._sizes)
        correlation = rank_correlation(true[self._upper], drawn[self._upper])
        result = partial(Result, n_scored=count, pairs="label centres")
        yield result(
            "centroid_correlation",
            None,
            without_interval(correlation, 0.0),
            0.0,
            ties="mean rank",
            by_label=partial(self._by_label, drawn) if count > MIN_FOR_CORRELATION else None,
        )
        kept = (
            shared_neighbors(*(np.argsort(side, kind="stable")[:, 1 : k + 1] for side in (true, drawn))) / k
        )
        yield result(
            "centroid_overlap",
            k,
            without_interval(float(kept.mean()), 0.0),
            k / (count - 1),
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
