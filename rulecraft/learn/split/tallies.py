"""Tallies and their costs, compiled.

A *tally* sums some rows: the weight of each class or, for numbers, the weight, the weighted sum
and the weighted sum of squares of the target, measured from the node's mean. The best split is the
one whose branches' tallies cost least together.
"""

import math

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.split.buffers import CLASS_MASK, ROW_MASK, ROW_SHIFT, Callback, Code, Lists
from rulecraft.learn.split.chunks import Chunk
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.compiling import brief, kernel, step

# Small enough that Gini only ever breaks ties between equal numbers of errors.
_GINI_SHARE = 2.0**-22
# Less than this share of a node's events is rounding error.
_NO_EVENTS = 1e-11
N_LOG_N = np.arange(16_384) * np.log2(np.maximum(np.arange(16_384), 1))


@step
def n_log_n(weight: float) -> float:
    whole = int(weight)
    if at(whole) < len(N_LOG_N) and whole == weight:
        return float(N_LOG_N[at(whole)])
    return weight * math.log2(weight) if weight > 0 else 0.0


@step
def _called(
    callback: Callback, left: Floats, extra: Floats, total: Floats, rest: bool
) -> tuple[float, float]:
    weight = 0.0
    for k in range(len(total)):
        callback.tally[k] = total[k] - left[k] - extra[k] if rest else left[k] + extra[k]
        weight += callback.tally[k]
    return callback.cost(), weight


@step
def _poisson(
    weight: float, first: float, second: float, centre: float, whole: float
) -> tuple[float, float]:
    """A tally's cost, and its weight: -1 if it has no events, since no leaf may have a rate of 0.

    With S events, the deviance is 2 sum(y log(y / c)) - 2 S log(S / (c w)) for any c. A tally lacks
    the first sum, but every split of a node has the same, so its bound sum(y (y - c) / c) serves.
    """
    events = first + centre * weight
    bound = 2 * (first + second / centre) if centre > 0 else 0.0
    if not events > _NO_EVENTS * centre * whole:
        return bound, -1.0
    return bound - 2 * events * math.log1p(first / (centre * weight)), weight


@step
def sides(
    left: Floats,
    extra: Floats,
    total: Floats,
    centre: float,
    criterion: int,
    width: int,
    callback: Callback | None,
) -> tuple[float, ...]:
    """The costs, then the weights, of `left + extra` and of the rest of `total`.

    With class weights c that sum to w, entropy costs w log w - sum(c log c), Gini costs
    w - sum(c²) / w, and the errors are w - max(c). Variance costs sum(y²) - sum(y)² / w.
    """
    if callback is not None:  # numba compiles this branch only where there is one
        inside, weight = _called(callback, left, extra, total, False)
        outside, rest = _called(callback, left, extra, total, True)
        return inside, outside, weight, rest
    if criterion == Code.VARIANCE:
        weight, first, second = left[0] + extra[0], left[1] + extra[1], left[2] + extra[2]
        rest, other = total[0] - weight, total[1] - first
        inside = second - first * (first / weight) if weight > 0 else 0.0
        return inside, total[2] - second - other * (other / rest) if rest > 0 else 0.0, weight, rest
    if criterion == Code.POISSON:
        weight, first, second = left[0] + extra[0], left[1] + extra[1], left[2] + extra[2]
        inside, some = _poisson(weight, first, second, centre, total[0])
        outside, rest = _poisson(
            total[0] - weight, total[1] - first, total[2] - second, centre, total[0]
        )
        return inside, outside, some, rest
    weight = rest = inside = outside = top = other_top = 0.0
    for k in range(width):
        here = left[at(k)] + extra[at(k)]
        there = total[at(k)] - here
        weight, rest = weight + here, rest + there
        if criterion == Code.ENTROPY:
            inside, outside = inside + n_log_n(here), outside + n_log_n(there)
        else:
            inside, outside = inside + here * here, outside + there * there
            top, other_top = max(top, here), max(other_top, there)
    if criterion == Code.ENTROPY:
        return n_log_n(weight) - inside, n_log_n(rest) - outside, weight, rest
    gini = weight - inside / weight if weight > 0 else 0.0
    other_gini = rest - outside / rest if rest > 0 else 0.0
    if criterion == Code.GINI:
        return gini, other_gini, weight, rest
    share = _GINI_SHARE if criterion == Code.ERROR_THEN_GINI else 0.0
    return weight - top + share * gini, rest - other_top + share * other_gini, weight, rest


@brief
def measure(tallies: Floats, means: Floats, criterion: int, nothing: Floats, costs: Floats) -> None:
    """The cost of each tally."""
    for i in range(len(tallies)):
        centre = means[i] if len(means) else 0.0
        costs[i] = sides(tallies[i], nothing, tallies[i], centre, criterion, len(nothing), None)[0]


@step
def row_weight(weights: Floats, entry: int) -> float:
    return float(weights[at(entry >> ROW_SHIFT & ROW_MASK)]) if len(weights) else 1.0


@step
def add_rows(
    lists: Lists, entries: Ints, low: int, high: int, centre: float, tally: Floats, width: int
) -> None:
    if width == 3 and len(lists.y):
        weight = first = second = 0.0
        for i in range(low, high):
            share = row_weight(lists.weights, entries[at(i)])
            offset = lists.y[at(entries[at(i)] >> ROW_SHIFT & ROW_MASK)] - centre
            weight, first = weight + share, first + share * offset
            second += share * offset * offset
        tally[0], tally[1], tally[2] = tally[0] + weight, tally[1] + first, tally[2] + second
    elif width == 2 and not len(lists.weights):
        ones = 0
        for i in range(low, high):
            ones += entries[at(i)] & 1
        tally[0], tally[1] = tally[0] + (high - low - ones), tally[1] + ones
    elif width == 2:
        weight = first = 0.0
        for i in range(low, high):
            share = row_weight(lists.weights, entries[at(i)])
            weight, first = weight + share, first + share * (entries[at(i)] & 1)
        tally[0], tally[1] = tally[0] + (weight - first), tally[1] + first
    else:
        for i in range(low, high):
            tally[at(entries[at(i)] & CLASS_MASK)] += row_weight(lists.weights, entries[at(i)])


@step
def copy_tally(target: Floats, source: Floats, width: int) -> None:
    for k in range(width):
        target[at(k)] = source[at(k)]


@step
def add_tally(target: Floats, source: Floats, times: float) -> None:
    for k in range(len(target)):
        target[at(k)] += times * source[at(k)]


@kernel
def count_classes(lists: Lists, counts: Floats) -> None:
    """Add each node's weight of each class to `counts`. Sums of weights on a grid are exact."""
    for node in range(len(counts)):
        low, high = lists.starts[node], lists.stops[node]
        add_rows(lists, lists.entries[0], low, high, 0.0, counts[node], counts.shape[1])


@kernel
def sum_moments(lists: Lists, chunk: Chunk, tallies: Floats, means: Floats) -> None:
    """Set each node's mean, and its tally measured from that mean.

    Terms are scaled by a power of two and added as integers, which is exact in any order.
    """
    entries, starts, stops, y, weights = lists
    for node in range(chunk.first_node, chunk.last_node):
        rows = entries[0, starts[node] : stops[node]]
        weight, low, high = 0.0, math.inf, -math.inf
        for entry in rows:
            row = at(entry >> ROW_SHIFT & ROW_MASK)
            weight += row_weight(weights, entry)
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
                term = row_weight(weights, entry) * per_weight * offset
                first, second = first + int(term), second + int(term * offset)
            tallies[node, 1] = first / per_weight / per_span
            tallies[node, 2] = second / per_weight / per_span / per_span
            centre = min(max((centre * weight + tallies[node, 1]) / weight, low), high)
