"""Splits that are worth a rollout.

A *proposal* is a row of four numbers: a node, a column, and a window of the least and the greatest
rank that the cut may follow. It stands for the best split in that window, so it obeys every limit.
"""

import numpy as np

from rulecraft.learn.memory.levels import RowLevel
from rulecraft.learn.split.buffers import MISSING_RANK, RANK_SHIFT
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.support.arrays import Floats, Ints

NODE, COLUMN, WINDOW = 0, 1, slice(2, 4)
NO_PROPOSALS = np.empty((0, 4), dtype=np.int64)


def anywhere(nodes: Ints, columns: Ints) -> Ints:
    """The best split of each node on its column."""
    return np.column_stack(
        [nodes, columns, np.zeros_like(nodes), np.full_like(nodes, MISSING_RANK)]
    )


def leaders(found: SplitCandidates, count: int) -> Ints:
    """The best split on each of the columns that gain most by themselves."""
    order = np.argsort(-found.gains, axis=1, kind="stable")[:, :count]
    rows, places = np.nonzero(np.take_along_axis(found.gains, order, axis=1) > -np.inf)
    return anywhere(found.nodes[rows], order[rows, places])


def spread(level: RowLevel, proposals: Ints, count: int) -> Ints:
    """Cuts near `count` even quantiles of each proposal's column, however little they gain."""
    step = 1 / (count + 1)
    windows = [(step * (i + 0.75), step * (i + 1.25)) for i in range(count)]
    return np.concatenate(
        [NO_PROPOSALS, *(_between(level, proposals, *window) for window in windows)]
    )


def beside(level: RowLevel, cuts: Ints, reach: float) -> Ints:
    """Cuts on either side of exact ones, up to a share `reach` of the node's rows away."""
    lists, (nodes, columns, ranks, _) = level.lists, cuts.T
    starts, sizes = lists.starts[nodes], lists.stops[nodes] - lists.starts[nodes]
    ranges = np.column_stack([columns, starts, starts + sizes, ranks + 1 << RANK_SHIFT]).tolist()
    places = [lists.entries[j, start:stop].searchsorted(above) for j, start, stop, above in ranges]
    shares = np.array(places) / sizes
    lower = _between(level, cuts, shares - reach, shares - reach / 3)
    upper = _between(level, cuts, shares + reach / 3, shares + reach)
    return np.concatenate([lower, upper])


def exactly_these(level: RowLevel, splits: Splits) -> Ints:
    """These very cuts. Ranks hold in every copy of the rows, so any node can try them."""
    lasts = level.lists.starts[splits.nodes] + splits.cuts["count"] - 1
    ranks = level.lists.entries[splits.columns, lasts] >> RANK_SHIFT
    return _windowed(level, anywhere(splits.nodes, splits.columns), ranks, ranks)


def candidates_for(level: RowLevel, proposals: Ints) -> SplitCandidates:
    """The split that each proposal stands for, in a level with one open node for each."""
    allowed = proposals[:, COLUMN, None] == np.arange(len(level.lists.entries))
    return level.candidates(allowed, proposals[:, WINDOW].copy())


def _between(level: RowLevel, proposals: Ints, low: Floats | float, high: Floats | float) -> Ints:
    """The proposals with windows between two quantiles of their nodes."""
    lists, nodes = level.lists, proposals[:, NODE]
    starts, last = lists.starts[nodes], lists.stops[nodes] - lists.starts[nodes] - 1

    def rank_at(share: Floats | float) -> Ints:
        places = starts + (np.clip(share, 0, 1) * last).astype(np.int64)
        return np.asarray(lists.entries[proposals[:, COLUMN], places] >> RANK_SHIFT)

    # No cut follows the greatest value, so a window within its rows means the cut before them.
    least, most, greatest = rank_at(low), rank_at(high), rank_at(1.0)
    return _windowed(level, proposals, np.where(least == greatest, 0, least), most)


def _windowed(level: RowLevel, proposals: Ints, least: Ints, most: Ints) -> Ints:
    ordered = level.space.constraints.slots[proposals[:, COLUMN]] < 0
    windows = np.where(ordered, [least, most], [[0], [MISSING_RANK]])
    return np.column_stack([proposals[:, :2], *windows])


def without_repeats(proposals: Ints, tried: Ints = NO_PROPOSALS) -> Ints:
    """Each proposal once, in order, less those already tried."""
    known = set(map(tuple, tried.tolist()))
    fresh = [each for each in dict.fromkeys(map(tuple, proposals.tolist())) if each not in known]
    return np.array(fresh, dtype=np.int64).reshape(-1, 4)


def first_of_each_node(proposals: Ints, count: int) -> Ints:
    grouped = proposals[np.argsort(proposals[:, NODE], kind="stable")]
    places = np.arange(len(grouped)) - grouped[:, NODE].searchsorted(grouped[:, NODE])
    return grouped[places < count]
