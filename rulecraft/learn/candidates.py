"""Splits worth trying out.

A candidate is a row of four numbers: a node, a column, and the least and the greatest rank that the
cut may follow. It stands for the best split within that window, so it obeys every limit.
"""

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.entries import MISSING_RANK, RANK_SHIFT
from rulecraft.learn.row_lists import RowLevel
from rulecraft.learn.search import Splits, Survey

NONE = np.empty((0, 4), dtype=np.int64)


def anywhere(nodes: Array, columns: Array) -> Array:
    """The best split of each node on its column."""
    return np.column_stack(
        [nodes, columns, np.zeros_like(nodes), np.full_like(nodes, MISSING_RANK)]
    )


def leaders(survey: Survey, count: int) -> Array:
    """The best split on each of the columns that gain most by themselves."""
    order = np.argsort(-survey.gains, axis=1, kind="stable")[:, :count]
    rows, places = np.nonzero(np.take_along_axis(survey.gains, order, axis=1) > -np.inf)
    return anywhere(survey.nodes[rows], order[rows, places])


def spread(level: RowLevel, candidates: Array, count: int) -> Array:
    """Cuts near `count` even quantiles of each candidate's column, however little they gain."""
    step = 1 / (count + 1)
    windows = [(step * (i + 0.75), step * (i + 1.25)) for i in range(count)]
    return np.concatenate([NONE, *(_between(level, candidates, *window) for window in windows)])


def beside(level: RowLevel, cuts: Array, reach: float) -> Array:
    """Cuts on either side of exact ones, up to a share `reach` of the node's rows away."""
    lists, (nodes, columns, ranks, _) = level.lists, cuts.T
    starts, sizes = lists.starts[nodes], lists.stops[nodes] - lists.starts[nodes]
    places = [
        lists.entries[column, start : start + size].searchsorted(rank + 1 << RANK_SHIFT)
        for column, start, size, rank in zip(
            *(each.tolist() for each in (columns, starts, sizes, ranks)), strict=True
        )
    ]
    shares = np.array(places) / sizes
    lower = _between(level, cuts, shares - reach, shares - reach / 3)
    upper = _between(level, cuts, shares + reach / 3, shares + reach)
    return np.concatenate([lower, upper])


def exactly(level: RowLevel, splits: Splits) -> Array:
    """These very cuts. Ranks hold in every copy of the rows, so any node can try them."""
    lasts = level.lists.starts[splits.nodes] + splits.cuts["size"] - 1
    ranks = level.lists.entries[splits.columns, lasts] >> RANK_SHIFT
    return _windowed(level, anywhere(splits.nodes, splits.columns), ranks, ranks)


def survey_of(level: RowLevel, candidates: Array) -> Survey:
    """The split that each candidate stands for, in a level with one open node for each."""
    allowed = candidates[:, 1, None] == np.arange(len(level.lists.entries))
    return level.search(allowed, candidates[:, 2:].copy())


def _between(level: RowLevel, candidates: Array, low: Array | float, high: Array | float) -> Array:
    """The candidates with windows between two quantiles of their nodes."""
    lists, nodes = level.lists, candidates[:, 0]
    starts, last = lists.starts[nodes], lists.stops[nodes] - lists.starts[nodes] - 1

    def rank_at(share: Array | float) -> Array:
        places = starts + (np.clip(share, 0, 1) * last).astype(np.int64)
        return np.asarray(lists.entries[candidates[:, 1], places] >> RANK_SHIFT)

    # No cut follows the greatest value, so a window within its rows means the cut before them.
    least, most, greatest = rank_at(low), rank_at(high), rank_at(1.0)
    return _windowed(level, candidates, np.where(least == greatest, 0, least), most)


def _windowed(level: RowLevel, candidates: Array, least: Array, most: Array) -> Array:
    ordered = level.space.rules.slots[candidates[:, 1]] < 0
    windows = np.where(ordered, [least, most], [[0], [MISSING_RANK]])
    return np.column_stack([candidates[:, :2], *windows])
