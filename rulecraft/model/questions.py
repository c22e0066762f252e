"""Questions: what a split asks of one column. Each value meets exactly one branch's condition."""

from typing import assert_never

from attrs import frozen
from toolz import concat

from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present, holds
from rulecraft.model.schema import Bound, Category, Value


@frozen
class Threshold:
    """Branch 0 for `x <= at_most`, branch 1 above it. Missing values take branch `missing`."""

    column: str
    at_most: Bound
    missing: int


@frozen
class Groups:
    """A branch for each group of categories. Any other category takes branch `unseen`.

    A group may be empty only if it is the branch of missing or of unseen values.
    """

    column: str
    groups: tuple[tuple[Category, ...], ...]
    missing: int
    unseen: int


@frozen
class Flag:
    """Branch 0 for false, branch 1 for true. Missing values take branch `missing`."""

    column: str
    missing: int


@frozen
class IsMissing:
    """Branch 0 for any value, branch 1 for a missing one."""

    column: str


Question = Threshold | Groups | Flag | IsMissing


def branch_count(question: Question) -> int:
    return len(question.groups) if isinstance(question, Groups) else 2


def conditions(question: Question) -> tuple[Condition, ...]:
    """The condition of each branch, in the order of a split's children.

    >>> conditions(IsMissing("age"))
    (Present(column='age'), Missing(column='age'))
    """
    match question:
        case Threshold(column, at_most, missing):
            return (
                Interval(column, None, at_most, missing == 0),
                Interval(column, at_most, None, missing == 1),
            )
        case Groups():
            return tuple(_group_condition(question, i) for i in range(len(question.groups)))
        case Flag(column, missing):
            return (
                Among(column, frozenset([False]), missing == 0),
                Among(column, frozenset([True]), missing == 1),
            )
        case IsMissing(column):
            return Present(column), Missing(column)
        case _:
            assert_never(question)


def branch_for(question: Question, value: Value) -> int:
    """The branch that a value takes."""
    return next(i for i, condition in enumerate(conditions(question)) if holds(condition, value))


def _group_condition(question: Groups, branch: int) -> Condition:
    values, missing = frozenset(question.groups[branch]), branch == question.missing
    if branch != question.unseen:
        return Among(question.column, values, missing) if values else Missing(question.column)
    others = frozenset(concat(question.groups)) - values
    return NotAmong(question.column, others, missing, seen=values)
