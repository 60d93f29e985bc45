"""How far an approximate search must look, read off the true neighbours of a sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedlens.neighbors.codes import MOST_COLUMNS, encode, is_resolved
from embedlens.neighbors.ivf import InvertedLists, inverted_lists, list_count
from embedlens.neighbors.panels import all_distances
from embedlens.neighbors.probing import Effort, Found, Queries, scan
from embedlens.numerics.jit import kernel
from embedlens.numerics.random import generator
from embedlens.numerics.simd import squared_distance
from embedlens.numerics.space import Space
from embedlens.numerics.threads import map_tiles

SAMPLE_SIZE = 512
SHARED_K = 90  # t-SNE's need at its default perplexity, the widest of the default methods
LAYOUT_RANK = 15  # the neighbours that every method leans on most

# Shares of the sample's neighbours that are sure to be scanned. More are found, as a query's search
# radius shrinks only gradually.
_SURE_FOR_SCORES = 0.992
_SURE_IN_EVERY_ROW = 0.25
_SURE_FOR_LAYOUTS = 0.95  # of the nearest LAYOUT_RANK
_SURE_OF_ALL_SHARED = 0.85  # of the nearest SHARED_K
_WITHIN_N_PROBE = 0.999

_LAYOUT_SAMPLE_SIZE = 256
_LAYOUT_LISTS = 32  # a layout's query scans at most this many lists' worth of rows, on average
_CODED_COLUMNS = 64  # narrower rows are as quick to scan in float32
_CODED_RECALL = 0.93  # what the codes' own order must keep of the true neighbours
_UNRESOLVED_SHARE = 0.02  # of rows that may need a brute-force search instead


@dataclass(frozen=True)
class Plan:
    """Inverted lists, the effort to spend on them, and a sample on which to measure the recall."""

    ivf: InvertedLists
    own: Queries  # all the searched rows
    effort: Effort
    sample: np.ndarray
    truth: np.ndarray  # the sample's nearest others

    def recall(self, found: np.ndarray) -> float:
        """The share of the sample's true neighbours among those found for it."""
        width = min(found.shape[1], self.truth.shape[1])
        return float((_ranks_among(self.truth[:, :width], found[:, :width]) > 0).mean())

    def widened(self) -> Self:
        factor = min(1.0, 1.2 * self.effort.radius_factor + 0.01)
        return replace(self, effort=Effort(factor, keep=self.effort.keep * 3 // 2))


def plan_for_scores(space: Space, k: int) -> Plan:
    """Aims at a recall of just over 0.99 among the k nearest."""
    plan, candidates = _sampled(space, SAMPLE_SIZE, k, k)
    keep = k
    if plan.ivf.is_coded:
        keep = max(k, int(np.quantile(_ranks_among(plan.truth, candidates.indices), _WITHIN_N_PROBE)))
    needed = np.take_along_axis(_factors_needed(plan, candidates, keep), plan.ivf.list_of[plan.truth], 1)
    # In noise, a few rows bear all the loss, and the sample holds too few of them to tell their share.
    for_the_worst_row = np.quantile(needed, _SURE_IN_EVERY_ROW, axis=1).max()
    factor = float(np.clip(max(np.quantile(needed, _SURE_FOR_SCORES), for_the_worst_row), 0, 1))
    return replace(plan, effort=Effort(factor, _n_probe(plan, plan.truth), keep))


def plan_for_layout(space: Space, width: int) -> Plan:
    """One effort for any k up to `width`. Its cost has a ceiling, which only data near to noise meets."""
    plan, candidates = _sampled(space, _LAYOUT_SAMPLE_SIZE, LAYOUT_RANK, width)
    factors, list_of, sizes = _factors_needed(plan, candidates, LAYOUT_RANK), plan.ivf.list_of, plan.ivf.sizes
    widest = candidates.indices[:, :width]
    wanted = max(
        np.quantile(np.take_along_axis(factors, list_of[plan.truth], 1), _SURE_FOR_LAYOUTS),
        np.quantile(np.take_along_axis(factors, list_of[widest], 1), _SURE_OF_ALL_SHARED),
    )
    most_rows = _LAYOUT_LISTS * sizes.mean() * width / SHARED_K
    factor = _affordable(factors, sizes, max(float(wanted), 0.0), most_rows)
    effort = Effort(factor, _n_probe(plan, widest), 0, LAYOUT_RANK, width + 1, rerank=not plan.ivf.is_coded)
    return replace(plan, effort=effort)


def _sampled(space: Space, size: int, k: int, width: int) -> tuple[Plan, Found]:
    """Lists, coded if codes serve, with a sample's k true neighbours and its `width` or more candidates."""
    rows = generator("recall sample").choice(len(space), size, replace=False)
    own, n_lists = Queries.own(space), list_count(len(space))
    if _CODED_COLUMNS <= space.exact.shape[1] <= MOST_COLUMNS and 3 * k < len(space):
        coded = own._replace(vectors=encode(space.fast))
        ivf = inverted_lists(space.fast, n_lists, coded.vectors)
        most = min(max(width, 2 * k + LAYOUT_RANK), len(space) - 1)
        candidates = scan(ivf.as_one_list(), space.exact, coded.take(rows), most, Effort(rerank=False))
        # If the codes keep the order this well, no true neighbour is as far down as the last candidates.
        truth = _nearest_of(space, rows, candidates.indices[:, : 2 * k + LAYOUT_RANK], k)
        kept = (_ranks_among(truth, candidates.indices[:, :k]) > 0).mean()
        resolved = is_resolved(coded.vectors[rows], candidates.distances[:, max(k, LAYOUT_RANK) - 1])
        if kept >= _CODED_RECALL and resolved.mean() >= 1 - _UNRESOLVED_SHARE:
            return Plan(ivf, coded, Effort(), rows, truth), candidates
    ivf = inverted_lists(space.fast, n_lists)
    indices, distances = scan(ivf.as_one_list(), space.exact, own.take(rows), width)
    return Plan(ivf, own, Effort(), rows, indices[:, :k]), Found(indices, distances * space.scale)


def _nearest_of(space: Space, rows: np.ndarray, candidates: np.ndarray, k: int) -> np.ndarray:
    candidates = np.sort(candidates, axis=1)
    squared = np.empty(candidates.shape)
    map_tiles(_measure, len(rows), 32, space.exact, rows, candidates, squared)
    return np.take_along_axis(candidates, np.argsort(squared, axis=1, kind="stable")[:, :k], 1)


def _ranks_among(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Each true neighbour's place in its row of `found`, from 1; 0 if it is not there."""
    row_bits = np.arange(len(truth))[:, None] << 32
    wanted, keys = truth + row_bits, (found + row_bits).ravel()
    order = np.argsort(keys)
    at = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    return np.where(keys[at] == wanted, at % found.shape[1] + 1, 0)


def _to_centres(ivf: InvertedLists, vectors: np.ndarray) -> np.ndarray:
    return all_distances(vectors, ivf.centre_panels())[:, : len(ivf.centres)]


def _factors_needed(plan: Plan, candidates: Found, rank: int) -> np.ndarray:
    """For each row of the sample and each list, the smallest radius factor at which the row scans it."""
    ivf, homes = plan.ivf, plan.ivf.list_of[plan.sample]
    to_centres = _to_centres(ivf, plan.own.vectors[plan.sample])
    gaps = np.sqrt(_to_centres(ivf, ivf.centres[homes]), dtype=np.float64)
    beyond_home = to_centres - np.take_along_axis(to_centres, homes[:, None], 1)
    return beyond_home / np.maximum(2 * gaps * candidates.distances[:, rank - 1, None], 1e-30)


def _n_probe(plan: Plan, neighbors: np.ndarray) -> int:
    """Enough lists, in order of distance from a row's own, for nearly all of these neighbours."""
    ivf = plan.ivf
    gaps = _to_centres(ivf, ivf.centres[ivf.list_of[plan.sample]])
    places = np.empty(gaps.shape, np.int32)
    np.put_along_axis(places, np.argsort(gaps, axis=1), np.arange(1, gaps.shape[1] + 1), 1)
    needed = np.quantile(np.take_along_axis(places, ivf.list_of[neighbors], 1), _WITHIN_N_PROBE)
    to_hold_k_rows = 1 + int(np.searchsorted(np.sort(ivf.sizes).cumsum(), neighbors.shape[1] + 2))
    return max(int(1.2 * needed), to_hold_k_rows)


def _affordable(factors: np.ndarray, sizes: np.ndarray, wanted: float, most_rows: float) -> float:
    """The largest radius factor up to `wanted` at which a query scans at most `most_rows`, on average."""
    rows, lists = np.nonzero(factors <= wanted)
    if sizes[lists].sum() <= most_rows * len(factors):
        return wanted
    order = np.argsort(factors[rows, lists])
    last = order[np.searchsorted(sizes[lists[order]].cumsum(), most_rows * len(factors))]
    return max(float(factors[rows[last], lists[last]]), 0.0)


@kernel
def _measure(
    start: int, stop: int, data: np.ndarray, rows: np.ndarray, others: np.ndarray, squared: np.ndarray
) -> None:
    for line in range(start, stop):
        for column in range(others.shape[1]):
            squared[line, column] = squared_distance(data, rows[line], data, others[line, column])
