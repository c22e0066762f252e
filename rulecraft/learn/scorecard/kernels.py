"""Sums over the rows of a scorecard's rules, compiled.

`slopes[row]` holds the gradient of the likelihood in each score, then the curvature in each, and
last the row's weight. A *tally* is a sum of those.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.support.arrays import Array, Floats, Ints
from rulecraft.support.compiling import kernel, step

# The side of a cut that a bin is on. A category that has no rows there is on neither.
NEITHER, LOW, HIGH = 0, 1, 2


class Ragged(NamedTuple):
    """List i is `items[ends[i]:ends[i + 1]]`: the rows of each rule, or the rules of each row."""

    items: Array
    ends: Ints


class BinLayout(NamedTuple):
    """For each column: where its bins start among all, whether it is ordered, its direction."""

    starts: Ints
    ordered: Array
    directions: Ints


class Terms(NamedTuple):
    """How cuts are scored. A rule is set against `whole`: its parent's tally, or all rows'."""

    whole: Floats
    ridge: float
    least_weight: float
    category_penalty: float


@kernel
def transpose(by_rule: Ragged, by_row: Ragged) -> None:
    """Fill in the rules of each row. `by_row.ends` must be zeros, with one to spare."""
    rules, ends = by_row
    for row in by_rule.items:
        ends[at(row + 2)] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for rule in range(len(by_rule.ends) - 1):
        for row in by_rule.items[by_rule.ends[rule] : by_rule.ends[rule + 1]]:
            rules[at(ends[at(row + 1)])] = rule
            ends[at(row + 1)] += 1


@kernel
def add_points(by_rule: Ragged, points: Floats, scores: Floats) -> None:
    """Add `points[k, rule]` to `scores[k, row]` for each row of each rule."""
    for k in range(len(points)):
        own = scores[k]
        for rule in range(points.shape[1]):
            amount = points[k, rule]
            for row in by_rule.items[by_rule.ends[rule] : by_rule.ends[rule + 1]]:
                own[at(row)] += amount


@step
def _add_to_each(sums: Floats, rules: Array, start: Any, stop: Any, amounts: Floats) -> None:
    if len(amounts) == 1:
        amount = amounts[0]
        for i in range(start, stop):
            sums[at(rules[i]), 0] += amount
        return
    for i in range(start, stop):
        rule = at(rules[i])
        for k in range(len(amounts)):
            sums[rule, at(k)] += amounts[at(k)]


@kernel
def sum_pairs(by_row: Ragged, slopes: Floats, gradient: Floats, hessian: Floats) -> None:
    """Sum the gradient over each rule, and the curvature over any pairs: [i, j <= i, score]."""
    rules, ends, n_scores = by_row.items, by_row.ends, gradient.shape[1]
    for row in range(len(slopes)):
        first, curvatures = at(ends[row]), slopes[row, n_scores : 2 * n_scores]
        for i in range(first, at(ends[row + 1])):
            for k in range(n_scores):
                gradient[at(rules[i]), k] += slopes[row, k]
            if len(hessian):
                _add_to_each(hessian[at(rules[i])], rules, first, i + at(1), curvatures)


@kernel
def sum_overlaps(
    by_row: Ragged, slopes: Floats, rows: Array, bins: Array, sides: Array, sums: Floats
) -> None:
    """For each side of a cut: the curvature in each rule, then the gradient, in each score."""
    rules, ends, last, n_scores = by_row.items, by_row.ends, sums.shape[1] - 1, sums.shape[2]
    for row in rows:
        own, curvatures = sums[at(sides[bins[at(row)]])], slopes[at(row), n_scores : 2 * n_scores]
        for k in range(n_scores):
            own[last, k] += slopes[at(row), k]
        _add_to_each(own, rules, at(ends[at(row)]), at(ends[at(row) + at(1)]), curvatures)


@step
def _sum_bins(bins: Array, starts: Ints, slopes: Floats, rows: Array, tallies: Floats) -> None:
    width = slopes.shape[1]
    for row in rows:
        own = bins[at(row)]
        if width == 3:
            slope, curvature, weight = slopes[at(row), 0], slopes[at(row), 1], slopes[at(row), 2]
            for column in range(len(own)):
                place = at(starts[column]) + at(own[column])
                tallies[place, 0] += slope
                tallies[place, 1] += curvature
                tallies[place, 2] += weight
            continue
        for column in range(len(own)):
            place = at(starts[column]) + at(own[column])
            for k in range(width):
                tallies[place, k] += slopes[at(row), k]


@step
def _gain(left: Floats, extra: Floats, share: float, total: Floats, terms: Terms) -> float:
    """Twice the likelihood that a rule would add, for the better side of `left + share * extra`."""
    n_scores, whole = len(total) // 2, terms.whole
    weight = left[2 * n_scores] + share * extra[2 * n_scores]
    if min(weight, total[2 * n_scores] - weight) < terms.least_weight:
        return -np.inf
    low = high = 0.0
    for k in range(n_scores):
        slope = left[k] + share * extra[k]
        curvature = left[n_scores + k] + share * extra[n_scores + k]
        inverse, mean = 1 / whole[n_scores + k], whole[k]
        part = curvature * inverse
        low += (slope - mean * part) ** 2 / (curvature * (1 - part) + terms.ridge)
        slope, curvature = total[k] - slope, total[n_scores + k] - curvature
        part = curvature * inverse
        high += (slope - mean * part) ** 2 / (curvature * (1 - part) + terms.ridge)
    return max(low, high)


@step
def _order_categories(tallies: Floats, terms: Terms, keys: Floats, order: Ints) -> int:
    """List the bins that have rows, by the points they want in the score where they differ most."""
    n_scores, widest, chosen, count = tallies.shape[1] // 2, -1.0, 0, 0
    for k in range(n_scores):
        spread = 0.0
        for tally in tallies:
            spread += tally[k] ** 2 / (tally[n_scores + k] + terms.ridge)
        if spread > widest:
            widest, chosen = spread, k
    for i in range(len(tallies)):
        if tallies[i, 2 * n_scores] > 0:
            keys[i] = tallies[i, chosen] / (tallies[i, n_scores + chosen] + terms.ridge)
            place, count = count, count + 1
            while place and keys[order[place - 1]] > keys[i]:
                order[place], place = order[place - 1], place - 1
            order[place] = i
    return count


@step
def _best_cut(
    tallies: Floats,
    is_ordered: bool,
    direction: int,
    terms: Terms,
    work: Floats,
    order: Ints,
    sides: Array,
) -> float:
    """The gain of a column's best cut. Its bins' sides are written to `sides`."""
    width, last = tallies.shape[1], len(tallies) - 1
    left, total, missing = work[0, :width], work[1, :width], tallies[last]
    count, has_missing = last, is_ordered and missing[width - 1] > 0
    for k in range(width):
        left[k] = total[k] = 0.0
        for i in range(last + 1):
            total[k] += tallies[i, k]
    if is_ordered:
        for i in range(last):
            order[i] = i
    else:
        count = _order_categories(tallies, terms, work[2], order)
    best, cut, gaps_low = -np.inf, 0, 0
    for i in range(count):
        if not tallies[order[i], width - 1] > 0:
            continue
        for k in range(width):
            left[k] += tallies[order[i], k]
        for low in range(1 + has_missing):
            gain = _gain(left, missing, low, total, terms)
            if not is_ordered:
                gain -= terms.category_penalty * (count + min(i, count - i - 2) - 2)
            if direction and i < count - 1:
                slope, curvature = left[0] + low * missing[0], left[1] + low * missing[1]
                if direction * (slope / curvature - total[0] / total[1]) > 0:
                    continue
            if gain > best:
                best, cut, gaps_low = gain, i, low
    for i in range(count):
        sides[order[i]] = LOW if i <= cut else HIGH
    if has_missing:
        sides[last] = LOW if gaps_low else HIGH
    if missing[width - 1] < terms.least_weight:
        sides[last] = NEITHER  # a few gaps are not worth an "or missing"
    return best


@kernel
def best_cuts(
    bins: Array,
    layout: BinLayout,
    slopes: Floats,
    rows: Array,
    terms: Terms,
    tallies: Floats,
    work: Floats,
    order: Ints,
    gains: Floats,
    sides: Array,
) -> None:
    """Each column's best cut of these rows. If `terms.whole` is zeros, it becomes their tally."""
    starts = layout.starts
    _sum_bins(bins, starts, slopes, rows, tallies)
    if not terms.whole[len(terms.whole) - 1]:
        for k in range(len(terms.whole)):
            for i in range(starts[1]):
                terms.whole[k] += tallies[i, k]
    for j in range(len(gains)):
        own, marks = tallies[starts[j] : starts[j + 1]], sides[starts[j] : starts[j + 1]]
        gains[j] = _best_cut(
            own, layout.ordered[j], layout.directions[j], terms, work, order, marks
        )
