"""The exact split search, compiled.

A tally sums some rows: the weight of each class or, for regression, the weight, the weighted sum
and the weighted sum of squares of the target, measured from the node's mean. Its cost is its weight
times its impurity, and the best split is the one whose branches cost least together.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.compiled import kernel, step
from rulecraft.data.table import Array
from rulecraft.learn.entries import CLASS_MASK, MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT

ENTROPY, GINI, ERROR, ERROR_THEN_GINI, VARIANCE = range(5)
_GINI_SHARE = 2.0**-22

# Up to this many categories, every way to divide them is tried where no shortcut is exact.
FEW_CATEGORIES = 10
_POWER_STEPS = 6
_SWEEPS = 8
# Columns that share one stack of blocks.
COLUMN_GROUP = 32

_N_LOG_N = np.arange(16_384) * np.log2(np.maximum(np.arange(16_384), 1))

# The best split of one node on one column. `size` counts the rows up to an ordered cut, or the
# categories listed in `Found.members`. Gain ratio needs the last two: the number of possible
# thresholds, and the cost of the branches' sizes.
CUT = np.dtype(
    [
        ("size", np.int32),
        ("branches", np.int32),
        ("missing", np.int32),
        ("heaviest", np.int32),
        ("choices", np.int32),
        ("information", np.float64),
    ],
    align=True,
)
# Rows `low` to `high` of a column, within which no cut can cost less than `bound`.
BLOCK = np.dtype([("column", np.int64), ("low", np.int64), ("high", np.int64), ("bound", float)])
# The rows of one category.
RUN = np.dtype(
    [
        ("entry", np.int64),
        ("weight", float),
        ("key", float),
        ("order", np.int64),
        ("branch", np.int64),
    ]
)


class Rows(NamedTuple):
    """Each column's sorted entries. `y` is empty for classes, and `weights` if there are none."""

    entries: Array
    y: Array
    weights: Array


class Nodes(NamedTuple):
    """Each node's range in the lists, and what may be tried there."""

    starts: Array
    stops: Array
    totals: Array
    centres: Array
    tolerances: Array  # costs this close are a tie
    tolls: Array  # added to the cost for each category after the second
    allowed: Array  # [node, column]
    windows: Array  # [node, 2]: the least and the greatest rank that a cut may follow


class Rules(NamedTuple):
    criterion: int
    least_weight: float
    most_branches: int  # 2 unless splits are multiway
    every_column: bool  # find each column's best split, not only the node's
    slots: Array  # a column's row in `Found.members`; -1 if its values are ordered
    directions: Array  # 1 if the answer may only rise with the column, -1 if only fall


class Found(NamedTuple):
    costs: Array  # [node, column], infinite where there is no split
    cuts: Array
    members: Array  # from a node's start: an entry for each category, with its branch for a rank
    lowest: Array  # a cost that each node is known to reach, shared between threads


class Scratch(NamedTuple):
    tallies: Array
    blocks: Array
    runs: Array
    missing: Array  # a tally for each column of a group
    left: Array
    nothing: Array


@step
def _n_log_n(weight: float) -> float:
    whole = int(weight)
    if at(whole) < len(_N_LOG_N) and whole == weight:
        return float(_N_LOG_N[at(whole)])
    return weight * math.log2(weight) if weight > 0 else 0.0


@step
def _sides(left: Array, extra: Array, total: Array, criterion: int) -> tuple[float, ...]:
    """The costs, then the weights, of `left + extra` and of the rest of `total`."""
    if criterion == VARIANCE:
        weight, first, second = left[0] + extra[0], left[1] + extra[1], left[2] + extra[2]
        rest = total[0] - weight
        return (
            second - first * (first / weight) if weight > 0 else 0.0,
            total[2] - second - (total[1] - first) * ((total[1] - first) / rest)
            if rest > 0
            else 0.0,
            weight,
            rest,
        )
    weight = rest = inside = outside = top = other_top = 0.0
    for k in range(len(total)):
        here = left[at(k)] + extra[at(k)]
        there = total[at(k)] - here
        weight, rest = weight + here, rest + there
        if criterion == ENTROPY:
            inside, outside = inside + _n_log_n(here), outside + _n_log_n(there)
        else:
            inside, outside = inside + here * here, outside + there * there
            top, other_top = max(top, here), max(other_top, there)
    if criterion == ENTROPY:
        return _n_log_n(weight) - inside, _n_log_n(rest) - outside, weight, rest
    gini = weight - inside / weight if weight > 0 else 0.0
    other_gini = rest - outside / rest if rest > 0 else 0.0
    if criterion == GINI:
        return gini, other_gini, weight, rest
    share = _GINI_SHARE if criterion == ERROR_THEN_GINI else 0.0
    return weight - top + share * gini, rest - other_top + share * other_gini, weight, rest


@kernel
def measure(tallies: Array, criterion: int, nothing: Array, costs: Array) -> None:
    """The cost of each tally."""
    for i in range(len(tallies)):
        costs[i] = _sides(tallies[i], nothing, tallies[i], criterion)[0]


@step
def _add_rows(rows: Rows, entries: Array, centre: float, tally: Array) -> None:
    if len(rows.y):
        weight = first = second = 0.0
        for entry in entries:
            row = at(entry >> ROW_SHIFT & ROW_MASK)
            share, offset = rows.weights[row] if len(rows.weights) else 1.0, rows.y[row] - centre
            weight, first = weight + share, first + share * offset
            second += share * offset * offset
        tally[0], tally[1], tally[2] = tally[0] + weight, tally[1] + first, tally[2] + second
    elif len(rows.weights):
        for entry in entries:
            tally[at(entry & CLASS_MASK)] += rows.weights[at(entry >> ROW_SHIFT & ROW_MASK)]
    elif len(tally) == 2:
        ones = 0
        for i in range(len(entries)):
            ones += entries[at(i)] & 1
        tally[0], tally[1] = tally[0] + (len(entries) - ones), tally[1] + ones
    else:
        for entry in entries:
            tally[at(entry & CLASS_MASK)] += 1.0


@step
def _blend(target: Array, keep: float, source: Array, add: float) -> None:
    """`target = keep * target + add * source`, where `keep` is 0 or 1."""
    for k in range(len(target)):
        target[at(k)] = (target[at(k)] if keep else 0.0) + add * source[at(k)]


@step
def _block_end(entries: Array, low: int, size: int, high: int) -> int:
    """A place near `low + size` where the value changes."""
    end = min(low + size, high)
    if end == high:
        return end
    rank = entries[at(end)] >> RANK_SHIFT
    direction = 1 if entries[at(low)] >> RANK_SHIFT == rank else -1
    while end < high and entries[at(end - (direction < 0))] >> RANK_SHIFT == rank:
        end += direction
    return end


@step
def _could_win(block: Any, node: int, nodes: Nodes, rules: Rules, found: Found) -> bool:
    own, tolerance = found.costs[node, block.column], nodes.tolerances[node]
    if not rules.every_column and block.bound > found.lowest[node] + 2 * tolerance:
        return False
    earlier = block.low - nodes.starts[node] < found.cuts[node, block.column].size
    return bool(block.bound < own + (tolerance if earlier else -tolerance))


@step
def _search_ordered(
    rows: Rows,
    nodes: Nodes,
    rules: Rules,
    found: Found,
    work: Scratch,
    node: int,
    first: int,
    last: int,
) -> None:
    """Try every cut of the ordered columns from `first` to `last`, most of them wholesale.

    Adding rows never lowers a cost, so no cut inside a block of rows beats the cost of the rows
    before the block plus that of the rows after it. Each column is cut into coarse blocks, and only
    those that could still win are cut finer.
    """
    start, stop, total = nodes.starts[node], nodes.stops[node], nodes.totals[node]
    centre, tolerance, left = nodes.centres[node], nodes.tolerances[node], work.left
    least_rank, most_rank = nodes.windows[node, 0], nodes.windows[node, 1]
    fresh, stacked, perfect = first, 0, False
    while fresh < last or stacked:
        if fresh < last:
            column, low, high = fresh, start, stop
            fresh += 1
            if rules.slots[column] >= 0 or not nodes.allowed[node, column] or perfect:
                continue
            while high > low and rows.entries[column, high - 1] >> RANK_SHIFT == MISSING_RANK:
                high -= 1
            _blend(work.missing[column - first], 0.0, work.nothing, 0.0)
            _add_rows(rows, rows.entries[column, high:stop], centre, work.missing[column - first])
            _blend(left, 0.0, work.nothing, 0.0)
            for i in range(low + 1, high if rules.every_column else 0):
                step_up = (rows.entries[column, i] ^ rows.entries[column, i - 1]) >> RANK_SHIFT
                found.cuts[node, column].choices += step_up > 0
        else:
            stacked -= 1
            block = work.blocks[stacked]
            if not _could_win(block, node, nodes, rules, found):
                continue
            column, low, high = block.column, block.low, block.high
            _blend(left, 0.0, work.tallies[stacked], 1.0)
        entries, missing, cut = (
            rows.entries[column],
            work.missing[column - first],
            found.cuts[node, column],
        )
        has_missing = entries[stop - 1] >> RANK_SHIFT == MISSING_RANK
        size = max(1, int(0.7 * math.sqrt(high - low)))
        before = _sides(left, work.nothing, total, rules.criterion)[0]
        before_too = _sides(left, missing, total, rules.criterion)[0] if has_missing else 0.0
        while low < high:
            end = _block_end(entries, low, size, high)
            first_rank, rank = entries[at(low)] >> RANK_SHIFT, entries[at(end - 1)] >> RANK_SHIFT
            divisible = first_rank < rank and first_rank <= most_rank and rank > least_rank
            if divisible:
                _blend(work.tallies[stacked], 0.0, left, 1.0)
            _add_rows(rows, entries[low:end], centre, left)
            bound = np.inf
            for missing_left in range(1 + has_missing):
                extra = missing if missing_left else work.nothing
                cost, other, weight, rest = _sides(left, extra, total, rules.criterion)
                if missing_left:
                    bound, before_too = min(bound, before_too + other), cost
                else:
                    bound, before = before + other, cost
                cost += other
                margin = tolerance if end - start < cut.size else -tolerance
                if not cost < found.costs[node, column] + margin or end == stop:
                    continue
                if min(weight, rest) < rules.least_weight or not least_rank <= rank <= most_rank:
                    continue
                if entries[at(end)] >> RANK_SHIFT == MISSING_RANK:
                    if missing_left:
                        continue
                elif rules.directions[column]:
                    part = left[1] + extra[1]
                    if rules.directions[column] * (part / weight - (total[1] - part) / rest) > 0:
                        continue
                found.costs[node, column], cut.size, cut.branches = cost, end - start, 2
                cut.heaviest = rest > weight
                cut.missing = 1 - missing_left if has_missing else cut.heaviest
                if rules.every_column:
                    cut.information = _n_log_n(weight + rest) - _n_log_n(weight) - _n_log_n(rest)
                elif cost < found.lowest[node]:
                    found.lowest[node], perfect = cost, cost <= tolerance
            if divisible:
                block = work.blocks[stacked]
                block.column, block.low, block.high, block.bound = column, low, end, bound
                stacked += _could_win(block, node, nodes, rules, found)
            low = end


@step
def _sort_runs(runs: Array) -> None:
    """Shell-sort `order` by key, then by position."""
    for i in range(len(runs)):
        runs[i].order = i
    gap = len(runs)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, len(runs)):
            moved, place = runs[i].order, i
            while place >= gap:
                other = runs[place - gap].order
                if runs[other].key < runs[moved].key or (
                    runs[other].key == runs[moved].key and other < moved
                ):
                    break
                runs[place].order = other
                place -= gap
            runs[place].order = moved


@step
def _cost_if_allowed(total: Array, rules: Rules, work: Scratch) -> tuple[float, float]:
    """The cost of parting `work.left` from the rest; then the same, or infinity if too light."""
    cost, other, weight, rest = _sides(work.left, work.nothing, total, rules.criterion)
    allowed = min(weight, rest) > 0 and min(weight, rest) >= rules.least_weight
    return cost + other, cost + other if allowed else np.inf


@step
def _key_by_mean(runs: Array, total: Array, rules: Rules, work: Scratch) -> None:
    """With two classes or numbers, a best division is a prefix of this order (Breiman, 1984)."""
    scale = math.sqrt(total[2] / total[0]) if rules.criterion == VARIANCE else 1.0
    for i in range(len(runs)):
        # Rounded, so that the order of the rows cannot part categories with equal means.
        runs[i].key = np.rint(work.tallies[i, 1] / runs[i].weight / scale * 2.0**36)


@step
def _key_by_component(runs: Array, total: Array, work: Scratch) -> None:
    """Order along the first principal component of the class shares (Coppersmith et al., 1999)."""
    direction, whole = work.left, 0.0
    for k in range(len(total)):
        direction[k], whole = (k * 0.618034) % 1.0, whole + total[k]
    for _ in range(_POWER_STEPS):
        largest = 1e-300
        for i in range(len(runs)):
            key = 0.0
            for k in range(len(total)):
                key += direction[k] * (work.tallies[i, k] / runs[i].weight - total[k] / whole)
            runs[i].key, largest = key, max(largest, abs(key))
        _blend(direction, 0.0, work.nothing, 0.0)
        for i in range(len(runs)):
            _blend(direction, 1.0, work.tallies[i], runs[i].key / largest)


@step
def _best_prefix(
    runs: Array, total: Array, tolerance: float, rules: Rules, work: Scratch
) -> tuple[float, float]:
    """Divide in the order of the keys. Returns the cost, and the cost with no least weight."""
    _sort_runs(runs)
    _blend(work.left, 0.0, work.nothing, 0.0)
    best, unlimited, chosen = np.inf, np.inf, 0
    for i in range(len(runs) - 1):
        _blend(work.left, 1.0, work.tallies[runs[i].order], 1.0)
        plain, cost = _cost_if_allowed(total, rules, work)
        unlimited = min(unlimited, plain)
        if cost < best - tolerance:
            best, chosen = cost, i
    for i in range(len(runs)):
        runs[runs[i].order].branch = i <= chosen
    return best, unlimited


@step
def _best_subset(runs: Array, total: Array, tolerance: float, rules: Rules, work: Scratch) -> float:
    """Try every division, in a Gray code that moves one category at each step."""
    _blend(work.left, 0.0, work.nothing, 0.0)
    best, chosen = np.inf, 0
    for i in range(1, 1 << (len(runs) - 1)):
        code, moved = i ^ (i >> 1), 0
        while not i >> moved & 1:
            moved += 1
        _blend(work.left, 1.0, work.tallies[moved], 1.0 if code >> moved & 1 else -1.0)
        cost = _cost_if_allowed(total, rules, work)[1]
        if cost < best - tolerance:
            best, chosen = cost, code
    for i in range(len(runs)):
        runs[i].branch = chosen >> i & 1
    return best


@step
def _climb(runs: Array, total: Array, tolerance: float, rules: Rules, work: Scratch) -> float:
    """Move one category at a time to the other branch, for as long as that helps."""
    _blend(work.left, 0.0, work.nothing, 0.0)
    for i in range(len(runs)):
        _blend(work.left, 1.0, work.tallies[i], float(runs[i].branch))
    best = _cost_if_allowed(total, rules, work)[1]
    for _ in range(_SWEEPS):
        before = best
        for i in range(len(runs)):
            change = 1.0 - 2.0 * runs[i].branch
            _blend(work.left, 1.0, work.tallies[i], change)
            cost = _cost_if_allowed(total, rules, work)[1]
            if cost < best - tolerance:
                best, runs[i].branch = cost, 1 - runs[i].branch
            else:
                _blend(work.left, 1.0, work.tallies[i], -change)
        if best == before:
            break
    return best


@step
def _divide_in_two(
    runs: Array, total: Array, tolerance: float, rules: Rules, work: Scratch
) -> bool:
    """Set each category's branch to 0 or 1, if any division is allowed."""
    by_mean, few = rules.criterion == VARIANCE or len(total) == 2, len(runs) <= FEW_CATEGORIES
    if by_mean or not few:
        if by_mean:
            _key_by_mean(runs, total, rules, work)
        else:
            _key_by_component(runs, total, work)
        best, unlimited = _best_prefix(runs, total, tolerance, rules, work)
        if by_mean and best <= unlimited + tolerance:
            return best < np.inf
    if few:
        return _best_subset(runs, total, tolerance, rules, work) < np.inf
    return _climb(runs, total, tolerance, rules, work) < np.inf


@step
def _divide_by_value(runs: Array, rules: Rules) -> int:
    """Give each category a branch; those too light for one join the heaviest. Returns the count."""
    heaviest = branches = 0
    for i in range(len(runs)):
        heaviest = i if runs[i].weight > runs[heaviest].weight else heaviest
        runs[i].branch = branches
        branches += runs[i].weight >= rules.least_weight
    for i in range(len(runs)):
        if runs[i].weight < rules.least_weight:
            runs[i].branch = runs[heaviest].branch
    return branches


@step
def _search_categories(
    rows: Rows, nodes: Nodes, rules: Rules, found: Found, work: Scratch, node: int, column: int
) -> None:
    """Group a column's categories into branches. Missing values count as one more category."""
    entries, total = rows.entries[column], nodes.totals[node]
    start, stop = nodes.starts[node], nodes.stops[node]
    if entries[start] >> RANK_SHIFT == entries[stop - 1] >> RANK_SHIFT:
        return
    count, low, cheapest = 0, start, VARIANCE if rules.criterion == VARIANCE else ERROR
    while low < stop:
        end = _block_end(entries, low, 1, stop)
        _blend(work.tallies[count], 0.0, work.nothing, 0.0)
        _add_rows(rows, entries[low:end], nodes.centres[node], work.tallies[count])
        work.runs[count].weight = _sides(work.tallies[count], work.nothing, total, cheapest)[2]
        work.runs[count].entry, count, low = entries[low], count + 1, end
    runs = work.runs[:count]
    branches = _divide_by_value(runs, rules) if rules.most_branches > 2 else 0
    if not 2 <= branches <= rules.most_branches:
        if not _divide_in_two(runs, total, nodes.tolerances[node], rules, work):
            return
        branches, flip = 2, runs[0].branch
        for i in range(count):
            runs[i].branch ^= flip
    sums, cut = work.tallies[count : count + branches], found.cuts[node, column]
    for branch in range(branches):
        _blend(sums[branch], 0.0, work.nothing, 0.0)
    for i in range(count):
        _blend(sums[runs[i].branch], 1.0, work.tallies[i], 1.0)
        row = runs[i].entry & ((1 << RANK_SHIFT) - 1)
        found.members[rules.slots[column], start + i] = runs[i].branch << RANK_SHIFT | row
    cost, most, whole, information = nodes.tolls[node] * (count - 2), 0.0, 0.0, 0.0
    for branch in range(branches):
        own, _, weight, _ = _sides(sums[branch], work.nothing, total, rules.criterion)
        cost, whole, information = cost + own, whole + weight, information - _n_log_n(weight)
        if weight > most:
            most, cut.heaviest = weight, branch
    has_missing = runs[count - 1].entry >> RANK_SHIFT == MISSING_RANK
    cut.missing = runs[count - 1].branch if has_missing else cut.heaviest
    cut.size, cut.branches, cut.information = count, branches, information + _n_log_n(whole)
    found.costs[node, column], found.lowest[node] = cost, min(cost, found.lowest[node])


@kernel
def search_ordered(
    rows: Rows, nodes: Nodes, rules: Rules, found: Found, work: Scratch, tile: Array
) -> None:
    """Search the ordered columns of a tile: nodes `tile[0]:tile[1]`, columns `tile[2]:tile[3]`."""
    for node in range(tile[0], tile[1]):
        for first in range(tile[2], tile[3], COLUMN_GROUP):
            last = min(first + COLUMN_GROUP, tile[3])
            _search_ordered(rows, nodes, rules, found, work, node, first, last)


@kernel
def search_categories(
    rows: Rows, nodes: Nodes, rules: Rules, found: Found, work: Scratch, tile: Array
) -> None:
    """Search the other columns of a tile."""
    for node in range(tile[0], tile[1]):
        for column in range(tile[2], tile[3]):
            if rules.slots[column] >= 0 and nodes.allowed[node, column]:
                _search_categories(rows, nodes, rules, found, work, node, column)
