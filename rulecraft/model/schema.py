"""What a model knows of its table: the columns, the target and the cost of a wrong label."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Literal

from attrs import frozen

from rulecraft.errors import unknown

Kind = Literal["number", "category", "ordered", "boolean", "date", "timestamp", "zoned"]
Category = str | int | float | bool
Label = Category
Bound = float | date | datetime
# None stands for every spelling of a missing value, NaN included.
Value = Category | date | datetime | None

TEMPORAL_KINDS: tuple[Kind, ...] = ("date", "timestamp", "zoned")
CATEGORY_KINDS: tuple[Kind, ...] = ("category", "ordered")
KIND_IN_WORDS = {
    "number": "numbers",
    "category": "categories",
    "ordered": "ordered categories",
    "boolean": "booleans",
    "date": "dates",
    "timestamp": "timestamps",
    "zoned": "timestamps with a zone",
}

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@frozen
class Column:
    """A feature as training saw it.

    `categories` are all of one type: sorted for kind "category", in their own order for "ordered".
    `monotone` is 1 if answers were constrained to rise with the column, and -1 if to fall.
    """

    name: str
    kind: Kind
    categories: tuple[Category, ...] = ()
    has_missing: bool = False
    monotone: int = 0

    @cached_property
    def codes(self) -> dict[Category, int]:
        """The position of each category."""
        return {category: code for code, category in enumerate(self.categories)}

    def in_order(self, categories: Iterable[Category]) -> tuple[Category, ...]:
        """Some of this column's categories, or booleans, in the column's order."""
        return tuple(sorted(categories, key=self.codes.__getitem__ if self.categories else None))


@frozen
class Schema:
    """The columns that a model was offered, and what it predicts.

    `classes` is sorted, and empty for regression. `costs[i][j]` is the price of answering class j
    when the truth is class i; without costs every mistake has the same price.
    """

    columns: tuple[Column, ...]
    target: str | None = None
    classes: tuple[Label, ...] = ()
    costs: tuple[tuple[float, ...], ...] = ()

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        if name not in self.by_name:
            raise unknown("column", name, self.by_name)
        return self.by_name[name]


def microseconds(moment: date) -> int:
    """A date's midnight or a timestamp on the time line: microseconds since 1970, UTC if zoned."""
    if not isinstance(moment, datetime):
        return (moment - _EPOCH.date()) // _MICROSECOND
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) // _MICROSECOND


def moment_at(ticks: int, kind: Kind) -> date:
    """The inverse of `microseconds` for a column of this kind."""
    moment = _EPOCH + ticks * _MICROSECOND
    return (
        moment.date() if kind == "date" else moment.replace(tzinfo=UTC if kind == "zoned" else None)
    )


def position(value: Value) -> float:
    """Where a number, date or timestamp lies on the line that thresholds cut."""
    assert value is not None
    return microseconds(value) if isinstance(value, date) else float(value)
