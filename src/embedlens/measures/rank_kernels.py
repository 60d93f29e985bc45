"""Counting the rows that are nearer to a query than each of its targets, without sorting.

A batch of queries collects float32 distances to every row that could matter. A histogram of these settles
all but the rows in a target's own bin. Those are compared one by one, in float64 if float32 cannot tell.
"""

from typing import NamedTuple

import numpy as np

from embedlens.neighbors.panels import QUAD, quad_distances
from embedlens.numerics.jit import inline, kernel
from embedlens.numerics.simd import (
    WIDTH,
    at_most,
    count_bits,
    load,
    lowest_bit,
    maximum,
    prefetch,
    splat,
    squared_distance,
    store,
)

_MARK = np.uint32(1 << 31)  # on the count of a bin that holds a target
_ONE, _WIDTH = np.uint64(1), np.uint64(WIDTH)  # unsigned indices need no test for wrapping


class RankTargets(NamedTuple):
    """Each query's distinct targets: a line a query."""

    sizes: np.ndarray
    rows: np.ndarray
    squared: np.ndarray  # float64
    low: np.ndarray  # a row whose float32 squared distance is at most this is certainly nearer
    high: np.ndarray  # and above this, certainly farther
    limit: np.ndarray  # the greatest `high` of each query
    ranks: np.ndarray


class Collected(NamedTuple):
    """Each query's float32 squared distances, a panel at a time."""

    sizes: np.ndarray  # in panels
    panels: np.ndarray
    keys: np.ndarray


class BinBuffers(NamedTuple):
    """For one query at a time. The doubtful rows are those in a target's bin."""

    counts: np.ndarray
    below: np.ndarray
    cursor: np.ndarray
    first_bin: np.ndarray
    last_bin: np.ndarray
    bins: np.ndarray
    doubtful: np.ndarray
    keys: np.ndarray
    rows: np.ndarray
    squared: np.ndarray


@kernel
def set_targets(
    exact: np.ndarray,
    scale: float,
    queries: np.ndarray,
    noise: np.ndarray,
    wanted: np.ndarray,
    slot_of: np.ndarray,
    targets: RankTargets,
) -> None:
    """Fill in `targets` from the rows `wanted`, and replace each of those by its position among them all.

    `noise` bounds what rounding the coordinates to float32 did to a query's distances.
    """
    sizes, rows, squared, low, high, limit, ranks = targets
    error = (exact.shape[1] + 16) * 2.0**-25
    for line in range(len(queries)):
        query, size = queries[line], 0
        for column in range(wanted.shape[1]):
            row = np.uint32(wanted[line, column])
            slot = slot_of[row]  # may be stale, which the test below reveals
            is_new = (slot >= size) | (rows[line, slot] != row)
            slot = np.uint32(size) if is_new else slot
            rows[line, slot], slot_of[row], wanted[line, column] = row, slot, line * rows.shape[1] + slot
            size += is_new
        for slot in range(size):
            if slot + 4 < size:
                for column in range(0, exact.shape[1], WIDTH):
                    prefetch(exact, rows[line, slot + 4] * exact.shape[1] + column)
            squared[line, slot] = squared_distance(exact, query, exact, rows[line, slot])
        farthest, blur = np.float32(0), noise[line]
        for slot in range(size):
            radius = np.sqrt(squared[line, slot]) * scale
            inner, outer = radius * (1 - error) - blur, radius * (1 + error) + blur
            low[line, slot], high[line, slot] = inner * abs(inner), outer * outer
            # Ranks start at 1, less the query itself where it will be counted.
            ranks[line, slot] = (radius == 0) & (rows[line, slot] < query)
        for slot in range(size):
            farthest = high[line, slot] if high[line, slot] > farthest else farthest
        sizes[line], limit[line] = size, farthest


@kernel
def collect(
    first_group: int,
    panels: np.ndarray,
    first_panel: np.ndarray,
    boxes: np.ndarray,
    points: np.ndarray,
    limit: np.ndarray,
    masks: np.ndarray,
    visitors: np.ndarray,
    collected: Collected,
    room: int,
) -> int:
    """Measure the points against the inverted lists within their limits, WIDTH lists (a group) at a time.

    It stops when a point has `room` panels, and returns the next group.
    """
    sizes, kept_panels, keys = collected
    for group in range(first_group, len(boxes)):
        lists = 0
        for line in range(len(points)):
            masks[line] = _boxes_within(boxes, group, points, line, limit[line])
            lists |= masks[line]
        is_full = False
        while lists:
            lane = lowest_bit(lists)
            lists &= lists - 1
            count, visited = 0, group * WIDTH + lane
            for line in range(len(points)):
                visitors[np.uint64(count)] = line
                count += (masks[line] >> lane) & 1
            for spare in range(QUAD):
                visitors[count + spare] = visitors[count - 1]
            # The next list comes from memory while this one is measured.
            ahead = first_panel[visited + 1] * points.shape[1] * WIDTH
            fetches = points.shape[1] * QUAD // (count + QUAD)
            for at in range(0, count, QUAD):
                a, b, c, d = visitors[at], visitors[at + 1], visitors[at + 2], visitors[at + 3]
                size_a, size_b, size_c, size_d = sizes[a], sizes[b], sizes[c], sizes[d]
                for panel in range(first_panel[visited], first_panel[visited + 1]):
                    for _ in range(fetches):
                        prefetch(panels, ahead)
                        ahead += WIDTH
                    to_a, to_b, to_c, to_d = quad_distances(points, a, b, c, d, panels, panel)
                    size_a += _keep(keys, kept_panels, a, size_a, panel, to_a, limit[a])
                    size_b += _keep(keys, kept_panels, b, size_b, panel, to_b, limit[b])
                    size_c += _keep(keys, kept_panels, c, size_c, panel, to_c, limit[c])
                    size_d += _keep(keys, kept_panels, d, size_d, panel, to_d, limit[d])
                sizes[a], sizes[b], sizes[c], sizes[d] = size_a, size_b, size_c, size_d
                is_full |= (size_a > room) | (size_b > room) | (size_c > room) | (size_d > room)
        if is_full:
            return group + 1
    return len(boxes)


@inline
def _boxes_within(boxes: np.ndarray, group: int, points: np.ndarray, line: int, limit: float) -> int:
    total = splat(0.0)
    for column in range(points.shape[1]):
        at, value = (group * points.shape[1] + column) * 2 * WIDTH, points[line, column]
        gap = maximum(0.0, maximum(load(boxes, at) - value, value - load(boxes, at + WIDTH)))
        total += gap * gap
    return at_most(total, limit)


@inline
def _keep(
    keys: np.ndarray, panels: np.ndarray, line: int, size: int, panel: int, found: float, limit: float
) -> bool:
    """Write the panel in any case, and count it only if it matters: no branch to mispredict."""
    store(keys, (np.int64(line) * panels.shape[1] + size) * WIDTH, found)
    prefetch(keys, (np.int64(line) * panels.shape[1] + size + 2) * WIDTH)
    panels[line, np.uint64(size)] = panel
    return at_most(found, limit) != 0


@kernel
def count_nearer(
    exact: np.ndarray,
    row_in_slot: np.ndarray,
    resolution: float,
    queries: np.ndarray,
    targets: RankTargets,
    collected: Collected,
    scratch: BinBuffers,
) -> None:
    """Add the collected rows that come before each target to its rank.

    Squared distances that differ at all differ by more than `resolution`, which is 0 where that is not known.
    """
    counts, below, cursor, first_bin, last_bin, bins, doubtful, keys, rows, squared = scratch
    for line in range(len(queries)):
        size, found = targets.sizes[line], collected.keys[line]
        low, high, target_rows = targets.low[line], targets.high[line], targets.rows[line]
        per_radius = np.float32((len(counts) - WIDTH - 1) / np.sqrt(targets.limit[line]))
        _mark_bins(low, high, size, per_radius, first_bin, last_bin, counts)
        n_doubtful = _fill_bins(found, collected.sizes[line] * WIDTH, per_radius, bins, counts, doubtful)
        _accumulate(counts, below, cursor)
        for position in range(n_doubtful):  # line the doubtful rows up by bin
            entry = doubtful[position]
            after, panel = bins[entry] + _ONE, collected.panels[line, entry // _WIDTH]
            to = cursor[after]
            cursor[after], keys[to], squared[to] = to + 1, found[entry], -1
            rows[to] = row_in_slot[np.uint64(panel) * _WIDTH + entry % _WIDTH]
        store(keys, n_doubtful, splat(np.inf))

        for slot in range(size):
            start, stop = np.int64(cursor[first_bin[slot]]), np.int64(cursor[last_bin[slot] + _ONE])
            row, inner, outer = target_rows[slot], low[slot], high[slot]
            nearer = np.int64(below[first_bin[slot]])
            if outer - inner < resolution:  # every near-tie is a tie
                for at in range(np.uint64(start), np.uint64(stop)):
                    nearer += (keys[at] <= inner) | ((keys[at] <= outer) & (rows[at] < row))
                start = stop
            while start < stop:
                sure = at_most(load(keys, start), inner)
                unsure = at_most(load(keys, start), outer) ^ sure
                nearer += count_bits(sure)
                while unsure:
                    other = np.uint64(start + lowest_bit(unsure))
                    unsure &= unsure - 1
                    if rows[other] != row:
                        if squared[other] < 0:
                            squared[other] = squared_distance(exact, queries[line], exact, rows[other])
                        gap = squared[other] - targets.squared[line, slot]
                        nearer += (gap < 0) | ((gap == 0) & (rows[other] < row))
                start += WIDTH
            targets.ranks[line, slot] += nearer
        collected.sizes[line] = 0


@inline
def _mark_bins(
    low: np.ndarray,
    high: np.ndarray,
    size: int,
    per_radius: float,
    first_bin: np.ndarray,
    last_bin: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Bins are even in distance. The margins cover the rounding of the root."""
    for slot in range(size):
        inner = low[slot] if low[slot] > 0 else np.float32(0)
        first_bin[slot] = np.int32(np.sqrt(inner) * per_radius * np.float32(1 - 2e-6))
        last_bin[slot] = np.int32(np.sqrt(high[slot]) * per_radius * np.float32(1 + 2e-6))
    for at in range(len(counts)):
        counts[at] = 0
    for slot in range(size):
        marked = np.uint64(first_bin[slot])
        counts[marked] = counts[last_bin[slot]] = _MARK
        while marked + _ONE < last_bin[slot]:
            marked += _ONE
            counts[marked] = _MARK


@inline
def _fill_bins(
    found: np.ndarray,
    size: int,
    per_radius: float,
    bins: np.ndarray,
    counts: np.ndarray,
    doubtful: np.ndarray,
) -> np.int64:
    """Count the rows by bin, and list those in marked bins."""
    n_bins = len(counts) - WIDTH
    for entry in range(size):
        place = np.sqrt(found[entry]) * per_radius
        # Rows beyond the limit spread over several bins, so that no count waits for the one before.
        beyond = np.float32(np.int32(n_bins + (entry & (WIDTH - 1))))
        bins[entry] = np.int32(place if place < beyond else beyond)
    n_doubtful = np.uint64(0)
    for entry in range(size):
        count = counts[bins[entry]]
        counts[bins[entry]], doubtful[n_doubtful] = count + 1, entry
        n_doubtful += np.uint64(count) >> np.uint64(31)
    return np.int64(n_doubtful)


@inline
def _accumulate(counts: np.ndarray, below: np.ndarray, cursor: np.ndarray) -> None:
    """below[b] becomes the rows in bins before b, and cursor[b + 1] the doubtful ones among them."""
    total = doubtful = 0
    for at in range(len(counts) - WIDTH):
        below[at], cursor[at + 1] = total, doubtful
        count = counts[at] & (_MARK - 1)
        total += count
        doubtful += count * (counts[at] >> 31)


@kernel
def count_copies(exact: np.ndarray, queries: np.ndarray, targets: RankTargets, copies: np.ndarray) -> None:
    """Add the rows in `copies` (equal, ascending) that come before each target to its rank."""
    for line in range(len(queries)):
        squared = squared_distance(exact, queries[line], exact, copies[0])
        for slot in range(targets.sizes[line]):
            if squared < targets.squared[line, slot]:
                targets.ranks[line, slot] += len(copies)
            elif squared == targets.squared[line, slot]:
                targets.ranks[line, slot] += np.searchsorted(copies, targets.rows[line, slot])
