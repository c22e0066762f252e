"""Tables with columns of mixed kinds."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from operator import itemgetter
from typing import Any

from hypothesis import strategies as st

from rulecraft.errors import check_choice
from rulecraft.model.schema import Kind, Task, Value
from rulecraft.support.options import check_number

TARGET = "y"
CLASSES = ("a", "b", "c")
# After the plain ones come those that a careless comparison or quoting would confuse.
CATEGORIES = ("red", "green", "blue", "Red", "red ", "it's", "été", "")

# Within these years, a float64 holds every microsecond.
_INSTANTS = datetime(1900, 1, 1), datetime(2100, 1, 1)
VALUES: dict[Kind, st.SearchStrategy[Any]] = {
    "number": st.floats(allow_nan=False, allow_infinity=False),
    "category": st.sampled_from(CATEGORIES),
    "boolean": st.booleans(),
    "date": st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    "timestamp": st.datetimes(*_INSTANTS),
    "zoned": st.datetimes(*_INSTANTS, timezones=st.just(UTC)),
}
TARGETS: dict[Task, st.SearchStrategy[Any]] = {
    "classification": st.sampled_from(CLASSES),
    "regression": st.integers(-4_000, 4_000).map(lambda quarters: quarters / 4),
}


def tables(
    *,
    task: Task = "classification",
    kinds: Sequence[Kind] = tuple(VALUES),
    missing: bool = True,
    max_columns: int = 4,
    min_rows: int = 1,
    max_rows: int = 40,
) -> st.SearchStrategy[dict[str, list[Value]]]:
    """Dicts of columns: the features `x0`, `x1`, ... and the target `y`, which is never missing."""
    check_choice("task", task, TARGETS)
    check_number("max_columns", max_columns, 1, whole=True)
    check_number("min_rows", min_rows, 0, whole=True)
    check_number("max_rows", max_rows, min_rows, whole=True)

    # A row holds only positions, and a column only the values that they pick from. Neither depends
    # on the other's draws, so shrinking can drop any row or column whole. It makes ties too.
    def palette(kind: Kind) -> st.SearchStrategy[list[Value]]:
        return st.lists(or_missing(VALUES[kind]) if missing else VALUES[kind], min_size=3)

    column = st.tuples(any_kind(kinds).flatmap(palette), st.integers(0, max_columns - 1))
    row = st.tuples(*[st.integers(0, max_rows)] * max_columns, TARGETS[task])
    return st.builds(
        _table,
        st.lists(column, min_size=1, max_size=max_columns, unique_by=itemgetter(1)),
        st.lists(row, min_size=min_rows, max_size=max_rows),
    )


def _table(
    columns: list[tuple[list[Value], int]], rows: list[tuple[Any, ...]]
) -> dict[str, list[Value]]:
    features = {
        f"x{i}": [palette[row[slot] % len(palette)] for row in rows]
        for i, (palette, slot) in enumerate(columns)
    }
    return features | {TARGET: [row[-1] for row in rows]}


def any_kind(kinds: Sequence[Kind]) -> st.SearchStrategy[Kind]:
    check_number("The number of kinds", len(kinds), 1, whole=True)
    for kind in kinds:
        check_choice("kind", kind, VALUES)
    return st.sampled_from(kinds)


def or_missing(values: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """The values, with None now and then. It shrinks away unless it matters."""
    return st.tuples(st.integers(0, 5), values).map(lambda pair: None if pair[0] == 5 else pair[1])
