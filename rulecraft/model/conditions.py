"""Conditions: sets of values of one column. `holds` is the definition that every export follows."""

from typing import assert_never

from attrs import evolve, frozen

from rulecraft.model.schema import Bound, Category, Value, position


@frozen
class Interval:
    """`above < x <= at_most`, where None leaves that end open, and missing values if `missing`."""

    column: str
    above: Bound | None
    at_most: Bound | None
    missing: bool


@frozen
class Among:
    """Some categories or booleans, and missing values if `missing`.

    Without `excluded` it holds for `values` alone. With it, it is the branch of unseen categories
    too: it holds for everything but `excluded`, and `values` are the ones that training saw.
    """

    column: str
    values: frozenset[Category]
    missing: bool
    excluded: frozenset[Category] | None = None


@frozen
class Missing:
    """Missing values alone."""

    column: str


@frozen
class Present:
    """Every value that is not missing."""

    column: str


Condition = Interval | Among | Missing | Present


def holds(condition: Condition, value: Value) -> bool:
    """Whether the value meets the condition. None is the missing value."""
    match condition:
        case Missing():
            return value is None
        case Present():
            return value is not None
        case _ if value is None:
            return condition.missing
        case Interval(_, above, at_most):
            return (above is None or position(value) > position(above)) and (
                at_most is None or position(value) <= position(at_most)
            )
        case Among(_, values, _, excluded):
            return value in values if excluded is None else value not in excluded
        case _:
            assert_never(condition)


def intersect(first: Condition, second: Condition) -> Condition | None:
    """The values that meet two conditions on one column, or None if there are none."""
    missing = holds(first, None) and holds(second, None)
    both: Condition | None = None
    match first, second:
        case Present(), Present():
            both = first
        case (Present(), (Interval() | Among()) as other) | (
            (Interval() | Among()) as other,
            Present(),
        ):
            both = evolve(other, missing=False)
        case Interval() as one, Interval() as another:
            both = _overlap(one, another, missing)
        case Among() as some, Among() as others:
            both = _in_common(some, others, missing)
    return both or (Missing(first.column) if missing else None)


def _overlap(first: Interval, second: Interval, missing: bool) -> Interval | None:
    lower = [bound for bound in (first.above, second.above) if bound is not None]
    upper = [bound for bound in (first.at_most, second.at_most) if bound is not None]
    above, at_most = max(lower, key=position, default=None), min(upper, key=position, default=None)
    if lower and upper and position(above) >= position(at_most):
        return None
    return Interval(first.column, above, at_most, missing)


def _in_common(first: Among, second: Among, missing: bool) -> Among | None:
    # Each case costs no more than its listed side: a split may have thousands of small groups.
    if first.excluded is None:
        values = (
            first.values & second.values
            if second.excluded is None
            else first.values - second.excluded
        )
        return Among(first.column, values, missing) if values else None
    if second.excluded is None:
        return _in_common(second, first, missing)
    excluded = first.excluded | second.excluded
    return Among(first.column, (first.values | second.values) - excluded, missing, excluded)
