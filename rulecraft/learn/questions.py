"""Turning the search's findings into frozen questions."""

from collections.abc import Callable, Sequence

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.entries import RANK_SHIFT, ROW_MASK, ROW_SHIFT
from rulecraft.learn.thresholds import threshold_between
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Category, Column


def ordered_question(
    column: Column, below: float, above: float, missing: int, heaviest: int
) -> Question:
    """The cut between two neighbouring encoded values. `above` is NaN if only missing ones follow."""
    if above != above:
        return IsMissing(column.name)
    if column.kind == "boolean":
        return Flag(column.name, missing)
    if column.kind == "ordered":
        # Categories between the two had no rows here, so they take the heaviest branch.
        cut = int(below) + 1 if heaviest else int(above)
        groups = column.categories[:cut], column.categories[cut:]
        return Groups(column.name, groups, missing, heaviest)
    return Threshold(column.name, threshold_between(below, above, column.kind), missing)


def grouping_question(
    column: Column, codes: Sequence[float], branches: Sequence[int], missing: int, heaviest: int
) -> Question:
    """The split that sends each category code, or NaN for missing values, down its branch."""
    groups: list[list[Category]] = [[] for _ in range(max(branches) + 1)]
    for code, branch in zip(codes, branches, strict=True):
        if code == code:
            groups[branch].append(column.categories[int(code)])
    if len(groups) == 2 and not groups[1]:
        return IsMissing(column.name)
    return Groups(column.name, tuple(map(tuple, groups)), missing, heaviest)


def questions_on(
    column: Column,
    cuts: Array,
    starts: Array,
    entries: Array,
    members: Array | None,
    value_of: Callable[[Array, bool], Array],
) -> list[Question]:
    """The question for each of several cuts of one column's list, made in nodes at `starts`.

    `members` is the column's row of `Splits.members`, if it has one. `value_of(rows, highest)`
    gives rows' encoded values; where a row stands for a range of values, its highest or lowest.
    """
    sides = cuts["missing"].tolist(), cuts["heaviest"].tolist()
    stops = starts + cuts["size"]
    if members is None:
        below = value_of(entries[stops - 1] >> ROW_SHIFT & ROW_MASK, True).astype(np.float64)
        above = value_of(entries[stops] >> ROW_SHIFT & ROW_MASK, False).astype(np.float64)
        return [
            ordered_question(column, *each)
            for each in zip(below.tolist(), above.tolist(), *sides, strict=True)
        ]
    listed = [
        members[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]
    return [
        grouping_question(
            column,
            value_of(own >> ROW_SHIFT & ROW_MASK, True).tolist(),
            (own >> RANK_SHIFT).tolist(),
            missing,
            heaviest,
        )
        for own, missing, heaviest in zip(listed, *sides, strict=True)
    ]
