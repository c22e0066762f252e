"""Turning the search's findings into frozen questions."""

from collections.abc import Callable, Sequence
from itertools import compress, count, islice, repeat
from operator import attrgetter, ne

import numpy as np
from attrs import frozen

from rulecraft.learn.split.buffers import RANK_SHIFT, ROW_MASK, ROW_SHIFT
from rulecraft.learn.split.finder import Splits
from rulecraft.learn.split.thresholds import instant_between, numbers_between
from rulecraft.learn.summaries import many
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Category, Column
from rulecraft.model.spellings import with_null_as_loaded
from rulecraft.support.arrays import NO_FLOATS, NO_INTS, Array, Floats, Ints, spans

# The encoded value of each of some rows, each in its own column. Where a row stands for a range of
# values, the last argument asks for the highest of them and not the lowest.
type Values = Callable[[Ints, Ints, bool], Floats]


@frozen(eq=False)
class Boundaries:
    """Where some splits part the values of their columns. It holds after the rows have moved.

    An ordered split has a value `below` and `above`. The others list their categories' `codes` and
    `branches`, one split after another.
    """

    asked: Sequence[Column]
    cuts: Array
    below: Floats
    above: Floats
    codes: Floats
    branches: Ints

    def questions(self) -> list[Question]:
        asked, cuts, below, above = self.asked, self.cuts, self.below, self.above
        # Most are thresholds on numbers, so all are first made as such.
        names, missing = list(map(attrgetter("name"), asked)), cuts["missing"].tolist()
        questions: list[Question] = many(Threshold, names, numbers_between(below, above), missing)
        routes = zip(self.codes.tolist(), self.branches.tolist(), strict=True)
        others = map(ne, map(attrgetter("kind"), asked), repeat("number"))
        for i in sorted({*compress(count(), others), *np.isnan(above).nonzero()[0].tolist()}):
            column, heaviest = asked[i], cuts["heaviest"].item(i)
            if column.kind == "category":
                listed = list(islice(routes, cuts["count"].item(i)))
                questions[i] = _grouping(column, listed, missing[i], heaviest)
            else:
                questions[i] = _ordered(column, below.item(i), above.item(i), missing[i], heaviest)
        return questions


def boundaries_of(
    splits: Splits,
    columns: Sequence[Column],
    entries: Ints,
    list_of: Ints,
    slots: Ints,
    starts: Ints,
    values: Values,
) -> Boundaries:
    """A split's rows begin at its start, in its column's list of `entries`.

    So do its categories, in its column's slot of `members`. An ordered column's slot is -1.
    """
    on, counts = splits.columns, splits.cuts["count"]
    grouped = slots[on] >= 0
    lasts = starts + np.where(grouped, 0, counts - 1)
    rows = entries[list_of[on], [lasts, lasts + 1]] >> ROW_SHIFT & ROW_MASK
    gaps = values(on, rows[0], True), values(on, rows[1], False)
    asked = list(map(columns.__getitem__, on.tolist()))
    if not grouped.any():
        return Boundaries(asked, splits.cuts, *gaps, NO_FLOATS, NO_INTS)
    on, sizes = on[grouped].repeat(counts[grouped]), counts[grouped]
    members = splits.members[slots[on], spans(starts[grouped], sizes)]
    codes = values(on, members >> ROW_SHIFT & ROW_MASK, True)
    return Boundaries(asked, splits.cuts, *gaps, codes, members >> RANK_SHIFT)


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
    column: Column, routes: Sequence[tuple[float, int]], missing: int, heaviest: int
) -> Question:
    """The split that sends each category code, or NaN for missing values, down its branch.

    The code past the last stands for the rare categories, which go unlisted with the unseen ones.
    """
    groups: list[list[Category]] = [[] for _ in range(max(branch for _, branch in routes) + 1)]
    unseen, rare, rare_is_second = heaviest, len(column.categories), False
    for code, branch in routes:
        if code == rare:
            unseen, rare_is_second = branch, branch == 1
        elif code == code:
            groups[branch].append(column.categories[int(code)])
    if len(groups) == 2 and not groups[1] and not rare_is_second:
        return IsMissing(column.name)
    return with_null_as_loaded(
        Groups(column.name, tuple(map(tuple, groups)), missing, unseen), column
    )
