"""The search for groups of categories, compiled. A *run* is the rows of one category."""

import math

import numpy as np

from rulecraft.learn.split import buffers
from rulecraft.learn.split.buffers import RANK_SHIFT, Code, Lists, OpenNode, Scoring, Scratch
from rulecraft.learn.split.chunks import Chunk
from rulecraft.learn.split.ordered import block_end, is_allowed, open_node
from rulecraft.learn.split.tallies import add_rows, add_tally, copy_tally, n_log_n, sides
from rulecraft.support.arrays import Array, Floats, Ints
from rulecraft.support.compiling import kernel, step

# Up to this many categories, every way to divide them is tried where no shortcut is exact.
_FEW_CATEGORIES = 10
_POWER_STEPS = 6
_SWEEPS = 8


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
def _sides(tally: Floats, node: OpenNode, scoring: Scoring, work: Scratch) -> tuple[float, ...]:
    total, criterion = node.total, scoring.criterion
    return sides(tally, work.nothing, total, node.centre, criterion, len(total), work.callback)


@step
def _cost_if_allowed(node: OpenNode, scoring: Scoring, work: Scratch) -> tuple[float, float]:
    """The cost of parting `work.left` from the rest; then the same, or infinity if too light."""
    cost, other, weight, rest = _sides(work.left, node, scoring, work)
    allowed = min(weight, rest) > 0 and min(weight, rest) >= scoring.least_weight
    return cost + other, cost + other if allowed else np.inf


@step
def _key_by_mean(runs: Array, total: Floats, scoring: Scoring, work: Scratch) -> None:
    """With two classes or numbers, a best division is a prefix of this order (Breiman, 1984)."""
    scale = math.sqrt(total[2] / total[0]) if scoring.is_numeric else 1.0
    for i in range(len(runs)):
        # Rounded, so that the order of the rows cannot part categories with equal means.
        runs[i].key = np.rint(work.tallies[i, 1] / runs[i].weight / scale * 2.0**36)


@step
def _key_by_component(runs: Array, total: Floats, work: Scratch) -> None:
    """Order along the first principal component of the class shares (Coppersmith et al., 1999)."""
    direction, whole = work.left, 0.0
    for k in range(len(total)):
        # Any start will do for the power method, if it is not orthogonal to the answer.
        direction[k], whole = (k * 0.618034) % 1.0, whole + total[k]
    for _ in range(_POWER_STEPS):
        largest = 1e-300
        for i in range(len(runs)):
            key = 0.0
            for k in range(len(total)):
                key += direction[k] * (work.tallies[i, k] / runs[i].weight - total[k] / whole)
            runs[i].key, largest = key, max(largest, abs(key))
        copy_tally(direction, work.nothing, len(total))
        for i in range(len(runs)):
            add_tally(direction, work.tallies[i], runs[i].key / largest)


@step
def _best_prefix(
    runs: Array, node: OpenNode, scoring: Scoring, work: Scratch
) -> tuple[float, float]:
    """Divide in the order of the keys. Returns the cost, and the cost with no least weight."""
    total, tolerance = node.total, node.tolerance
    _sort_runs(runs)
    copy_tally(work.left, work.nothing, len(total))
    best, unlimited, chosen = np.inf, np.inf, 0
    for i in range(len(runs) - 1):
        add_tally(work.left, work.tallies[runs[i].order], 1.0)
        plain, cost = _cost_if_allowed(node, scoring, work)
        unlimited = min(unlimited, plain)
        if cost < best - tolerance:
            best, chosen = cost, i
    for i in range(len(runs)):
        runs[runs[i].order].branch = i <= chosen
    return best, unlimited


@step
def _best_subset(runs: Array, node: OpenNode, scoring: Scoring, work: Scratch) -> float:
    """Try every division, in a Gray code that moves one category at each step."""
    total, tolerance = node.total, node.tolerance
    copy_tally(work.left, work.nothing, len(total))
    best, chosen = np.inf, 0
    for i in range(1, 1 << (len(runs) - 1)):
        code, moved = i ^ (i >> 1), 0
        while not i >> moved & 1:
            moved += 1
        add_tally(work.left, work.tallies[moved], 1.0 if code >> moved & 1 else -1.0)
        cost = _cost_if_allowed(node, scoring, work)[1]
        if cost < best - tolerance:
            best, chosen = cost, code
    for i in range(len(runs)):
        runs[i].branch = chosen >> i & 1
    return best


@step
def _climb(runs: Array, node: OpenNode, scoring: Scoring, work: Scratch) -> float:
    """Move one category at a time to the other branch, for as long as that helps."""
    total, tolerance = node.total, node.tolerance
    copy_tally(work.left, work.nothing, len(total))
    for i in range(len(runs)):
        add_tally(work.left, work.tallies[i], float(runs[i].branch))
    best = _cost_if_allowed(node, scoring, work)[1]
    for _ in range(_SWEEPS):
        before = best
        for i in range(len(runs)):
            change = 1.0 - 2.0 * runs[i].branch
            add_tally(work.left, work.tallies[i], change)
            cost = _cost_if_allowed(node, scoring, work)[1]
            if cost < best - tolerance:
                best, runs[i].branch = cost, 1 - runs[i].branch
            else:
                add_tally(work.left, work.tallies[i], -change)
        if best == before:
            break
    return best


@step
def _divide_in_two(runs: Array, node: OpenNode, scoring: Scoring, work: Scratch) -> bool:
    """Set each category's branch to 0 or 1, if any division is allowed."""
    total, tolerance = node.total, node.tolerance
    by_mean, few = (scoring.is_numeric or len(total) == 2, len(runs) <= _FEW_CATEGORIES)
    order_is_exact = by_mean and scoring.criterion != Code.CUSTOM
    if order_is_exact or not few:
        if by_mean:
            _key_by_mean(runs, total, scoring, work)
        else:
            _key_by_component(runs, total, work)
        best, unlimited = _best_prefix(runs, node, scoring, work)
        if order_is_exact and best <= unlimited + tolerance:
            return best < np.inf
    if few:
        return _best_subset(runs, node, scoring, work) < np.inf
    return _climb(runs, node, scoring, work) < np.inf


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
    lists: Lists, node: OpenNode, scoring: Scoring, work: Scratch, column: int, members: Ints
) -> None:
    """Group a column's categories into branches. Missing values count as one more category."""
    entries, total = lists.entries[column], node.total
    start, stop = node.start, node.stop
    if entries[start] >> RANK_SHIFT == entries[stop - 1] >> RANK_SHIFT:
        return
    count, low = 0, start
    while low < stop:
        end = block_end(entries, low, 1, stop)
        copy_tally(work.tallies[count], work.nothing, len(total))
        add_rows(lists, entries, low, end, node.centre, work.tallies[count], len(total))
        work.runs[count].weight = 0.0
        for k in range(1 if scoring.is_numeric else len(total)):
            work.runs[count].weight += work.tallies[count, k]
        work.runs[count].entry, count, low = entries[low], count + 1, end
    runs = work.runs[:count]
    branches = _divide_by_value(runs, scoring) if scoring.most_branches > 2 else 0
    if not 2 <= branches <= scoring.most_branches:
        if not _divide_in_two(runs, node, scoring, work):
            return
        branches, flip = 2, runs[0].branch
        for i in range(count):
            runs[i].branch ^= flip
    sums, cut = work.tallies[count : count + branches], node.cuts[column]
    for branch in range(branches):
        copy_tally(sums[branch], work.nothing, len(total))
    for i in range(count):
        add_tally(sums[runs[i].branch], work.tallies[i], 1.0)
        row = runs[i].entry & ((1 << RANK_SHIFT) - 1)
        members[start + i] = runs[i].branch << RANK_SHIFT | row
    if scoring.is_numeric:
        # Where a row stands for many, the spread among them is in the node's total alone.
        sums[0, 2] = total[2]
        for branch in range(1, branches):
            sums[0, 2] -= sums[branch, 2]
    cost, most, whole, information = node.penalty * (count - 2), 0.0, 0.0, 0.0
    for branch in range(branches):
        own, _, weight, _ = _sides(sums[branch], node, scoring, work)
        cost, whole, information = cost + own, whole + weight, information - n_log_n(weight)
        if weight > most:
            most, cut.heaviest = weight, branch
    has_missing = runs[count - 1].entry >> RANK_SHIFT == buffers.MISSING_RANK
    cut.missing = runs[count - 1].branch if has_missing else cut.heaviest
    cut.count, cut.branches, cut.information = count, branches, information + n_log_n(whole)
    node.costs[column], node.lowest[0] = cost, min(cost, node.lowest[0])


@kernel
def search_categories(
    lists: Lists,
    nodes: buffers.Nodes,
    scoring: Scoring,
    found: buffers.Found,
    work: Scratch,
    chunk: Chunk,
) -> None:
    """Search a chunk's unordered columns."""
    for i in range(chunk.first_node, chunk.last_node):
        node = open_node(lists, nodes, found, i)
        for column in range(chunk.first_column, chunk.last_column):
            slot = scoring.slots[column]
            if slot >= 0 and is_allowed(nodes, i, column):
                _search_categories(lists, node, scoring, work, column, found.members[slot])
