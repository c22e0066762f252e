"""The exact split search, compiled. It is one file because numba's cache watches only one.

A tally sums some rows: the weight of each class or, for regression, the weight, the weighted sum
and the weighted sum of squares of the target, measured from the node's mean. Its cost is its weight
times its impurity, and the best split is the one whose branches cost least together.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.compiled import brief, kernel, step
from rulecraft.data.table import Array
from rulecraft.learn.entries import CLASS_MASK, MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT
from rulecraft.learn.search_buffers import (
    COLUMN_GROUP,
    ENTROPY,
    ERROR,
    ERROR_THEN_GINI,
    GINI,
    VARIANCE,
    Found,
    Node,
    Nodes,
    Rows,
    Scoring,
    Scratch,
)
from rulecraft.learn.tiles import Tile

# Up to this many categories, every way to divide them is tried where no shortcut is exact.
_FEW_CATEGORIES = 10
_POWER_STEPS = 6
_SWEEPS = 8
_SHORT_BLOCK = 256
_GINI_SHARE = 2.0**-22
_N_LOG_N = np.arange(16_384) * np.log2(np.maximum(np.arange(16_384), 1))


@step
def _n_log_n(weight: float) -> float:
    whole = int(weight)
    if at(whole) < len(_N_LOG_N) and whole == weight:
        return float(_N_LOG_N[at(whole)])
    return weight * math.log2(weight) if weight > 0 else 0.0


@step
def _sides(
    left: Array, extra: Array, total: Array, criterion: int, width: int
) -> tuple[float, ...]:
    """The costs, then the weights, of `left + extra` and of the rest of `total`."""
    if criterion == VARIANCE:
        weight, first, second = left[0] + extra[0], left[1] + extra[1], left[2] + extra[2]
        rest, other = total[0] - weight, total[1] - first
        inside = second - first * (first / weight) if weight > 0 else 0.0
        return inside, total[2] - second - other * (other / rest) if rest > 0 else 0.0, weight, rest
    weight = rest = inside = outside = top = other_top = 0.0
    for k in range(width):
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


@brief
def measure(tallies: Array, criterion: int, nothing: Array, costs: Array) -> None:
    """The cost of each tally."""
    for i in range(len(tallies)):
        costs[i] = _sides(tallies[i], nothing, tallies[i], criterion, len(nothing))[0]


@step
def _add_rows(
    rows: Rows, entries: Array, low: int, high: int, centre: float, tally: Array, width: int
) -> None:
    if width == 3 and len(rows.y):
        weight = first = second = 0.0
        for i in range(low, high):
            row = at(entries[at(i)] >> ROW_SHIFT & ROW_MASK)
            share, offset = rows.weights[row] if len(rows.weights) else 1.0, rows.y[row] - centre
            weight, first = weight + share, first + share * offset
            second += share * offset * offset
        tally[0], tally[1], tally[2] = tally[0] + weight, tally[1] + first, tally[2] + second
    elif width == 2 and not len(rows.weights):
        ones = 0
        for i in range(low, high):
            ones += entries[at(i)] & 1
        tally[0], tally[1] = tally[0] + (high - low - ones), tally[1] + ones
    else:
        for i in range(low, high):
            row = at(entries[at(i)] >> ROW_SHIFT & ROW_MASK)
            tally[at(entries[at(i)] & CLASS_MASK)] += (
                rows.weights[row] if len(rows.weights) else 1.0
            )


@step
def _copy(target: Array, source: Array, width: int) -> None:
    for k in range(width):
        target[at(k)] = source[at(k)]


@step
def _add(target: Array, source: Array, times: float) -> None:
    for k in range(len(target)):
        target[at(k)] += times * source[at(k)]


@step
def _block_end(entries: Array, low: int, size: int, high: int) -> int:
    """A place near `low + size` where the value changes."""
    end = low + size
    if end >= high:
        return high
    rank = entries[at(end)] >> RANK_SHIFT
    if entries[at(end - 1)] >> RANK_SHIFT != rank:
        return end
    # The run of this value ends or, if it began after `low`, starts somewhere in a range to halve.
    forward = entries[at(low)] >> RANK_SHIFT == rank
    place, span = (end, high - end) if forward else (low, size)
    while span > 1:
        half = span >> 1
        place += half * (entries[at(place + half)] >> RANK_SHIFT < rank + forward)
        span -= half
    return place + 1


@step
def _node(nodes: Nodes, found: Found, i: int) -> Node:
    own = nodes.open[i]
    return Node(
        nodes.starts[own],
        nodes.stops[own],
        nodes.totals[own],
        nodes.tolerances[own],
        nodes.centres[own] if len(nodes.centres) else 0.0,
        nodes.tolls[own] if len(nodes.tolls) else 0.0,
        nodes.windows[i, 0] if len(nodes.windows) else 0,
        nodes.windows[i, 1] if len(nodes.windows) else MISSING_RANK,
        found.costs[i],
        found.cuts[i],
        found.lowest[i : i + 1],
    )


@step
def _could_win(block: Any, node: Node, scoring: Scoring) -> bool:
    if not scoring.every_column and block.bound > node.lowest[0] + 2 * node.tolerance:
        return False
    earlier = block.low - node.start < node.cuts[at(block.column)].size
    margin = node.tolerance if earlier else -node.tolerance
    return bool(block.bound < node.costs[at(block.column)] + margin)


@step
def _is_hopeless(rows: Rows, node: Node, scoring: Scoring, work: Scratch, block: Any) -> bool:
    """Whether no cut in a short block can win, in the commonest case: plain counts of two classes.

    There, looking every cut's entropy up without a branch is quicker than bounding any.
    """
    entries, size = rows.entries[at(block.column)], node.stop - node.start
    plain = scoring.criterion == ENTROPY and not len(rows.weights) and not scoring.every_column
    if not (len(scoring.pair) and plain and block.high - block.low <= _SHORT_BLOCK):
        return False
    if size >= len(_N_LOG_N) or entries[at(node.stop - 1)] >> RANK_SHIFT == MISSING_RANK:
        return False
    ones, all_ones, least, table = int(work.left[1]), int(node.total[1]), np.inf, _N_LOG_N
    for n in range(block.low - node.start + 1, block.high - node.start + 1):
        ones += entries[at(node.start + n - 1)] & 1
        inside = table[at(n)] - table[at(ones)] - table[at(n - ones)]
        rest, others = size - n, all_ones - ones
        least = min(least, inside + table[at(rest)] - table[at(others)] - table[at(rest - others)])
    if least <= node.lowest[0] + 2 * node.tolerance:
        return False
    node.costs[at(block.column)] = min(least, node.costs[at(block.column)])
    return True


@step
def _scan(rows: Rows, node: Node, scoring: Scoring, work: Scratch, block: Any, stacked: int) -> int:
    """Try some cuts in a block, whose earlier rows `work.left` sums, and stack the blocks between.

    Adding rows never lowers a cost, so no cut inside a block beats the cost of the rows before it
    plus that of the rows after it. Only blocks that could still win are stacked. Returns the count.
    """
    column, low, high = at(block.column), block.low, block.high
    start, stop, total, tolerance = node.start, node.stop, node.total, node.tolerance
    least_rank, most_rank = node.least_rank, node.most_rank
    entries, cut, criterion = rows.entries[column], node.cuts[column], scoring.criterion
    left, missing, width = (
        work.left,
        work.missing[column % at(COLUMN_GROUP)],
        len(scoring.pair) or len(total),
    )
    has_missing = entries[at(stop - 1)] >> RANK_SHIFT == MISSING_RANK
    size, best = max(1, int(0.7 * math.sqrt(high - low))), node.costs[column]
    before = _sides(left, work.nothing, total, criterion, width)[0] if low > start else 0.0
    before_too = _sides(left, missing, total, criterion, width)[0] if has_missing else 0.0
    while low < high:
        end = _block_end(entries, low, size, high)
        first_rank, rank = entries[at(low)] >> RANK_SHIFT, entries[at(end - 1)] >> RANK_SHIFT
        _copy(work.tallies[at(stacked)], left, width)
        _add_rows(rows, entries, low, end, node.centre, left, width)
        bound = np.inf
        for missing_left in range(1 + has_missing):
            extra = missing if missing_left else work.nothing
            inside, outside, weight, rest = _sides(left, extra, total, criterion, width)
            if missing_left:
                bound, before_too = min(bound, before_too + outside), inside
            else:
                bound, before = before + outside, inside
            cost = inside + outside
            if (
                not cost < best + (tolerance if end - start < cut.size else -tolerance)
                or end == stop
            ):
                continue
            if min(weight, rest) < scoring.least_weight or not least_rank <= rank <= most_rank:
                continue
            if entries[at(end)] >> RANK_SHIFT == MISSING_RANK:
                if missing_left:
                    continue
            elif scoring.directions[column]:
                part = left[1] + extra[1]
                if scoring.directions[column] * (part / weight - (total[1] - part) / rest) > 0:
                    continue
            best = node.costs[column] = cost
            cut.size, cut.branches, cut.heaviest = end - start, 2, rest > weight
            cut.missing = 1 - missing_left if has_missing else cut.heaviest
            node.lowest[0] = min(cost, node.lowest[0])
            if scoring.every_column:
                cut.information = _n_log_n(weight + rest) - _n_log_n(weight) - _n_log_n(rest)
        inner = work.blocks[at(stacked)]
        inner.column, inner.low, inner.high, inner.bound = column, low, end, bound
        holds_cuts = (first_rank < rank) & (first_rank <= most_rank) & (rank > least_rank)
        stacked += holds_cuts & _could_win(inner, node, scoring)
        low = end
    return stacked


@step
def _open_column(
    rows: Rows, node: Node, scoring: Scoring, work: Scratch, column: int, block: Any
) -> None:
    """Make a column's rows with a value into a block, and sum those without one."""
    entries, missing = rows.entries[at(column)], work.missing[at(column % COLUMN_GROUP)]
    low, high, width = node.start, node.stop, len(scoring.pair) or len(missing)
    if entries[at(high - 1)] >> RANK_SHIFT == MISSING_RANK:
        while high > low and entries[at(high - 1)] >> RANK_SHIFT == MISSING_RANK:
            high -= 1
        _copy(missing, work.nothing, width)
        _add_rows(rows, entries, high, node.stop, node.centre, missing, width)
    elif entries[at(low)] >> RANK_SHIFT == entries[at(high - 1)] >> RANK_SHIFT:
        high = low
    for i in range(low + 1, high if scoring.every_column else 0):
        node.cuts[column].choices += (entries[i] ^ entries[i - 1]) >> RANK_SHIFT > 0
    block.column, block.low, block.high = column, low, high
    _copy(work.left, work.nothing, width)


@step
def _is_allowed(nodes: Nodes, i: int, column: int) -> bool:
    return not len(nodes.allowed) or bool(nodes.allowed[at(i), at(column)])


@kernel
def search_ordered(
    rows: Rows, nodes: Nodes, scoring: Scoring, found: Found, work: Scratch, tile: Tile
) -> None:
    """Search a tile's ordered columns.

    A group of columns is scanned coarsely first, so that a good cut rules out most finer work.
    """
    for i in range(tile.first_node, tile.last_node):
        node, column, stacked = _node(nodes, found, i), tile.first_column, 0
        while column < tile.last_column or stacked:
            group_done = (column - tile.first_column) % COLUMN_GROUP == 0
            if stacked and (group_done or column == tile.last_column):
                stacked -= 1
                if not _could_win(work.blocks[at(stacked)], node, scoring):
                    continue
                _copy(work.left, work.tallies[at(stacked)], len(scoring.pair) or len(work.left))
            else:
                column += 1
                if scoring.slots[at(column - 1)] >= 0 or not _is_allowed(nodes, i, column - 1):
                    continue
                _open_column(rows, node, scoring, work, column - 1, work.blocks[at(stacked)])
            if _is_hopeless(rows, node, scoring, work, work.blocks[at(stacked)]):
                continue
            scanned = at(work.blocks[at(stacked)].column)
            stacked = _scan(rows, node, scoring, work, work.blocks[at(stacked)], stacked)
            if node.costs[scanned] <= node.tolerance and not scoring.every_column:
                column = tile.last_column  # no later column can beat a perfect split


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
def _cost_if_allowed(total: Array, scoring: Scoring, work: Scratch) -> tuple[float, float]:
    """The cost of parting `work.left` from the rest; then the same, or infinity if too light."""
    cost, other, weight, rest = _sides(
        work.left, work.nothing, total, scoring.criterion, len(total)
    )
    allowed = min(weight, rest) > 0 and min(weight, rest) >= scoring.least_weight
    return cost + other, cost + other if allowed else np.inf


@step
def _key_by_mean(runs: Array, total: Array, scoring: Scoring, work: Scratch) -> None:
    """With two classes or numbers, a best division is a prefix of this order (Breiman, 1984)."""
    scale = math.sqrt(total[2] / total[0]) if scoring.criterion == VARIANCE else 1.0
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
        _copy(direction, work.nothing, len(total))
        for i in range(len(runs)):
            _add(direction, work.tallies[i], runs[i].key / largest)


@step
def _best_prefix(
    runs: Array, total: Array, tolerance: float, scoring: Scoring, work: Scratch
) -> tuple[float, float]:
    """Divide in the order of the keys. Returns the cost, and the cost with no least weight."""
    _sort_runs(runs)
    _copy(work.left, work.nothing, len(total))
    best, unlimited, chosen = np.inf, np.inf, 0
    for i in range(len(runs) - 1):
        _add(work.left, work.tallies[runs[i].order], 1.0)
        plain, cost = _cost_if_allowed(total, scoring, work)
        unlimited = min(unlimited, plain)
        if cost < best - tolerance:
            best, chosen = cost, i
    for i in range(len(runs)):
        runs[runs[i].order].branch = i <= chosen
    return best, unlimited


@step
def _best_subset(
    runs: Array, total: Array, tolerance: float, scoring: Scoring, work: Scratch
) -> float:
    """Try every division, in a Gray code that moves one category at each step."""
    _copy(work.left, work.nothing, len(total))
    best, chosen = np.inf, 0
    for i in range(1, 1 << (len(runs) - 1)):
        code, moved = i ^ (i >> 1), 0
        while not i >> moved & 1:
            moved += 1
        _add(work.left, work.tallies[moved], 1.0 if code >> moved & 1 else -1.0)
        cost = _cost_if_allowed(total, scoring, work)[1]
        if cost < best - tolerance:
            best, chosen = cost, code
    for i in range(len(runs)):
        runs[i].branch = chosen >> i & 1
    return best


@step
def _climb(runs: Array, total: Array, tolerance: float, scoring: Scoring, work: Scratch) -> float:
    """Move one category at a time to the other branch, for as long as that helps."""
    _copy(work.left, work.nothing, len(total))
    for i in range(len(runs)):
        _add(work.left, work.tallies[i], float(runs[i].branch))
    best = _cost_if_allowed(total, scoring, work)[1]
    for _ in range(_SWEEPS):
        before = best
        for i in range(len(runs)):
            change = 1.0 - 2.0 * runs[i].branch
            _add(work.left, work.tallies[i], change)
            cost = _cost_if_allowed(total, scoring, work)[1]
            if cost < best - tolerance:
                best, runs[i].branch = cost, 1 - runs[i].branch
            else:
                _add(work.left, work.tallies[i], -change)
        if best == before:
            break
    return best


@step
def _divide_in_two(
    runs: Array, total: Array, tolerance: float, scoring: Scoring, work: Scratch
) -> bool:
    """Set each category's branch to 0 or 1, if any division is allowed."""
    by_mean, few = scoring.criterion == VARIANCE or len(total) == 2, len(runs) <= _FEW_CATEGORIES
    if by_mean or not few:
        if by_mean:
            _key_by_mean(runs, total, scoring, work)
        else:
            _key_by_component(runs, total, work)
        best, unlimited = _best_prefix(runs, total, tolerance, scoring, work)
        if by_mean and best <= unlimited + tolerance:
            return best < np.inf
    if few:
        return _best_subset(runs, total, tolerance, scoring, work) < np.inf
    return _climb(runs, total, tolerance, scoring, work) < np.inf


@step
def _divide_by_value(runs: Array, scoring: Scoring) -> int:
    """Give each category a branch; those too light for one join the heaviest. Returns the count."""
    heaviest = branches = 0
    for i in range(len(runs)):
        heaviest = i if runs[i].weight > runs[heaviest].weight else heaviest
        runs[i].branch = branches
        branches += runs[i].weight >= scoring.least_weight
    for i in range(len(runs)):
        if runs[i].weight < scoring.least_weight:
            runs[i].branch = runs[heaviest].branch
    return branches


@step
def _search_categories(
    rows: Rows, node: Node, scoring: Scoring, work: Scratch, column: int, members: Array
) -> None:
    """Group a column's categories into branches. Missing values count as one more category."""
    entries, total = rows.entries[column], node.total
    start, stop = node.start, node.stop
    if entries[start] >> RANK_SHIFT == entries[stop - 1] >> RANK_SHIFT:
        return
    count, low, cheapest = 0, start, VARIANCE if scoring.criterion == VARIANCE else ERROR
    while low < stop:
        end = _block_end(entries, low, 1, stop)
        _copy(work.tallies[count], work.nothing, len(total))
        _add_rows(rows, entries, low, end, node.centre, work.tallies[count], len(total))
        work.runs[count].weight = _sides(
            work.tallies[count], work.nothing, total, cheapest, len(total)
        )[2]
        work.runs[count].entry, count, low = entries[low], count + 1, end
    runs = work.runs[:count]
    branches = _divide_by_value(runs, scoring) if scoring.most_branches > 2 else 0
    if not 2 <= branches <= scoring.most_branches:
        if not _divide_in_two(runs, total, node.tolerance, scoring, work):
            return
        branches, flip = 2, runs[0].branch
        for i in range(count):
            runs[i].branch ^= flip
    sums, cut = work.tallies[count : count + branches], node.cuts[column]
    for branch in range(branches):
        _copy(sums[branch], work.nothing, len(total))
    for i in range(count):
        _add(sums[runs[i].branch], work.tallies[i], 1.0)
        row = runs[i].entry & ((1 << RANK_SHIFT) - 1)
        members[start + i] = runs[i].branch << RANK_SHIFT | row
    cost, most, whole, information = node.toll * (count - 2), 0.0, 0.0, 0.0
    for branch in range(branches):
        own, _, weight, _ = _sides(sums[branch], work.nothing, total, scoring.criterion, len(total))
        cost, whole, information = cost + own, whole + weight, information - _n_log_n(weight)
        if weight > most:
            most, cut.heaviest = weight, branch
    has_missing = runs[count - 1].entry >> RANK_SHIFT == MISSING_RANK
    cut.missing = runs[count - 1].branch if has_missing else cut.heaviest
    cut.size, cut.branches, cut.information = count, branches, information + _n_log_n(whole)
    node.costs[column], node.lowest[0] = cost, min(cost, node.lowest[0])


@kernel
def search_categories(
    rows: Rows, nodes: Nodes, scoring: Scoring, found: Found, work: Scratch, tile: Tile
) -> None:
    """Search a tile's unordered columns."""
    for i in range(tile.first_node, tile.last_node):
        node = _node(nodes, found, i)
        for column in range(tile.first_column, tile.last_column):
            slot = scoring.slots[column]
            if slot >= 0 and _is_allowed(nodes, i, column):
                _search_categories(rows, node, scoring, work, column, found.members[slot])


@brief
def pick(scores: Array, slack: Array, rows: Array, columns: Array) -> int:
    """List each row that has a score, with its first column within slack of the highest."""
    count = 0
    for row in range(len(scores)):
        top, column = -np.inf, 0
        for score in scores[row]:
            top = max(top, score)
        while scores[row, column] < top - slack[row]:
            column += 1
        rows[count], columns[count] = row, column
        count += top > -np.inf
    return count
