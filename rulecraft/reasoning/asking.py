"""Reading a question's arguments: the answer that it is about, and the rows that it covers."""

from collections.abc import Iterable, Mapping
from datetime import date
from math import inf, nextafter
from numbers import Real
from typing import Any, cast

from attrs import frozen

from rulecraft.errors import RulecraftError, check_choice, unknown
from rulecraft.model.conditions import (
    Among,
    Condition,
    Interval,
    Missing,
    NotAmong,
    Present,
    holds,
    intersect,
)
from rulecraft.model.forest import Model, require_model
from rulecraft.model.schema import (
    CATEGORY_KINDS,
    KIND_IN_WORDS,
    Bound,
    Category,
    Column,
    Schema,
    Value,
    instant_at,
    microseconds,
    position,
)
from rulecraft.reasoning.axes import Axis, axis_of
from rulecraft.reasoning.goals import Span, Wanted
from rulecraft.reasoning.values import decimals_of, value_in
from rulecraft.review.rows import read_value


def wanted_of(model: Model, answer: object) -> Wanted:
    """One of the model's labels or, if it predicts numbers, a number or a pair of them."""
    require_model(model)
    if model.classes:
        check_choice("label", answer, model.classes)
        return model.classes[model.classes.index(answer)]
    ends = tuple(answer) if isinstance(answer, tuple | list) else (answer, answer)
    are_numbers = all(end is None or (isinstance(end, Real) and end == end) for end in ends)
    if answer is None or len(ends) != 2 or not are_numbers:
        raise RulecraftError(
            f"This model predicts numbers, so the answer is a number or a range, not "
            f"{answer!r:.80}. Give the lowest and the highest, and leave either open if you like."
        )
    low, high = (
        float(limit if x is None else x) for x, limit in zip(ends, (-inf, inf), strict=True)
    )
    _check_order(low, high, "the answer")
    return Span(low, high)


@frozen
class Trait:
    """The values that `where` allows in a column: those that meet any of some conditions."""

    column: Column
    conditions: tuple[Condition, ...]

    def values(self, axis: Axis | None) -> dict[int, Value]:
        """An allowed value in each cell that has one. A column that is not tested has no axis."""
        axis = axis or axis_of([self.column])
        found: dict[int, Value] = {}
        for condition in reversed(self.conditions):
            singles = enumerate(axis.singles, len(axis.intervals))
            found |= {cell: value for cell, value in singles if holds(condition, value)}
            for cell, interval in enumerate(axis.intervals):
                if isinstance(both := intersect(interval, condition), Interval):
                    places = max(axis.decimals, decimals_of(both.at_most) * (both == condition))
                    if (value := value_in(both, self.column, places)) is not None:
                        found[cell] = value
            if isinstance(condition, Among):
                found |= {axis.cell_of(value): value for value in self.unlisted(condition)}
        return dict(sorted(found.items()))

    def unlisted(self, among: Among) -> list[Category]:
        known = self.column.codes if self.column.kind in CATEGORY_KINDS else (False, True)
        return sorted(value for value in among.values if value not in known)


def traits_of(where: Mapping[Any, Any] | None, schema: Schema) -> list[Trait]:
    if not isinstance(where, Mapping | None):
        raise RulecraftError(f"where must be a dict from columns to values, not {where!r:.80}.")
    columns = ((schema.column(str(name)), allowed) for name, allowed in (where or {}).items())
    return [Trait(column, tuple(_conditions(column, allowed))) for column, allowed in columns]


def _conditions(column: Column, allowed: Any) -> Iterable[Condition]:
    if getattr(allowed, "shape", None) not in (None, ()):  # an array or a series
        allowed = list(allowed)
    match allowed:
        case tuple((low, high)) if column.kind not in ("category", "boolean"):
            return [_range(column, low, high)]
        case tuple() if column.kind not in ("category", "boolean"):
            raise RulecraftError(
                f"A range of {column.name!r} is a pair, not {allowed!r:.80}. List values in a list."
            )
        case list() | tuple() | set() | frozenset() | range():
            if not allowed:
                raise RulecraftError(f"No value of {column.name!r} is listed. List at least one.")
            return [each for item in allowed for each in _conditions(column, item)]
        case Interval() | Among() | NotAmong() | Missing() | Present():
            return [_checked(column, allowed)]
    value = _known(allowed, column)
    if value is None:
        return [Missing(column.name)]
    if column.kind in (*CATEGORY_KINDS, "boolean"):
        return [Among(column.name, frozenset([cast(Category, value)]), False)]
    return [_range(column, value, value)]


def _range(column: Column, low: object, high: object) -> Condition:
    """The values from `low` to `high`, both included."""
    first, last = (_known(end, column) for end in (low, high))
    if column.kind == "ordered":
        codes = [column.codes.get(cast(Category, end)) for end in (first, last)]
        start, stop = codes[0] or 0, len(column.categories) if codes[1] is None else codes[1] + 1
        _check_order(start, stop - 1, repr(column.name))
        return Among(column.name, frozenset(column.categories[start:stop]), False)
    if first is not None and last is not None:
        _check_order(position(first), position(last), repr(column.name))
    if first is None and last is None:
        return Present(column.name)
    above = None if first is None else _just_below(cast(Bound, first), column)
    return Interval(column.name, above, cast(Bound | None, last), False)


def _just_below(bound: Bound, column: Column) -> Bound | None:
    if not isinstance(bound, date):
        return None if bound == -inf else nextafter(bound, -inf)
    ticks = microseconds(bound) - 1
    return None if ticks < microseconds(date.min) else instant_at(ticks, column.kind)


def _check_order(low: float, high: float, what: str) -> None:
    if low > high:
        raise RulecraftError(f"The range of {what} is empty. Put the lower end first.")


def _known(value: object, column: Column) -> Value:
    """A value as the model reads it. A proof about a misspelt category would mislead."""
    read = read_value(value, column)
    listed = column.categories and not column.open_ended
    if read is not None and listed and read not in column.codes:
        raise unknown(f"value of {column.name!r}:", value, column.categories)
    return read


def _checked(column: Column, condition: Condition) -> Condition:
    """One of the model's own kind of conditions, with its values as the model reads them."""
    name, is_listed = column.name, column.kind in (*CATEGORY_KINDS, "boolean")
    fits = isinstance(condition, Missing | Present) or is_listed != isinstance(condition, Interval)
    if condition.column != name or not fits:
        raise RulecraftError(
            f"{condition!r:.120} is no condition on {name!r}, "
            f"which holds {KIND_IN_WORDS[column.kind]}."
        )
    match condition:
        case Interval(_, above, at_most, missing):
            low, high = (cast(Bound | None, _known(end, column)) for end in (above, at_most))
            return Interval(name, low, high, missing)
        case Among(_, values, missing) | NotAmong(_, values, missing):
            read = frozenset(cast(Category, _known(value, column)) for value in values)
            return type(condition)(name, read, missing)
    return condition
