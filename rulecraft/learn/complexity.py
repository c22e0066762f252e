"""Cost-complexity: what each split gains, and the price of a leaf at which it stops paying."""

from heapq import heappop, heappush

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.impurity import Criterion, costs_of
from rulecraft.learn.outline import Outline


def split_gains(shape: Outline, criterion: Criterion) -> Array:
    """The cost that each node's split removes; 0 for a leaf."""
    costs = costs_of(shape.summary.tallies, criterion)
    gains = np.where(shape.branches > 0, costs - shape.over_children(costs), 0.0)
    return np.where(gains > 1e-12 * costs, gains, 0.0)


def leaf_prices(shape: Outline, gains: Array) -> Array:
    """For each node, the price of a leaf from which weakest-link pruning collapses it.

    Working upward, a split absorbs each group of splits below it that earns more per leaf than it
    does, since those stand or fall with it. A heap for each subtree holds its groups.
    """
    prices = np.zeros(len(gains))
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(shape.branches)[::-1].tolist():
        below = sorted((heaps.pop(child, []) for child in shape.children[node]), key=len)
        heap, gain, leaves = below.pop(), float(gains[node]), len(below)
        for smaller in below:
            for group in smaller:
                heappush(heap, group)
        while heap and -heap[0][0] >= gain / leaves:
            _, more_gain, more_leaves = heappop(heap)
            gain, leaves = gain + more_gain, leaves + more_leaves
        heappush(heap, (-gain / leaves, gain, leaves))
        heaps[node], prices[node] = heap, gain / leaves
    for level in shape.levels():
        np.minimum(prices[level], prices[shape.parents[level]], out=prices[level])
    return prices


def sum_above(prices: Array, amounts: Array, bars: Array) -> Array:
    """For each bar, the sum of the amounts of the nodes whose price is above it."""
    order = np.argsort(-prices, kind="stable")
    sums = np.append(0, amounts[order].cumsum())
    return np.asarray(sums[np.searchsorted(-prices[order], -bars)])
