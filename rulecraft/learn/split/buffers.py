"""What the search kernels read and write.

An *entry* is a row in a column's sorted list, packed into one integer: its value's rank, its number
and its class. Equal values have equal ranks, and missing values come last. So the search reads one
integer for each row, in order, and never the values themselves.
"""

from collections.abc import Callable
from enum import IntEnum
from math import isqrt
from typing import NamedTuple

import numpy as np

from rulecraft.support.arrays import Array, Floats, Ints, Mask, record

# The widths of an entry's fields allow for the limits on classes and rows.
ROW_SHIFT = 10
RANK_SHIFT = 36
CLASS_MASK = (1 << ROW_SHIFT) - 1
ROW_MASK = (1 << (RANK_SHIFT - ROW_SHIFT)) - 1
MISSING_RANK = (1 << (63 - RANK_SHIFT)) - 1

# The losses, as the kernels know them.
Code = IntEnum("Code", "ENTROPY GINI ERROR ERROR_THEN_GINI VARIANCE POISSON CUSTOM")

C45_MOST_ROWS = 25

# Columns that share one stack of blocks.
COLUMN_GROUP = 32
# Over more rows than this, rounding errors in a running sum could pass the tolerance for a tie.
MOST_SWEPT = 2**14

# The best split of one node on one column. `count` is of the rows up to an ordered cut, or the
# categories listed in `Found.members`. Gain ratio needs the last two: the number of possible
# thresholds, and the cost of the branches' sizes.
_CUT_COUNTS = ("count", "branches", "missing", "heaviest", "choices")
CUT = record(**dict.fromkeys(_CUT_COUNTS, np.int32), information=float)
# Rows `low` to `high` of a column, within which no cut can cost less than `bound`.
BLOCK = record(column=int, low=int, high=int, bound=float)
# The rows of one category.
RUN = record(entry=int, weight=float, key=float, order=int, branch=int)


class Lists(NamedTuple):
    """Each column's sorted entries, and the range of places in them that each node holds."""

    entries: Ints  # [column, place]
    starts: Ints
    stops: Ints
    y: Floats  # by row; empty for classes
    weights: Floats  # by row; empty if there are none


class Nodes(NamedTuple):
    """A level's nodes. The last two fields, like all of `Found`, have a row for each open one.

    Each of the last four is empty where it does not apply.
    """

    open: Ints
    totals: Floats  # [node, tally]
    tolerances: Floats  # costs this close are a tie
    centres: Floats
    penalties: Floats  # added to the cost for each category after the second
    allowed: Mask  # [node, column]
    windows: Ints  # [node, 2]: the least and the greatest rank that a cut may follow


class OpenNode(NamedTuple):
    """One open node of `Nodes`, and its rows of `Found`."""

    start: int
    stop: int
    total: Floats
    tolerance: float
    centre: float
    penalty: float
    least_rank: int
    most_rank: int
    costs: Floats
    cuts: Array
    lowest: Floats  # of one item


class Scoring(NamedTuple):
    criterion: int
    is_numeric: bool
    least_weight: float
    least_share: float  # of a node, on each side of a threshold, up to C45_MOST_ROWS
    most_branches: int  # 2 unless splits are multiway
    every_column: bool  # find each column's best split, not only the node's
    slots: Ints  # a column's row in `Found.members`; -1 if its values are ordered
    directions: Ints  # 1 if the answer may only rise with the column, -1 if only fall


class Found(NamedTuple):
    costs: Floats  # [node, column], infinite where there is no split
    cuts: Array
    members: Ints  # from a node's start: an entry for each category, with its branch for a rank
    lowest: Floats  # a cost that each node is known to reach, shared between threads


class Callback(NamedTuple):
    """A C function of no arguments that gives the cost of whatever was last written to `tally`."""

    cost: Callable[[], float]
    tally: Floats


class Scratch(NamedTuple):
    tallies: Floats
    blocks: Array
    runs: Array
    missing: Floats  # a tally for each column of a group
    left: Floats
    running: Floats
    costs: Floats  # of each cut in a block that is swept
    nothing: Floats  # the tally of no rows
    callback: Callback | None

    @staticmethod
    def of(
        n_rows: int, n_columns: int, n_categories: int, width: int, callback: Callback | None
    ) -> Scratch:
        # A scan of n rows stacks under 4 * sqrt(n) + 8 blocks, and finer scans add less again.
        n_blocks = (min(n_columns, COLUMN_GROUP) + 2) * (4 * isqrt(n_rows) + 8)
        blocks, runs = np.empty(n_blocks, BLOCK), np.empty(min(n_rows, n_categories), RUN)
        tallies, missing = (
            np.empty((n, width)) for n in (max(n_blocks, 2 * len(runs)), COLUMN_GROUP)
        )
        (left, running, nothing), costs = np.zeros((3, width)), np.empty(min(n_rows, MOST_SWEPT))
        return Scratch(tallies, blocks, runs, missing, left, running, costs, nothing, callback)
