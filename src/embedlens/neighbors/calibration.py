"""How many inverted lists an approximate search must probe, read off the true neighbours of a sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedlens.neighbors.codes import MOST_COLUMNS, encode, is_resolved
from embedlens.neighbors.ivf import InvertedLists, inverted_lists, list_count
from embedlens.neighbors.panels import all_distances
from embedlens.neighbors.probing import Effort, Queries, scan
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

SAMPLE_SIZE = 512
SHARED_K = 90  # t-SNE's need at its default perplexity, the widest of the default methods
LAYOUT_RANK = 15  # the neighbours that every method leans on most

# Shares of the sample's true neighbours that must lie in the lists probed.
_AIM_FOR_SCORES = 0.995  # other rows fall below the sample's figure as often as above, and need 0.99
_AIM_FOR_LAYOUTS = 0.97  # of the nearest LAYOUT_RANK
_AIM_FOR_WIDEST = 0.9  # of the nearest SHARED_K
_AIM_FOR_CODES = 0.999  # and among the candidates that are ranked exactly

_LAYOUT_SAMPLE_SIZE = 256
# A layout's search stops at this many lists or rows, whichever is more, so that no input makes it quadratic.
_LAYOUT_PROBES, _LAYOUT_ROWS = 24, 3000
_CODED_COLUMNS = 64  # narrower rows are nearly as quick to scan in float32,
_LONG_SCAN = 400_000  # unless a query reads more than this many values
_CODED_RECALL = 0.93  # what the codes' own order must keep of the true neighbours
_UNRESOLVED_SHARE = 0.02  # of rows that may need a brute-force search instead


@dataclass(frozen=True)
class Plan:
    """Inverted lists, the effort to spend on them, and a sample on which to measure the recall."""

    ivf: InvertedLists
    own: Queries  # all the searched rows
    sample: np.ndarray
    truth: np.ndarray  # the sample's nearest others
    candidates: np.ndarray  # its nearest others by the scan's own arithmetic; at least as many
    effort: Effort = Effort()  # noqa: RUF009

    def recall(self, found: np.ndarray) -> float:
        """The share of the sample's true neighbours among those found for it."""
        width = min(found.shape[1], self.truth.shape[1])
        return float((_ranks_among(self.truth[:, :width], found[:, :width]) > 0).mean())

    def widened(self) -> Self:
        effort = self.effort._replace(
            n_probe=1 + self.effort.n_probe * 3 // 2, keep=self.effort.keep * 5 // 4
        )
        return replace(self, effort=effort)

    def probe_ranks(self) -> np.ndarray:
        """For each row of the sample and each list, the `n_probe` at which the row scans it."""
        to_centres = all_distances(self.own.vectors[self.sample], self.ivf.centre_panels)
        order = np.argsort(to_centres[:, : len(self.ivf.centres)], axis=1)
        ranks = np.empty(order.shape, np.int32)
        np.put_along_axis(ranks, order, np.arange(1, order.shape[1] + 1), 1)
        return ranks


def plan_for_scores(space: Space, k: int) -> Plan:
    """Aims at a recall of just over 0.99 among the k nearest."""

    def with_effort(plan: Plan) -> Plan:
        needed = np.take_along_axis(plan.probe_ranks(), plan.ivf.list_of[plan.truth], 1)
        keep = _quantile(_ranks_among(plan.truth, plan.candidates), _AIM_FOR_CODES)
        effort = Effort(_quantile(needed, _AIM_FOR_SCORES), keep=keep)
        return replace(plan, own=plan.own._replace(exact=space.exact), effort=effort)

    rows, is_wide = _sample(space, SAMPLE_SIZE), space.n_features >= _CODED_COLUMNS
    if is_wide and (coded := _coded_plan(space, rows, k, k)):
        return with_effort(coded)
    plan = with_effort(_float_plan(space, rows, k, k))
    is_long = space.given.size * plan.effort.n_probe / len(plan.ivf.centres) > _LONG_SCAN
    if not is_wide and is_long and (coded := _coded_plan(space, rows, k, k)):
        return with_effort(coded)
    return plan


def plan_for_layout(space: Space, width: int) -> Plan:
    """One effort for any k up to `width`."""
    rows, is_wide = _sample(space, _LAYOUT_SAMPLE_SIZE), space.n_features >= _CODED_COLUMNS
    coded = _coded_plan(space, rows, LAYOUT_RANK, width) if is_wide else None
    plan = coded or _float_plan(space, rows, LAYOUT_RANK, width)
    needed = np.take_along_axis(plan.probe_ranks(), plan.ivf.list_of[plan.candidates[:, :width]], 1)
    wanted = max(_quantile(needed[:, :LAYOUT_RANK], _AIM_FOR_LAYOUTS), _quantile(needed, _AIM_FOR_WIDEST))
    allowed = int(max(_LAYOUT_PROBES, _LAYOUT_ROWS / plan.ivf.sizes.mean()) * width / SHARED_K)
    return replace(plan, effort=Effort(min(wanted, allowed), least_rows=width + 1, rerank=coded is None))


def _sample(space: Space, size: int) -> np.ndarray:
    return generator("recall sample").choice(len(space), size, replace=False)


def _float_plan(space: Space, rows: np.ndarray, k: int, width: int) -> Plan:
    """With the k true neighbours of the sample `rows`, and `width` candidates."""
    own, ivf = Queries.own(space), inverted_lists(space.fast, list_count(len(space)))
    candidates = scan(ivf.as_one_list(), space.exact, own.take(rows), width).indices
    return Plan(ivf, own, rows, candidates[:, :k], candidates)


def _coded_plan(space: Space, rows: np.ndarray, k: int, width: int) -> Plan | None:
    """As `_float_plan`, over 8-bit codes. None if they are too coarse for this data."""
    spare = 2 * k + LAYOUT_RANK
    if space.n_features > MOST_COLUMNS or spare >= len(space):
        return None
    # Nothing reads the exact rows until a scan reranks, and unit rows would be costly to make.
    own = Queries(space.given, encode(space.fast), np.arange(len(space), dtype=np.int32))
    ivf = inverted_lists(space.fast, list_count(len(space)), own.vectors)
    found = scan(ivf.as_one_list(), own.exact, own.take(rows), max(width, spare), Effort(rerank=False))
    # Where the codes keep the order well, no true neighbour lies beyond the spare candidates.
    truth = _nearest_of(space, rows, found.indices[:, :spare], k)
    kept = (_ranks_among(truth, found.indices[:, :k]) > 0).mean()
    resolved = is_resolved(own.vectors[rows], found.distances[:, LAYOUT_RANK - 1]).mean()
    if kept < _CODED_RECALL or resolved < 1 - _UNRESOLVED_SHARE:
        return None
    return Plan(ivf, own, rows, truth, found.indices)


def _quantile(counts: np.ndarray, share: float) -> int:
    """The least number that this share of the counts does not exceed."""
    return int(np.searchsorted(np.bincount(counts.ravel()).cumsum(), share * counts.size))


def _nearest_of(space: Space, rows: np.ndarray, candidates: np.ndarray, k: int) -> np.ndarray:
    candidates = np.sort(candidates, axis=1)
    squared = np.empty(candidates.shape)

    def measure(start: int, stop: int) -> None:
        needed = np.column_stack([rows[start:stop], candidates[start:stop]])
        _measure(space.exact_rows(needed.ravel()), squared[start:stop])

    map_tiles(measure, len(rows), 8)
    return np.take_along_axis(candidates, np.argsort(squared, axis=1, kind="stable")[:, :k], 1)


def _ranks_among(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Each true neighbour's place in its row of `found`, from 1; 0 if it is not there."""
    row_bits = np.arange(len(truth))[:, None] << 32
    wanted, keys = truth + row_bits, (found + row_bits).ravel()
    order = np.argsort(keys)
    at = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[at] == wanted, at % found.shape[1] + 1, 0)


@kernel
def _measure(data: np.ndarray, squared: np.ndarray) -> None:
    """`data` holds each query, followed by its candidates."""
    for line in range(len(squared)):
        query = line * (squared.shape[1] + 1)
        for column in range(squared.shape[1]):
            squared[line, column] = squared_distance(data, query, data, query + 1 + column)
