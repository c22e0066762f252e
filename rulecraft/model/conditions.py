"""Conditions: sets of values of one column. `holds` is the definition that every export follows."""

from typing import ClassVar, assert_never

from attrs import evolve, field, frozen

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
    """These categories or booleans, and missing values if `missing`."""

    column: str
    values: frozenset[Category]
    missing: bool

    @property
    def seen(self) -> frozenset[Category]:
        return self.values


@frozen
class NotAmong:
    """Every category but these, unseen ones included, and missing values if `missing`.

    `seen` lists the categories that met it in training. It serves wording alone.
    """

    column: str
    values: frozenset[Category]
    missing: bool
    seen: frozenset[Category] = field(default=frozenset(), eq=False, repr=False, kw_only=True)


@frozen
class Missing:
    """Missing values alone."""

    column: str
    missing: ClassVar[bool] = True


@frozen
class Present:
    """Every value that is not missing."""

    column: str
    missing: ClassVar[bool] = False


Condition = Interval | Among | NotAmong | Missing | Present


def holds(condition: Condition, value: Value) -> bool:
    """Whether the value meets the condition. None is the missing value."""
    if value is None:
        return condition.missing
    match condition:
        case Missing() | Present():
            return not condition.missing
        case Interval(_, above, at_most):
            return (above is None or position(value) > position(above)) and (
                at_most is None or position(value) <= position(at_most)
            )
        case Among(_, values):
            return value in values
        case NotAmong(_, values):
            return value not in values
        case _:
            assert_never(condition)


def intersect(first: Condition, second: Condition) -> Condition | None:
    """The values that meet two conditions on one column, or None if there are none."""
    missing = first.missing and second.missing
    both: Condition | None = None
    match first, second:
        case Present(), Present():
            both = first
        case (Present(), other) | (other, Present()) if not isinstance(other, Missing | Present):
            both = evolve(other, missing=False)
        case Interval() as one, Interval() as another:
            both = _overlap(one, another, missing)
        case Among(column, some), Among(_, others):
            both = _among(column, some & others, missing)
        case (Among(column, some), NotAmong(_, others)) | (
            NotAmong(_, others),
            Among(column, some),
        ):
            both = _among(column, some - others, missing)
        case NotAmong(column, some, seen=seen), NotAmong(_, others, seen=also_seen):
            both = NotAmong(column, some | others, missing, seen=(seen | also_seen) - some - others)
    return both or (Missing(first.column) if missing else None)


def _overlap(first: Interval, second: Interval, missing: bool) -> Interval | None:
    lower = [bound for bound in (first.above, second.above) if bound is not None]
    upper = [bound for bound in (first.at_most, second.at_most) if bound is not None]
    above, at_most = max(lower, key=position, default=None), min(upper, key=position, default=None)
    if lower and upper and position(above) >= position(at_most):
        return None
    return Interval(first.column, above, at_most, missing)


def _among(column: str, values: frozenset[Category], missing: bool) -> Among | None:
    return Among(column, values, missing) if values else None
