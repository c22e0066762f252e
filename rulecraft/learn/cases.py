"""Which rows are separate cases, and which must be held out together.

A row that is held out while its copy is trained on rewards a tree for memorising it. But where
columns have few combinations, rows are alike by chance, and each is evidence of its own.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rulecraft.data.table import Series
from rulecraft.data.targets import Target
from rulecraft.errors import RulecraftError
from rulecraft.learn.screening import FEW_ROWS, MOST_CODES
from rulecraft.support.arrays import Array, Floats, Ints, Mask

# With so few combinations, as in a truth table, one that is held out cannot be inferred.
_FEW_COMBINATIONS = 64
# Rows are alike by chance if the table has one in this many of the possible combinations.
_COMBINATIONS_PER_CELL = 100
_TINY_TABLE = 50
_MIXED_SHARE = 0.2
# Most tables have no two rows alike, which their first few columns show.
_GLANCE = 3
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SORTABLE_TIME = re.compile(r"\d{4}(\D?(\d\d|Q\d|W\d\d)(\D.*)?)?")


def has_few_combinations(combinations: int) -> bool:
    return combinations <= _FEW_COMBINATIONS


def is_dense(combinations: int, n_cells: int) -> bool:
    return combinations <= _COMBINATIONS_PER_CELL * n_cells


def copies(columns: Sequence[Array], target: Array) -> Ints | None:
    """A number for each row, which it shares with its likely copies; None if there are none.

    A *cell* is the rows with the same features. One stays whole if it is too small to judge by
    itself, or if its rows agree on the target and could not be alike by chance.
    """
    if len(target) <= _TINY_TABLE or (cells := _cells(columns)) is None:
        return None
    sizes = np.bincount(cells)
    combinations = _combinations(columns, len(sizes))
    whole = sizes < FEW_ROWS
    if not is_dense(combinations, len(sizes)):
        whole |= ~_are_mixed(cells, target)
    if has_few_combinations(combinations) or not whole[sizes > 1].any():
        return None
    return np.where(whole[cells], cells, len(sizes) + np.arange(len(cells)))


def are_counts(weights: Floats | None, columns: Sequence[Array], target: Target) -> bool:
    """Whether weights count cases, as in a frequency table, and are not exposures or the like.

    Such a table lists each outcome of each cell once, and so has several rows for many cells.
    """
    if weights is None or (weights % 1).any():
        return False
    if weights.sum() <= _TINY_TABLE:
        return True
    outcomes = len(np.unique(target.values))
    if not target.classes and outcomes > min(MOST_CODES, len(weights) / 2):
        return False
    if target.classes and has_few_combinations(_combinations(columns, 1)):
        return float(weights.mean()) < FEW_ROWS or _cells([*columns, target.values]) is None
    if (cells := _cells(columns)) is None or _cells([*columns, target.values]) is not None:
        return False
    return bool(_are_mixed(cells, target.values).mean() >= _MIXED_SHARE)


def group_numbers(series: Series) -> Ints:
    numbers = np.unique(series.values, return_inverse=True)[1]
    if not numbers.any():
        raise one_value("groups", series.column.name)
    return numbers


def time_line(series: Series) -> Array:
    """Values that rise with time. Text will do if it starts with the year, as ISO dates do."""
    column = series.column
    texts = [each for each in column.categories if column.kind == "category" and type(each) is str]
    if odd := [each for each in texts if not _SORTABLE_TIME.fullmatch(each)]:
        raise RulecraftError(
            f"The time column {column.name!r} holds text such as {odd[0]!r:.60}, which has no "
            "order. Convert it to dates or numbers."
        )
    if series.values.min() == series.values.max():
        raise one_value("time", column.name)
    return series.values


def later_spans(edges: Sequence[float], count: int) -> list[tuple[float, float]]:
    """The spans of time to hold out, the latest first. The earliest third is only trained on."""
    spans = list(pairwise(sorted(set(edges))))
    return spans[len(spans) // 3 :][::-1][:count]


def one_value(role: str, name: str) -> RulecraftError:
    return RulecraftError(
        f"The {role} column {name!r} has only one value, so no rows can be held out by it."
    )


def _cells(columns: Sequence[Array]) -> Ints | None:
    """A number for each combination of values, by a hash of it; None if no two rows share one."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for count, values in enumerate(columns, start=1):
        hashes ^= np.where(values == values, values + 0.0, np.nan).astype(float).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MULTIPLIER
        if count in (_GLANCE, len(columns)) and np.diff(np.sort(hashes)).all():
            return None
    return np.unique(hashes, return_inverse=True)[1]


def _combinations(columns: Sequence[Array], n_cells: int) -> int:
    """How many combinations the columns' values allow, counted only as far as matters."""
    count = 1
    for values in columns:
        if not is_dense(count := count * len(np.unique(values)), n_cells):
            break
    return count


def _are_mixed(cells: Ints, target: Array) -> Mask:
    """Whether the rows of each cell differ in their target."""
    example = np.empty(cells.max() + 1, dtype=target.dtype)
    example[cells] = target
    return np.bincount(cells, target != example[cells]) > 0
