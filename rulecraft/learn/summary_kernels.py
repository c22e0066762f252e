"""Sums over each node's rows, compiled. None of them depends on the order of the rows."""

import math

from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.compiled import kernel
from rulecraft.data.table import Array
from rulecraft.learn.entries import CLASS_MASK, ROW_MASK, ROW_SHIFT


@kernel
def count_classes(
    entries: Array, starts: Array, stops: Array, weights: Array, counts: Array
) -> None:
    """Add each node's weight of each class to `counts`. Sums of weights on a grid are exact."""
    for node in range(len(starts)):
        rows = entries[starts[node] : stops[node]]
        if counts.shape[1] == 2 and not len(weights):
            ones = 0
            for i in range(len(rows)):
                ones += rows[at(i)] & 1
            counts[node, 0], counts[node, 1] = len(rows) - ones, ones
            continue
        for entry in rows:
            weight = weights[at(entry >> ROW_SHIFT & ROW_MASK)] if len(weights) else 1.0
            counts[node, at(entry & CLASS_MASK)] += weight


@kernel
def sum_moments(
    entries: Array,
    starts: Array,
    stops: Array,
    y: Array,
    weights: Array,
    tallies: Array,
    means: Array,
) -> None:
    """Set each node's mean, and its tally measured from that mean.

    Terms are scaled by a power of two and added as integers, which is exact in any order.
    """
    for node in range(len(starts)):
        rows = entries[starts[node] : stops[node]]
        weight, low, high = 0.0, math.inf, -math.inf
        for entry in rows:
            row = at(entry >> ROW_SHIFT & ROW_MASK)
            weight += weights[row] if len(weights) else 1.0
            low, high = min(low, y[row]), max(high, y[row])
        tallies[node, 0], means[node] = weight, low if len(rows) else 0.0
        if not low < high:
            continue
        per_span = math.ldexp(1.0, -max(math.frexp(high - low)[1], -1000))
        per_weight = math.ldexp(1.0, 62 - math.frexp(weight)[1])
        centre = low
        for _ in range(2):  # once to find the mean, once to measure from it
            means[node], first, second = centre, 0, 0
            for entry in rows:
                row = at(entry >> ROW_SHIFT & ROW_MASK)
                offset = (y[row] - centre) * per_span
                term = (weights[row] if len(weights) else 1.0) * per_weight * offset
                first, second = first + int(term), second + int(term * offset)
            tallies[node, 1] = first / per_weight / per_span
            tallies[node, 2] = second / per_weight / per_span / per_span
            centre = min(max((centre * weight + tallies[node, 1]) / weight, low), high)
