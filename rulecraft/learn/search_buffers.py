"""What the search kernels read and write."""

from typing import NamedTuple

import numpy as np

from rulecraft.data.table import Array

ENTROPY, GINI, ERROR, ERROR_THEN_GINI, VARIANCE = range(5)

# Columns that share one stack of blocks.
COLUMN_GROUP = 32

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
    """A level's nodes. The last two fields, like all of `Found`, have a row for each open one.

    Each of the last four is empty where it does not apply.
    """

    open: Array
    starts: Array
    stops: Array
    totals: Array
    tolerances: Array  # costs this close are a tie
    centres: Array
    tolls: Array  # added to the cost for each category after the second
    allowed: Array  # [node, column]
    windows: Array  # [node, 2]: the least and the greatest rank that a cut may follow


class Node(NamedTuple):
    """One open node of `Nodes`, and its rows of `Found`."""

    start: int
    stop: int
    total: Array
    tolerance: float
    centre: float
    toll: float
    least_rank: int
    most_rank: int
    costs: Array
    cuts: Array
    lowest: Array  # of one item


class Scoring(NamedTuple):
    """`pair` has two items if there are two classes, so that numba compiles for that width."""

    criterion: int
    least_weight: float
    most_branches: int  # 2 unless splits are multiway
    every_column: bool  # find each column's best split, not only the node's
    slots: Array  # a column's row in `Found.members`; -1 if its values are ordered
    directions: Array  # 1 if the answer may only rise with the column, -1 if only fall
    pair: tuple[int, ...]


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
