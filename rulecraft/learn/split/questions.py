"""Turning the search's findings into frozen questions."""

from collections.abc import Callable, Sequence

import numpy as np

from rulecraft.learn.split.buffers import RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.learn.split.finder import Splits
from rulecraft.learn.split.thresholds import instant_between, numbers_between
from rulecraft.learn.summaries import many
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Category, Column
from rulecraft.model.spellings import with_null_as_loaded
from rulecraft.support.arrays import Ints

# The encoded value of each of some rows, each in its own column. Where a row stands for a range of
# values, the last argument asks for the highest of them and not the lowest.
Values = Callable[[list[int], Ints, bool], list[float]]


def questions_for(
    splits: Splits, lists: Lists, columns: Sequence[Column], slots: Ints, values: Values
) -> list[Question]:
    """The question that each split asks."""
    asked, starts = splits.columns.tolist(), lists.starts[splits.nodes]
    ends = starts + splits.cuts["size"]
    beside = lists.entries[splits.columns, [ends - 1, np.minimum(ends, lists.entries.shape[1] - 1)]]
    rows = beside >> ROW_SHIFT & ROW_MASK
    below, above = values(asked, rows[0], True), values(asked, rows[1], False)
    missing = splits.cuts["missing"].tolist()

    def other(i: int, column: Column) -> Question:
        heaviest = splits.cuts["heaviest"].item(i)
        if column.kind != "category":
            return _ordered(column, below[i], above[i], missing[i], heaviest)
        members = splits.members[slots[asked[i]], starts[i] : ends[i]]
        codes = values([asked[i]] * len(members), members >> ROW_SHIFT & ROW_MASK, True)
        return _grouping(column, codes, (members >> RANK_SHIFT).tolist(), missing[i], heaviest)

    # Most are thresholds on numbers, so all are first made as such.
    names = [columns[j].name for j in asked]
    questions: list[Question] = many(Threshold, names, numbers_between(below, above), missing)
    for i, j in enumerate(asked):
        if columns[j].kind != "number" or above[i] != above[i]:
            questions[i] = other(i, columns[j])
    return questions


def _ordered(column: Column, below: float, above: float, missing: int, heaviest: int) -> Question:
    """The cut between two neighbouring values. `above` is NaN if only missing ones follow."""
    if above != above:
        return IsMissing(column.name)
    if column.kind == "boolean":
        return Flag(column.name, missing)
    if column.kind == "ordered":
        # Categories between the two had no rows here, so they take the heaviest branch.
        cut = int(below) + 1 if heaviest else int(above)
        groups = column.categories[:cut], column.categories[cut:]
        return with_null_as_loaded(Groups(column.name, groups, missing, heaviest), column)
    return Threshold(column.name, instant_between(int(below), int(above), column.kind), missing)


def _grouping(
    column: Column, codes: Sequence[float], branches: Sequence[int], missing: int, heaviest: int
) -> Question:
    """The split that sends each category code, or NaN for missing values, down its branch.

    The code past the last stands for the rare categories, which go unlisted with the unseen ones.
    """
    groups: list[list[Category]] = [[] for _ in range(max(branches) + 1)]
    unseen, rare = heaviest, len(column.categories)
    for code, branch in zip(codes, branches, strict=True):
        if code == rare:
            unseen = branch
        elif code == code:
            groups[branch].append(column.categories[int(code)])
    if len(groups) == 2 and not groups[1] and (rare not in codes or not unseen):
        return IsMissing(column.name)
    return with_null_as_loaded(
        Groups(column.name, tuple(map(tuple, groups)), missing, unseen), column
    )
