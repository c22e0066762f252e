"""The exact search for a threshold, compiled.

Adding rows to a tally never lowers its cost. So no cut inside a block of rows can beat the cost of
the rows before the block plus that of the rows after it. The search tries about √n cuts, and looks
between two of them only if that bound could still win: a branch and bound over the sorted list.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.split import buffers
from rulecraft.learn.split.buffers import RANK_SHIFT, Code, Lists, OpenNode, Scoring, Scratch
from rulecraft.learn.split.chunks import Chunk
from rulecraft.learn.split.sweeps import is_hopeless
from rulecraft.learn.split.tallies import add_rows, copy_tally, n_log_n, sides
from rulecraft.support.arrays import Ints
from rulecraft.support.compiling import kernel, step


@step
def block_end(entries: Ints, low: int, size: int, high: int) -> int:
    """A place near `low + size` where the value changes."""
    end = low + size
    if end >= high:
        return high
    rank = entries[at(end)] >> RANK_SHIFT
    if entries[at(end - 1)] >> RANK_SHIFT != rank:
        return end
    # `end` is inside a run of equal values. Bisect for the run's start or, if it is the block's
    # first run, for its end.
    forward = entries[at(low)] >> RANK_SHIFT == rank
    place, span = (end, high - end) if forward else (low, size)
    while span > 1:
        half = span >> 1
        place += half * (entries[at(place + half)] >> RANK_SHIFT < rank + forward)
        span -= half
    return place + 1


@step
def open_node(lists: Lists, nodes: buffers.Nodes, found: buffers.Found, i: int) -> OpenNode:
    own = nodes.open[i]
    return OpenNode(
        lists.starts[own],
        lists.stops[own],
        nodes.totals[own],
        nodes.tolerances[own],
        nodes.centres[own] if len(nodes.centres) else 0.0,
        nodes.penalties[own] if len(nodes.penalties) else 0.0,
        nodes.windows[i, 0] if len(nodes.windows) else 0,
        nodes.windows[i, 1] if len(nodes.windows) else buffers.MISSING_RANK,
        found.costs[i],
        found.cuts[i],
        found.lowest[i : i + 1],
    )


@step
def _could_win(block: Any, node: OpenNode, scoring: Scoring) -> bool:
    if not scoring.every_column and block.bound > node.lowest[0] + 2 * node.tolerance:
        return False
    earlier = block.low - node.start < node.cuts[at(block.column)].count
    margin = node.tolerance if earlier else -node.tolerance
    return bool(block.bound < node.costs[at(block.column)] + margin)


@step
def _least_side(scoring: Scoring, weight: float) -> float:
    """The least weight on each side of a threshold, in a node of this weight."""
    return max(scoring.least_weight, min(scoring.least_share * weight, buffers.C45_MOST_ROWS))


@step
def _count_choices(entries: Ints, low: int, high: int, node: OpenNode, scoring: Scoring) -> int:
    """How many thresholds the rows offer. C4.5 counts only those that leave enough on each side."""
    weight = count = 0.0
    for share in node.total:
        weight += share
    rows = _least_side(scoring, weight) * (node.stop - node.start) / weight
    margin = max(math.ceil(rows), 1) if scoring.least_share else 1
    for i in range(low + margin, high - margin + 1):
        count += (entries[i] ^ entries[i - 1]) >> RANK_SHIFT > 0
    return int(count)


@step
def _scan(
    lists: Lists, node: OpenNode, scoring: Scoring, work: Scratch, block: Any, stacked: int
) -> int:
    """Try some cuts in a block, and stack the blocks between them that could still win.

    `work.left` sums the rows before the block. Returns the new height of the stack.
    """
    column, low, high = at(block.column), block.low, block.high
    start, stop, total, tolerance = node.start, node.stop, node.total, node.tolerance
    least_rank, most_rank, centre = node.least_rank, node.most_rank, node.centre
    entries, cut, criterion = lists.entries[column], node.cuts[column], scoring.criterion
    left, missing = work.left, work.missing[column % at(buffers.COLUMN_GROUP)]
    width = len(total)
    has_missing = entries[at(stop - 1)] >> RANK_SHIFT == buffers.MISSING_RANK
    # A user's impurity may break the bound, so with one every cut is tried.
    size = 1 if criterion == Code.CUSTOM else max(1, int(0.7 * math.sqrt(high - low)))
    best = node.costs[column]
    before = before_too = 0.0  # the cost of the rows before a block: alone, and with the missing
    if low > start:
        before = sides(left, work.nothing, total, centre, criterion, width, work.callback)[0]
    if has_missing:
        before_too = sides(left, missing, total, centre, criterion, width, work.callback)[0]
    while low < high:
        end = block_end(entries, low, size, high)
        first_rank, rank = entries[at(low)] >> RANK_SHIFT, entries[at(end - 1)] >> RANK_SHIFT
        copy_tally(work.tallies[at(stacked)], left, width)
        add_rows(lists, entries, low, end, node.centre, left, width)
        bound = np.inf
        for missing_left in range(1 + has_missing):
            extra = missing if missing_left else work.nothing
            inside, outside, weight, rest = sides(
                left, extra, total, centre, criterion, width, work.callback
            )
            if missing_left:
                bound, before_too = min(bound, before_too + outside), inside
            else:
                bound, before = before + outside, inside
            cost = inside + outside
            margin = tolerance if end - start < cut.count else -tolerance
            if end == stop or not cost < best + margin:
                continue
            if min(weight, rest) < _least_side(scoring, weight + rest):
                continue
            if not least_rank <= rank <= most_rank:
                continue
            if entries[at(end)] >> RANK_SHIFT == buffers.MISSING_RANK:
                if missing_left:
                    continue
            elif scoring.directions[column]:
                part = left[1] + extra[1]
                if scoring.directions[column] * (part / weight - (total[1] - part) / rest) > 0:
                    continue
            best = node.costs[column] = cost
            cut.count, cut.branches, cut.heaviest = end - start, 2, rest > weight
            cut.missing = 1 - missing_left if has_missing else cut.heaviest
            node.lowest[0] = min(cost, node.lowest[0])
            if scoring.every_column:
                cut.information = n_log_n(weight + rest) - n_log_n(weight) - n_log_n(rest)
        inner = work.blocks[at(stacked)]
        inner.column, inner.low, inner.high, inner.bound = column, low, end, bound
        holds_cuts = (first_rank < rank) & (first_rank <= most_rank) & (rank > least_rank)
        stacked += holds_cuts & _could_win(inner, node, scoring)
        low = end
    return stacked


@step
def _open_column(
    lists: Lists, node: OpenNode, scoring: Scoring, work: Scratch, column: int, block: Any
) -> None:
    """Make a column's rows with a value into a block, and sum those without one."""
    entries, missing = lists.entries[at(column)], work.missing[at(column % buffers.COLUMN_GROUP)]
    low, high, width = node.start, node.stop, len(missing)
    if entries[at(high - 1)] >> RANK_SHIFT == buffers.MISSING_RANK:
        while high > low and entries[at(high - 1)] >> RANK_SHIFT == buffers.MISSING_RANK:
            high -= 1
        copy_tally(missing, work.nothing, width)
        add_rows(lists, entries, high, node.stop, node.centre, missing, width)
    elif entries[at(low)] >> RANK_SHIFT == entries[at(high - 1)] >> RANK_SHIFT:
        high = low
    if scoring.every_column:
        node.cuts[column].choices = _count_choices(entries, low, high, node, scoring)
    block.column, block.low, block.high = column, low, high
    copy_tally(work.left, work.nothing, width)


@step
def is_allowed(nodes: buffers.Nodes, i: int, column: int) -> bool:
    return not len(nodes.allowed) or bool(nodes.allowed[at(i), at(column)])


@kernel
def search_ordered(
    lists: Lists,
    nodes: buffers.Nodes,
    scoring: Scoring,
    found: buffers.Found,
    work: Scratch,
    chunk: Chunk,
) -> None:
    """Search a chunk's ordered columns.

    A group of columns is scanned coarsely first, so that a good cut rules out most finer work.
    """
    for i in range(chunk.first_node, chunk.last_node):
        node, column, stacked = open_node(lists, nodes, found, i), chunk.first_column, 0
        while column < chunk.last_column or stacked:
            group_done = (column - chunk.first_column) % buffers.COLUMN_GROUP == 0
            if stacked and (group_done or column == chunk.last_column):
                stacked -= 1
                if not _could_win(work.blocks[at(stacked)], node, scoring):
                    continue
                copy_tally(work.left, work.tallies[at(stacked)], len(work.left))
            else:
                column += 1
                if scoring.slots[at(column - 1)] >= 0 or not is_allowed(nodes, i, column - 1):
                    continue
                _open_column(lists, node, scoring, work, column - 1, work.blocks[at(stacked)])
            if is_hopeless(lists, node, scoring, work, work.blocks[at(stacked)]):
                continue
            scanned = at(work.blocks[at(stacked)].column)
            stacked = _scan(lists, node, scoring, work, work.blocks[at(stacked)], stacked)
            if node.costs[scanned] <= node.tolerance and not scoring.every_column:
                column = chunk.last_column  # no later column can beat a perfect split
