"""Trying every cut in a block of sorted rows for its entropy, compiled.

Moving a row across a cut changes one class on each side, so the next cut costs a few lookups
however many classes there are. For short blocks and many classes, that beats bounding the cuts.
"""

from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.split import buffers
from rulecraft.learn.split.buffers import RANK_SHIFT, Code, Lists, OpenNode, Scoring, Scratch
from rulecraft.learn.split.tallies import N_LOG_N, add_rows, n_log_n, row_weight
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.compiling import step

_SHORT_BLOCK = 256
# Bounding n rows of k classes takes about k * sqrt(n) steps, and sweeping them n.
_ROWS_PER_CLASS_SQUARED = 8


@step
def _lower(costs: Floats, i: int, cost: float) -> None:
    """A NaN stays: it marks a place between equal values, which no cut can part."""
    costs[at(i)] = cost if cost < costs[at(i)] else costs[at(i)]


@step
def _sweep_two(
    entries: Ints, weights: Floats, left: Floats, extra: Floats, total: Floats, costs: Floats
) -> bool:
    """Lower each cut's cost to its own, for two classes. False unless all weights are whole."""
    n, ones = int(left[0] + extra[0] + left[1] + extra[1]), int(left[1] + extra[1])
    size, all_ones, table = int(total[0] + total[1]), int(total[1]), N_LOG_N
    whole = size < len(table) and n - ones == left[0] + extra[0] and size - all_ones == total[0]
    if not (whole and ones == left[1] + extra[1] and all_ones == total[1]):
        return False
    for i in range(len(costs)):
        weight = row_weight(weights, entries[at(i)])
        if int(weight) != weight:
            return False
        n, ones = n + int(weight), ones + int(weight) * (entries[at(i)] & 1)
        rest, others = size - n, all_ones - ones
        inside = table[at(n)] - table[at(ones)] - table[at(n - ones)]
        outside = table[at(rest)] - table[at(others)] - table[at(rest - others)]
        _lower(costs, i, inside + outside)
    return True


@step
def _sweep_many(
    entries: Ints,
    weights: Floats,
    left: Floats,
    extra: Floats,
    total: Floats,
    costs: Floats,
    running: Floats,
) -> None:
    """The same for any classes and weights, by keeping the sum of c log c over both sides."""
    weight = rest = terms = 0.0
    for k in range(len(total)):
        running[at(k)] = here = left[at(k)] + extra[at(k)]
        if total[at(k)]:
            weight, rest = weight + here, rest + (total[at(k)] - here)
            terms += n_log_n(here) + n_log_n(total[at(k)] - here)
    for i in range(len(costs)):
        label, moved = at(entries[at(i)] & buffers.CLASS_MASK), row_weight(weights, entries[at(i)])
        here, there = running[label], total[label] - running[label]
        terms += n_log_n(here + moved) - n_log_n(here) + (n_log_n(there - moved) - n_log_n(there))
        running[label], weight, rest = here + moved, weight + moved, rest - moved
        _lower(costs, i, n_log_n(weight) + n_log_n(rest) - terms)


@step
def is_hopeless(lists: Lists, node: OpenNode, scoring: Scoring, work: Scratch, block: Any) -> bool:
    """Whether a sweep shows that no cut in a block can win. If one can, narrow the block to it."""
    column, low, width = at(block.column), block.low, len(node.total)
    entries, size = lists.entries[column, low : node.stop], block.high - low
    longest = _SHORT_BLOCK if width == 2 else _ROWS_PER_CLASS_SQUARED * width**2
    if scoring.criterion != Code.ENTROPY or scoring.every_column:
        return False
    if size > min(longest, len(work.costs)):
        return False
    costs = work.costs[: min(size, len(entries) - 1)]
    for i in range(len(costs)):
        is_cut = (entries[at(i)] ^ entries[at(i + 1)]) >> RANK_SHIFT
        costs[at(i)] = np.inf if is_cut else np.nan
    for missing_left in range(1 + (entries[-1] >> RANK_SHIFT == buffers.MISSING_RANK)):
        extra = work.missing[column % at(buffers.COLUMN_GROUP)] if missing_left else work.nothing
        if width > 2:
            _sweep_many(entries, lists.weights, work.left, extra, node.total, costs, work.running)
        elif not _sweep_two(entries, lists.weights, work.left, extra, node.total, costs):
            return False
    least = np.inf
    for cost in costs:
        least = cost if cost < least else least
    if not least < np.inf or least > node.lowest[0] + 2 * node.tolerance:
        node.costs[column] = min(least, node.costs[column])
        return True
    limited = scoring.least_weight or scoring.directions[column] or node.least_rank
    if not limited and node.most_rank == buffers.MISSING_RANK:
        first, last = 0, len(costs) - 1
        while not costs[at(first)] <= least + 2 * node.tolerance:
            first += 1
        while not costs[at(last)] <= least + 2 * node.tolerance:
            last -= 1
        add_rows(lists, entries, 0, first, 0.0, work.left, width)
        block.low, block.high = low + first, low + last + 1
    return False
