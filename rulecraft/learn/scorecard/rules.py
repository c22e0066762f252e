"""Rules as sets of bins, the rows that meet them, and the rules that are near to one."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import Factory, frozen

from rulecraft.learn.scorecard.bins import Bins
from rulecraft.learn.scorecard.kernels import BinLayout
from rulecraft.model.conditions import Condition
from rulecraft.support.arrays import Array, Mask

# A column's position, and a byte for each of its bins: 1 where the rows pass.
type BinTest = tuple[int, bytes]
# A test for each of some columns, in the columns' order. The start has none.
type BinRule = tuple[BinTest, ...]


def passing(test: BinTest) -> Mask:
    return np.frombuffer(test[1], dtype=np.bool_)


def narrowed(rule: BinRule, column: int, wanted: Mask) -> BinRule:
    """The rule with one more test, or a stricter one of a column that it tests already."""
    tests = dict(rule)
    if column in tests:
        wanted = wanted & passing((column, tests[column]))
    return tuple(sorted((tests | {column: wanted.tobytes()}).items()))


def wider(rule: BinRule) -> Iterator[BinRule]:
    """The rule without each of its tests in turn."""
    return (rule[:i] + rule[i + 1 :] for i in range(len(rule)))


@frozen(eq=False)
class BinnedRows:
    """`codes[row, column]` is a bin. `directions` are the columns' monotone ones, in the score."""

    bins: Sequence[Bins]
    directions: Sequence[int]
    codes: Array
    _rows: dict[BinRule, Array] = Factory(dict)
    _relatives: dict[BinRule, Sequence[BinRule]] = Factory(dict)

    @cached_property
    def by_column(self) -> Array:
        return np.ascontiguousarray(self.codes.T)

    @cached_property
    def layout(self) -> BinLayout:
        starts = np.cumsum([0, *(each.size for each in self.bins)])
        return BinLayout(
            starts, np.array([b.is_ordered for b in self.bins]), np.array(self.directions)
        )

    def take(self, rows: Array) -> BinnedRows:
        return BinnedRows(self.bins, self.directions, self.codes[rows])

    def rows(self, rule: BinRule) -> Array:
        """The rows that meet a rule. They are remembered, since the search returns to each."""
        if not rule:
            return np.arange(len(self.codes), dtype=np.int32)
        if rule not in self._rows:
            above, last = self.rows(rule[:-1]), rule[-1]
            self._rows[rule] = above[passing(last).take(self.by_column[last[0]].take(above))]
        return self._rows[rule]

    def relatives(self, rule: BinRule) -> Sequence[BinRule]:
        """The rule, and those that turn round or lack one of its tests."""
        if rule not in self._relatives:
            near = rule, *self._siblings(rule), *wider(rule)
            self._relatives[rule] = [each for each in near if self.sign(each) is not None]
        return self._relatives[rule]

    def _siblings(self, rule: BinRule) -> Iterator[BinRule]:
        for i, test in enumerate(rule):
            bins, others = self.bins[test[0]], ~passing(test)
            others[-1] &= bins.column.has_missing
            if not (bins.is_ordered and _is_range(test)):
                yield (*rule[:i], (test[0], others.tobytes()), *rule[i + 1 :])

    def plainest(self, rule: BinRule) -> BinRule:
        """A lone test does the same turned round. Readers expect it to single out the few."""
        choices = [rule, *self._siblings(rule)] if len(rule) == 1 else [rule]
        return min(choices, key=lambda each: (_adds_missing(each[0]), len(self.rows(each))))

    def sign(self, rule: BinRule) -> int | None:
        """The sign that monotone columns ask of the points: 0 for any, and None if none will do."""
        tests = [test for test in rule if self.directions[test[0]]]
        signs = {self.directions[j] * (marks[-2] - marks[0]) for j, marks in tests} - {0}
        return None if len(signs) > 1 or any(map(_is_range, tests)) else sum(signs)

    def length(self, rule: BinRule) -> float:
        """How many choices a reader must take in: a bound is one, and a further category less."""
        return sum(
            1 + _is_range(test)
            if self.bins[test[0]].is_ordered
            else 1 + _categories_listed(test) / 4
            for test in rule
        )

    def conditions(self, rule: BinRule) -> tuple[Condition, ...]:
        return tuple(self.bins[test[0]].condition(passing(test)) for test in rule)


def _is_range(test: BinTest) -> bool:
    """Whether an ordered test has two bounds."""
    marks = test[1]
    return not marks[0] and not marks[-2] and 1 in marks[:-1]


def _categories_listed(test: BinTest) -> int:
    marks = test[1][:-2]
    return max(min(marks.count(1), marks.count(0)) - 1, 0)


def _adds_missing(test: BinTest) -> bool:
    return test[1][-1] == 1 and 1 in test[1][:-1]
